"""Generating with SmolLM2-135M's shape on one thread: sdla in BF16, timing included, beside PyTorch."""

from collections.abc import Iterator

from checkpoint import bf16_checkpoint
from generating import PHASES, WORK, rates
from harness import Figure, peer


def figures() -> Iterator[Figure]:
    model = bf16_checkpoint()
    theirs = peer("oracles", "pytorch_llama.py", model.folder, *WORK).result
    for phase, measure_s in PHASES.items():
        ours_s = measure_s(model)
        for dtype, times_s in theirs.items():
            name, detail = f"{phase}, speed over PyTorch's in {dtype}", rates(phase, times_s[phase], ours_s)
            yield Figure(name, times_s[phase] / ours_s, "x", at_least=1, detail=detail)
