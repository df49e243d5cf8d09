"""The time of decode and of prefill: what more steps, or a longer prompt, add to a short prompt and one token.

Loading and compiling cancel that way. One thread is timed by its CPU time, and more by the wall clock.
"""

import pathlib

from checkpoint import Checkpoint
from harness import timed

SHORT_PROMPT, LONG_PROMPT, STEPS = 8, 264, 64
WORK = (SHORT_PROMPT, LONG_PROMPT, STEPS)


def command(folder: pathlib.Path, prompt: int, tokens: int, activations: str = "bf16") -> tuple[object, ...]:
    ids = ",".join(map(str, range(prompt)))
    return "run", folder, "--input-ids", ids, "--max-tokens", tokens, "--activations", activations


def added_s(model: Checkpoint, prompt: int, tokens: int, activations: str, threads: int) -> float:
    more = timed(*command(model.folder, prompt, tokens, activations), threads=threads)
    base = timed(*command(model.folder, SHORT_PROMPT, 1, activations), threads=threads)
    assert len(more.result["output_ids"]) == tokens
    return more.cpu_s - base.cpu_s if threads == 1 else more.wall_s - base.wall_s


def decode_s(model: Checkpoint, activations: str = "bf16", threads: int = 1) -> float:
    return added_s(model, SHORT_PROMPT, 1 + STEPS, activations, threads)


def prefill_s(model: Checkpoint, activations: str = "bf16", threads: int = 1) -> float:
    return added_s(model, LONG_PROMPT, 1, activations, threads)


def rates(phase: str, theirs_s: float, ours_s: float) -> str:
    tokens = STEPS if phase == "decode" else LONG_PROMPT - SHORT_PROMPT
    return f"{tokens / ours_s:,.0f} tokens/s against its {tokens / theirs_s:,.0f}"


PHASES = {"decode": decode_s, "prefill": prefill_s}
