"""Estimates of Qwen 2.5 7B on one H100, beside GenZ's rooflines."""

from collections.abc import Iterator

from harness import Figure, peer, speed_ratio, timed

STEPS = (("decode", 1, 16384), ("decode", 16, 16384), ("prefill", 1, 2048), ("prefill", 1, 16384))
CALLS = 6


def figures() -> Iterator[Figure]:
    for step in STEPS:
        phase, batch, context = step
        theirs, ours = (peer("genz", "estimates.py", who, *step, CALLS).result for who in ("genz", "sdla"))
        detail = f"{theirs['time_s'] * 1e3:.2f} ms against {ours['time_s'] * 1e3:.2f} ms"
        name = f"{phase} of {batch} x {context:,}: GenZ's answer over sdla's"
        yield Figure(name, theirs["time_s"] / ours["time_s"], "x", detail=detail)
        yield speed_ratio("  its time over sdla's, within a Python process", theirs["call_s"], ours["call_s"])
        cold = timed(
            "estimate", "qwen2.5-7b", "--chip", "h100", "--phase", phase, "--batch", batch, "--context", context
        )
        yield speed_ratio("  from a cold start", peer("genz", "estimates.py", "genz", *step, 1).cpu_s, cold.cpu_s)
