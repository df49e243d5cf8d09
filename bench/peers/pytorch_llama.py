"""Prints PyTorch's times of decode and prefill on one thread, in FP32 and in BF16.

Usage: pytorch_llama.py CHECKPOINT SHORT_PROMPT LONG_PROMPT STEPS
"""

import functools
import json
import sys
from typing import Any

import torch
import transformers
from phases import phases_s


@torch.inference_mode()
def generate(model: Any, prompt: int, tokens: int) -> None:
    """A bare greedy loop, which spares PyTorch the bookkeeping of transformers' own."""
    ids, cache = torch.arange(prompt)[None], None
    for _ in range(tokens):
        output = model(ids, cache=cache, use_cache=True, logits_to_keep=1)
        ids, cache = output.logits.argmax(-1), output.cache


def main(folder: str, *work: str) -> None:
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(1)
    times_s = {}
    for name, dtype in ("fp32", torch.float32), ("bf16", torch.bfloat16):
        model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)
        times_s[name] = phases_s(functools.partial(generate, model), list(work))
    print(json.dumps(times_s))


if __name__ == "__main__":
    main(*sys.argv[1:])
