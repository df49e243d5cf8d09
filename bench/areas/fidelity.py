"""Tables of shapes, `validate` and a fit, with times scaled to the reference core."""

import random
from collections.abc import Iterator

from harness import Figure, Timing, table, timed

ROWS = 600
MOST_PROMPT_TOKENS = 131072


def gemm_shapes(draw: random.Random) -> Iterator[str]:
    yield "m,n,k"
    for _ in range(ROWS):
        yield f"{round(2 ** draw.uniform(0, 15))},{32 * round(2 ** draw.uniform(0, 11))},{2 ** draw.randint(5, 16)}"


def prefill_shapes(draw: random.Random) -> Iterator[str]:
    yield "batch,q_len,kv_len,heads,kv_heads,head_dim"
    for _ in range(ROWS):
        tokens, kv_heads = 2 ** draw.randint(4, 14), draw.choice((1, 2, 4, 8))
        batch = min(2 ** draw.randint(0, 8), MOST_PROMPT_TOKENS // tokens)
        yield f"{batch},{tokens},{tokens},{kv_heads * draw.choice((1, 2, 4, 8))},{kv_heads},128"


def seconds(name: str, run: Timing, at_most_s: float) -> Figure:
    return Figure(name, run.reference_s(), "s", at_most=at_most_s, detail=f"{run.cpu_s:.1f} s here")


def figures() -> Iterator[Figure]:
    draw = random.Random(1)
    for operator, lines in (("gemm", list(gemm_shapes(draw))), ("attention", list(prefill_shapes(draw)))):
        run = timed("op", operator, "--chip", "h100", "--shapes", table("shapes.csv", lines), repeats=1)
        yield seconds(f"{ROWS} shapes of {operator} on h100", run, 20)
        # A real chip that is slower than its file, with noise that no fit can remove.
        latencies = [f"{1.2e6 * draw.uniform(0.9, 1.1) * cost['time_s']:.3f}" for cost in run.result["results"]]
        rows = [f"{line},{latency}" for line, latency in zip(lines, ["latency_us", *latencies], strict=True)]
        fit = timed("validate", "--chip", "h100", "--measurements", table("measured.csv", rows), "--fit", repeats=1)
        yield seconds("  a fit on them", fit, 600)
    yield seconds("validate", timed("validate", repeats=1), 120)
