"""Times a peer's decode and prefill as ../generating.py times sdla's."""

import time
from collections.abc import Callable

REPEATS = 3


def phases_s(generate: Callable[[int, int], object], work: list[str], threads: int = 1) -> dict[str, float]:
    """`generate` takes the length of the prompt, and the number of tokens to make."""
    short_prompt, long_prompt, steps = map(int, work)
    clock = time.process_time if threads == 1 else time.perf_counter

    def once_s(prompt: int, tokens: int) -> float:
        start = clock()
        generate(prompt, tokens)
        return clock() - start

    short_s, long_s, stepped_s = (
        min(once_s(prompt, tokens) for _ in range(REPEATS))
        for prompt, tokens in ((short_prompt, 1), (long_prompt, 1), (short_prompt, 1 + steps))
    )
    return {"prefill": long_s - short_s, "decode": stepped_s - short_s}
