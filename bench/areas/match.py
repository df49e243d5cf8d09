"""A match over every chip, with its time scaled to the reference core."""

from collections.abc import Iterator

from harness import Figure, timed


def figures() -> Iterator[Figure]:
    run = timed("match", "qwen2.5-7b", "--batch", 16, "--context", 16384, repeats=1)
    detail = f"{len(run.result['ranking'])} chips, {run.cpu_s:.2f} s here"
    yield Figure("Qwen 2.5 7B decode matched over every chip", run.reference_s(), "s", at_most=5, detail=detail)
