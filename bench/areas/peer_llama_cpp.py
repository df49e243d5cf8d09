"""Generating with SmolLM2-135M's shape: sdla, timing included, beside llama.cpp built for this host."""

import os
import pathlib
from collections.abc import Iterator

from checkpoint import Checkpoint, bf16_checkpoint, mxfp4_checkpoint
from generating import LONG_PROMPT, PHASES, WORK, command, rates
from harness import SCRATCH, Figure, peer, peer_python, timed

# As llama.cpp names them. Without its like of each that the host has, it would be no fair peer.
EXTENSIONS = {
    "avx2": "AVX2",
    "fma": "FMA",
    "avx512f": "AVX512",
    "avx512_vnni": "AVX512_VNNI",
    "avx512_bf16": "AVX512_BF16",
}


def unused_extensions(features: list[str]) -> Figure:
    flags = pathlib.Path("/proc/cpuinfo").read_text().split()
    unused = [name for flag, name in EXTENSIONS.items() if flag in flags and name not in features]
    detail = f"it lacks {' '.join(unused)}" if unused else f"it has {' '.join(features)}"
    return Figure("vector extensions of the host that llama.cpp lacks", len(unused), "", at_most=0, detail=detail)


def compare(weights: str, model: Checkpoint, activations: list[str], threads: int) -> Iterator[Figure]:
    logits = SCRATCH / "logits.npy"
    timed(*command(model.folder, LONG_PROMPT, 1), "--logits", logits, repeats=1)
    theirs = peer("llama_cpp", "llama_cpp_generate.py", model.folder, logits, threads, *WORK).result
    if threads == 1:
        if weights == "bf16":
            yield unused_extensions(theirs["features"])
        yield Figure(
            f"{weights}: root-mean-square difference of the logits", 100 * theirs["difference"], "%", at_most=5
        )
    for form in activations:
        for phase, measure_s in PHASES.items():
            ours_s = measure_s(model, form, threads)
            name = f"{weights} by {form}, {phase} on {threads}: speed over llama.cpp's"
            load = f", by the wall clock at a load of {os.getloadavg()[0]:.1f}" if threads > 1 else ""
            yield Figure(name, theirs[phase] / ours_s, "x", aim=1, detail=rates(phase, theirs[phase], ours_s) + load)


def figures() -> Iterator[Figure]:
    peer_python("llama_cpp")
    for threads in 1, 2:
        yield from compare("bf16", bf16_checkpoint(), ["bf16"], threads)
        # llama.cpp sums 8-bit integers in blocks of 32. MXINT8 is nearest to that, but Maia 200 widens it to BF16:
        # of its pairs, only MXFP4 by MXFP4 is summed in integers.
        yield from compare("mxfp4", mxfp4_checkpoint(), ["mxint8", "mxfp4", "mxfp8", "bf16"], threads)
