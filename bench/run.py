"""Measures sdla's speed and memory against their targets, and exits with 1 if one is missed.

An area is a file in areas/ whose figures() yields Figures.
"""

import argparse
import importlib
import pathlib
import subprocess
import sys
import time

from harness import Figure, Skipped, host

AREAS = sorted(path.stem for path in pathlib.Path(__file__).with_name("areas").glob("*.py"))
HEADINGS = {"met": "Every target met", "skipped": "Skipped", "missed": "Targets missed", "failed": "Failed"}


def describe_host() -> str:
    limits = host()
    others = {"with 512 bits": limits.wide_flop_per_s, "in BF16 pairs": limits.pair_flop_per_s}
    wide = "".join(f", {peak / 1e9:.0f} {how}" for how, peak in others.items() if peak)
    return (
        f"One core of this host reads {limits.read_bytes_per_s / 1e9:.1f} GB/s, does {limits.flop_per_s / 1e9:.0f} "
        f"Gflop/s with 256-bit vectors{wide}, and runs {limits.events_per_s / 1e6:.0f} million bare events a second."
    )


def describe(figure: Figure) -> str:
    bounds = {">=": figure.at_least, "<=": figure.at_most}
    target = " ".join(f"{sign} {bound:g}" for sign, bound in bounds.items() if bound is not None)
    verdict = "MISSED" if figure.missed() else "met" if target else ""
    aim = (
        "" if figure.aim is None else f"aim {figure.aim:g} {'reached' if figure.reached(figure.aim) else 'not reached'}"
    )
    notes = "; ".join(filter(None, (aim, figure.detail)))
    return f"  {figure.name:<56} {figure.value:9.2f} {figure.unit:<4} {target:<8} {verdict:<6}  {notes}".rstrip()


def measure(name: str) -> str:
    """Prints an area's figures as they come. Gives "met", "missed", "failed" or "skipped"."""
    area = importlib.import_module(f"areas.{name}")
    print(f"\n{name}: {area.__doc__}", flush=True)
    start, outcome = time.perf_counter(), "met"
    try:
        for figure in area.figures():
            print(describe(figure), flush=True)
            if figure.missed():
                outcome = "missed"
    except Skipped as cause:
        print(f"  SKIPPED: {cause}")
        return "skipped"
    except subprocess.CalledProcessError as error:
        print(f"  FAILED with exit status {error.returncode}: {' '.join(map(str, error.cmd))[:200]}")
        return "failed"
    print(f"  That took {time.perf_counter() - start:.0f} s.")
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("areas", nargs="*", help=f"any of {', '.join(AREAS)}; all by default")
    chosen = parser.parse_args().areas or AREAS
    if unknown := [name for name in chosen if name not in AREAS]:
        parser.error(f"there is no area {unknown[0]}; choose from {', '.join(AREAS)}")
    print(describe_host())
    outcomes = {name: measure(name) for name in chosen}
    print()
    for outcome, heading in HEADINGS.items():
        if names := [name for name in outcomes if outcomes[name] == outcome]:
            print(f"{heading}: {', '.join(names)}.")
    return any(outcome in ("missed", "failed") for outcome in outcomes.values())


if __name__ == "__main__":
    sys.exit(main())
