"""The plain systolic array beside SCALE-Sim, on small GEMMs and convolutions."""

from collections.abc import Iterator

from harness import ROOT, Figure, peer, speed_ratio, timed

CLOCK_HZ = 1e9


def figures() -> Iterator[Figure]:
    for name in ("gemms", "convolutions"):
        table = ROOT / f"tests/fixtures/systolic/{name}.csv"
        theirs = peer("scalesim", "scalesim_cycles.py", table, 32, 32).result
        ours = timed("estimate", table, "--chip", "systolic", "--profile")
        parts = [part for layer in ours.result["profile"][0]["operators"] for part in layer["parts"]]
        cycles = [part["busy_s"] * CLOCK_HZ for part in parts if part["name"] == "tile.tensor"]
        error = max(abs(own / other - 1) for own, other in zip(cycles, theirs["cycles"], strict=True))
        yield Figure(f"{name}: largest difference in compute cycles", 100 * error, "%", at_most=5)
        yield speed_ratio("  SCALE-Sim's time over sdla's", theirs["cpu_s"], ours.cpu_s)
