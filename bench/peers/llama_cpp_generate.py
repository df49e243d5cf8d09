"""Prints llama.cpp's times of decode and prefill, its vector extensions, and how far its logits are from sdla's.

Usage: llama_cpp_generate.py CHECKPOINT LOGITS.npy THREADS SHORT_PROMPT LONG_PROMPT STEPS
The logits are sdla's after the long prompt.
"""

import functools
import json
import pathlib
import re
import sys
from typing import Any

import llama_cpp
import numpy as np
from phases import phases_s
from write_gguf import write_gguf


def generate(model: Any, prompt: int, tokens: int) -> Any:
    """A bare greedy loop, without the samplers. Gives the last logits."""
    model.reset()
    ids = list(range(prompt))
    for _ in range(tokens):
        model.eval(ids)
        logits = np.ctypeslib.as_array(llama_cpp.llama_get_logits_ith(model.ctx, -1), shape=(model.n_vocab(),))
        ids = [int(logits.argmax())]
    return logits


def main(folder: pathlib.Path, ours: Any, threads: int, work: list[str]) -> None:
    path = folder.with_suffix(".gguf")
    write_gguf(folder, path)
    runs, differences = [], []
    for flash in False, True:  # each phase counts with the attention that is faster for it
        model = llama_cpp.Llama(str(path), n_threads=threads, n_threads_batch=threads, flash_attn=flash, verbose=False)
        differences.append(float(np.linalg.norm(generate(model, int(work[1]), 1) - ours) / np.linalg.norm(ours)))
        runs.append(phases_s(functools.partial(generate, model), work, threads))
        model.close()
    times_s = {phase: min(run[phase] for run in runs) for phase in runs[0]}
    features = re.findall(r"(\w+) = 1", llama_cpp.llama_print_system_info().decode())
    print(json.dumps({**times_s, "difference": max(differences), "features": features}))


if __name__ == "__main__":
    main(pathlib.Path(sys.argv[1]), np.load(sys.argv[2]).ravel(), int(sys.argv[3]), sys.argv[4:])
