"""What the areas share: the host's limits, timed runs of the command, peers, and figures with their targets."""

import dataclasses
import functools
import json
import math
import os
import pathlib
import resource
import subprocess
import tempfile
import time
from typing import Any

ROOT = pathlib.Path(__file__).resolve().parents[1]
SDLA = pathlib.Path(os.environ.get("SDLA", ROOT / "build/sdla")).resolve()
SCRATCH = SDLA.parent / "bench"
REFERENCE_EVENTS_PER_S = 40e6


@dataclasses.dataclass
class Figure:
    """One line of the report. Without a bound, it is there for comparison."""

    name: str
    value: float
    unit: str
    at_least: float | None = None
    at_most: float | None = None
    detail: str = ""
    aim: float | None = None  # beyond the bound; falling short of it fails nothing

    def missed(self) -> bool:
        return not (self.at_least or 0) <= self.value <= (math.inf if self.at_most is None else self.at_most)

    def reached(self, aim: float) -> bool:
        return self.value >= aim if self.at_most is None else self.value <= aim


class Skipped(Exception):
    """An area cannot run here, for the cause that this gives."""


@dataclasses.dataclass
class Host:
    """One core's limits, from host_limits.c."""

    read_bytes_per_s: float
    flop_per_s: float  # with 256-bit vectors
    events_per_s: float
    wide_flop_per_s: float | None = None  # with 512-bit vectors
    pair_flop_per_s: float | None = None  # with their dot product of BF16 pairs


@dataclasses.dataclass
class Timing:
    result: Any
    cpu_s: float
    wall_s: float

    def reference_s(self) -> float:
        """The CPU time on the reference core, judging by how fast this one runs a bare event loop."""
        return self.cpu_s * host().events_per_s / REFERENCE_EVENTS_PER_S


def output_of(*words: object) -> str:
    return subprocess.run(list(map(str, words)), stdout=subprocess.PIPE, text=True, check=True).stdout


def table(name: str, lines: list[str]) -> pathlib.Path:
    """Writes a file in the scratch folder."""
    path = SCRATCH / name
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(lines) + "\n")
    return path


@functools.cache
def host() -> Host:
    return Host(**json.loads(output_of(SDLA.parent / "host_limits")))


def children_cpu_s() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def thread_option(threads: int | None) -> list[object]:
    """None is for a command without that option."""
    return [] if threads is None else ["--threads", threads]


def timed_once(*words: object) -> Timing:
    cpu_start, wall_start = children_cpu_s(), time.perf_counter()
    output = output_of(*words)
    cpu_s, wall_s = children_cpu_s() - cpu_start, time.perf_counter() - wall_start
    return Timing(json.loads(output), cpu_s, wall_s)


def timed(*arguments: object, threads: int | None = 1, repeats: int = 3) -> Timing:
    """The command's JSON result, and its least times from start to finish."""
    runs = [timed_once(SDLA, *arguments, *thread_option(threads), "--json") for _ in range(repeats)]
    return Timing(runs[0].result, min(run.cpu_s for run in runs), min(run.wall_s for run in runs))


def speed_ratio(name: str, theirs_s: float, ours_s: float) -> Figure:
    """How many times as fast as a peer sdla is, which must be at least level."""
    detail = f"{theirs_s * 1e3:,.1f} ms against {ours_s * 1e3:,.1f} ms"
    return Figure(name, theirs_s / ours_s, "x", at_least=1, detail=detail)


def peak_bytes(*arguments: object, threads: int | None = 1) -> int:
    """The command's largest resident set. GNU time starts it, since a child of ours would inherit our own peak."""
    with tempfile.NamedTemporaryFile("r") as report:
        output_of("time", "--format=%M", f"--output={report.name}", SDLA, *arguments, *thread_option(threads), "--json")
        return int(report.read()) * 1024


@functools.cache
def install(name: str) -> str | None:
    """Has make set up a pinned environment, unless it is up to date. Gives the cause if that fails."""
    SCRATCH.mkdir(exist_ok=True)
    log = SCRATCH / f"install-{name}.log"
    make = ["make", "--no-print-directory", "-C", str(ROOT), f".venv/{name}/installed"]
    if not (ROOT / make[-1]).exists():
        print(f"  Installing .venv/{name}; the log is {log}.", flush=True)
    with log.open("w") as file:
        if subprocess.run(make, stdout=file, stderr=subprocess.STDOUT).returncode == 0:
            return None
    lines = [line.strip() for line in log.read_text(errors="replace").splitlines()]
    errors = [line for line in lines if "error" in line.lower() and not line.startswith("make")]
    return f"{(errors or lines)[-1][:200]} (from {log})"


def peer_python(name: str) -> pathlib.Path:
    """The Python of .venv/NAME, unless the variable NAME, in capitals, gives another environment."""
    own = f".venv/{name}"
    environment = os.environ.get(name.upper(), own)
    if environment == own and (cause := install(name)):
        raise Skipped(f"{own} did not install: {cause}")
    python = ROOT / environment / "bin/python"
    if not python.exists():
        raise Skipped(f"{name.upper()} names {environment}, which has no bin/python")
    return python


def peer(environment: str, script: str, *arguments: object) -> Timing:
    """The JSON that a script of bench/peers/ prints, and its times from start to finish."""
    return timed_once(peer_python(environment), ROOT / "bench/peers" / script, *arguments)
