"""The host's time to decode SmolLM2-135M's shape in MXFP4 and in BF16, and the memory that quantising it takes."""

from collections.abc import Iterator

from checkpoint import SHAPE, bf16_checkpoint, mxfp4_checkpoint, quantize_command
from generating import STEPS, decode_s
from harness import SCRATCH, Figure, peak_bytes


def figures() -> Iterator[Figure]:
    largest_mb = 2 * SHAPE["vocab_size"] * SHAPE["hidden_size"] / 1e6
    peak_mb = peak_bytes(*quantize_command(SCRATCH / "quantized")) / 1e6
    yield Figure(
        "quantize, peak memory over the largest tensor",
        peak_mb / largest_mb,
        "x",
        at_most=1,
        detail=f"{peak_mb:.0f} MB",
    )
    wide_s = decode_s(bf16_checkpoint())
    for activations, most in ("mxfp4", 1), ("mxfp8", 1.5), ("bf16", 1.5):
        narrow_s = decode_s(mxfp4_checkpoint(), activations)
        detail = f"{STEPS / narrow_s:.1f} against {STEPS / wide_s:.1f} tokens/s"
        yield Figure(
            f"decode, mxfp4 by {activations}, time over bf16's", narrow_s / wide_s, "x", at_most=most, detail=detail
        )
