"""Estimates, from start to finish, with times scaled to the reference core."""

from collections.abc import Iterator

from harness import Figure, peak_bytes, timed

QWEN = ("estimate", "qwen2.5-7b", "--context", 16384)


def duration(name: str, at_most_ms: float, *arguments: object, aim_ms: float | None = None) -> Figure:
    run = timed(*arguments, repeats=5)
    return Figure(
        name, run.reference_s() * 1e3, "ms", at_most=at_most_ms, detail=f"{run.cpu_s * 1e3:.1f} ms here", aim=aim_ms
    )


def figures() -> Iterator[Figure]:
    for batch in (1, 16):
        decode = (*QWEN, "--phase", "decode", "--batch", batch)
        yield duration(f"Qwen 2.5 7B decode, batch {batch}", 15, *decode, aim_ms=4)
        yield Figure("  its peak memory", peak_bytes(*decode) / 1e6, "MB", at_most=100)
    yield duration("GEMM of 65,536 cubed", 200, "op", "gemm", "--m", 65536, "--n", 65536, "--k", 65536)
    exact = timed(*QWEN, "--phase", "prefill", "--batch", 1, "--exact", repeats=1)
    millions = exact.result["instructions"] / 1e6
    detail = f"{millions:.1f} million in {exact.cpu_s:.2f} s here"
    yield Figure(
        "Qwen prefill with --exact, macro-instructions", millions / exact.reference_s(), "M/s", 4, detail=detail
    )
