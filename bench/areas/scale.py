"""Time and peak memory at ten times the usual size, over those at the usual size."""

import dataclasses
import functools
import json
import shutil
from collections.abc import Callable, Iterator

from checkpoint import bf16_checkpoint
from generating import command
from harness import ROOT, Figure, peak_bytes, table, timed

# Ten times the work may cost ten times as much, and half as much again for the caches that it outgrows.
LINEAR = 15
BRIEF_S = 0.1
# So that every size fits. Capacity changes no program.
ROOMY = ("--set", "dram.capacity=16TB")
DENSE, EXPERTS = "qwen2.5-7b", "qwen3-30b-a3b"

Words = tuple[object, ...]


@dataclasses.dataclass
class Growth:
    name: str
    usual: int
    words: Callable[[int], Words]  # the command at a size


def variant(model: str, **changes: int) -> object:
    shape = json.loads((ROOT / f"models/{model}.json").read_text())
    return table("variant.json", [json.dumps(shape | changes)])


def estimates(model: str, layers: int, phase: str, batch: int, context: int) -> Iterator[Growth]:
    def words(model: object = model, batch: int = batch, context: int = context) -> Words:
        return "estimate", model, "--phase", phase, "--batch", batch, "--context", context, *ROOMY

    yield Growth(f"{model} {phase}, context", context, lambda size: words(context=size))
    yield Growth(f"{model} {phase}, batch", batch, lambda size: words(batch=size))
    yield Growth(f"{model} {phase}, layers", layers, lambda size: words(model=variant(model, num_hidden_layers=size)))

    def spread(chips: int) -> Words:
        if model == DENSE:
            return *words(batch=batch * chips), "--tp", 4, "--dp", chips // 4
        # 160 experts, so that both counts of chips divide them.
        return *words(variant(model, num_experts=160), batch * chips), "--dp", chips, "--ep", chips

    yield Growth(f"{model} {phase}, chips", 8, spread)


def serving(count: int = 20_000, chips: int = 8, context: int = 1000, rate: float = 100) -> Words:
    load = ("--count", count, "--rate", rate, "--input-len", context, "--output-len", 200)
    return "serving", "llama-3.1-8b", *load, "--dp", chips


def run(context: int = 32, layers: int = 30, batch: int = 1) -> Words:
    others = ("--input-ids", ",".join(map(str, range(context)))) * (batch - 1)
    return *command(bf16_checkpoint(layers).folder, context, 8), *others


def collective(op: str, chips: int) -> Words:
    return "collective", op, "--chips", chips, "--bytes", "384MiB"


def growths() -> Iterator[Growth]:
    for model, layers in (DENSE, 28), (EXPERTS, 48):
        yield from estimates(model, layers, "decode", batch=16, context=4096)
        yield from estimates(model, layers, "prefill", batch=1, context=2048)
    yield Growth("run, context", 256, lambda size: run(context=size))
    yield Growth("run, batch", 1, lambda size: run(batch=size))
    yield Growth("run, layers", 30, lambda size: run(layers=size))
    shutil.rmtree(bf16_checkpoint(300).folder)  # 2.2 GB
    for op in "all_reduce", "all_to_all":
        yield Growth(f"{op}, chips", 96, functools.partial(collective, op))
    yield Growth("serving, requests", 20_000, lambda size: serving(count=size))
    yield Growth("serving, chips", 8, lambda size: serving(chips=size, rate=12.5 * size))
    yield Growth("serving, context", 1000, lambda size: serving(context=size, rate=1e5 / size))


def cost(words: Words) -> tuple[float, float]:
    """Seconds and megabytes."""
    cpu_s = timed(*words, repeats=1).cpu_s
    if cpu_s < BRIEF_S:
        cpu_s = min(cpu_s, timed(*words).cpu_s)
    return cpu_s, peak_bytes(*words) / 1e6


def figures() -> Iterator[Figure]:
    for growth in growths():
        (usual_s, usual_mb), (large_s, large_mb) = (cost(growth.words(times * growth.usual)) for times in (1, 10))
        detail = f"{usual_s * 1e3:,.0f} to {large_s * 1e3:,.0f} ms"
        yield Figure(
            f"{growth.name} {growth.usual:,} x 10: time", large_s / usual_s, "x", at_most=LINEAR, detail=detail
        )
        detail = f"{usual_mb:,.0f} to {large_mb:,.0f} MB"
        yield Figure("  peak memory", large_mb / usual_mb, "x", at_most=10, detail=detail)
