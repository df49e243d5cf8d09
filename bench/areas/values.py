"""Generating with SmolLM2-135M's shape in BF16, timing included, against the limits of one core."""

import os
from collections.abc import Iterator

from checkpoint import SHAPE, bf16_checkpoint
from generating import LONG_PROMPT, SHORT_PROMPT, STEPS, command, decode_s, prefill_s
from harness import Figure, host, peak_bytes


def added_prefill_flop(parameters: int) -> int:
    """Of the long prompt over the short one. Only the last token meets the output head, so that cancels."""
    per_token = 2 * (parameters - SHAPE["vocab_size"] * SHAPE["hidden_size"])
    per_key = 4 * SHAPE["num_hidden_layers"] * SHAPE["num_attention_heads"] * SHAPE["head_dim"]
    return sum(per_token + per_key * keys for keys in range(SHORT_PROMPT + 1, LONG_PROMPT + 1))


def figures() -> Iterator[Figure]:
    model = bf16_checkpoint()
    tokens_per_s = STEPS / decode_s(model)
    share = tokens_per_s * 2 * model.parameters / host().read_bytes_per_s
    yield Figure("decode, of the memory bandwidth", 100 * share, "%", 65, detail=f"{tokens_per_s:.1f} tokens/s")

    one_thread_s = prefill_s(model)
    flop_per_s = added_prefill_flop(model.parameters) / one_thread_s
    share = flop_per_s / (host().wide_flop_per_s or host().flop_per_s)
    detail = f"{(LONG_PROMPT - SHORT_PROMPT) / one_thread_s:.0f} tokens/s"
    if pairs := host().pair_flop_per_s:
        detail += f", {flop_per_s / pairs:.0%} of the peak in BF16 pairs"
    yield Figure("prefill, of the widest FP32 multiply-add peak", 100 * share, "%", 60, detail=detail)

    detail = f"wall clock; cores: {len(os.sched_getaffinity(0))}, load: {os.getloadavg()[0]:.1f}"
    yield Figure(
        "prefill, two threads' speed over one's", one_thread_s / prefill_s(model, threads=2), "x", 1.5, detail=detail
    )

    checkpoint_mb = (model.folder / "model.safetensors").stat().st_size / 1e6
    peak_mb = peak_bytes(*command(model.folder, LONG_PROMPT, STEPS)) / 1e6
    detail = f"{peak_mb:.0f} MB, {peak_mb / checkpoint_mb:.2f} times the checkpoint"
    yield Figure(
        "peak memory beyond the checkpoint's size", max(peak_mb - checkpoint_mb, 0), "MB", at_most=300, detail=detail
    )
