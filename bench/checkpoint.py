"""Checkpoints of SmolLM2-135M's shape with seeded random weights, which are as fast as trained ones."""

import dataclasses
import functools
import json
import math
import pathlib
import random
import shutil
import struct
from typing import Any

from harness import ROOT, SCRATCH, SDLA, output_of

# With no end of text, every run is as long as asked.
SHAPE = json.loads((ROOT / "models/smollm2-135m.json").read_text()) | {"eos_token_id": None}


@dataclasses.dataclass
class Checkpoint:
    folder: pathlib.Path
    parameters: int


def tensor_sizes(shape: dict[str, Any]) -> dict[str, list[int]]:
    hidden, inner = shape["hidden_size"], shape["intermediate_size"]
    kv = shape["num_key_value_heads"] * shape["head_dim"]
    layer = {"input_layernorm": [hidden], "post_attention_layernorm": [hidden], "mlp.down_proj": [hidden, inner]}
    layer |= {f"mlp.{name}_proj": [inner, hidden] for name in ("gate", "up")}
    layer |= {f"self_attn.{name}_proj": [kv if name in "kv" else hidden, hidden] for name in "qkvo"}
    sizes = {"embed_tokens": [shape["vocab_size"], hidden], "norm": [hidden]}
    sizes |= {f"layers.{i}.{name}": size for i in range(shape["num_hidden_layers"]) for name, size in layer.items()}
    return {f"model.{name}.weight": size for name, size in sizes.items()}


def bf16_bytes(value: float) -> bytes:
    return struct.pack("<f", value)[2:]


@functools.cache
def bf16_checkpoint(layers: int = SHAPE["num_hidden_layers"]) -> Checkpoint:
    shape, folder = SHAPE | {"num_hidden_layers": layers}, SCRATCH / f"bf16-{layers}-layers"
    sizes, header, end = tensor_sizes(shape), {}, 0
    for name, size in sizes.items():
        start, end = end, end + 2 * math.prod(size)
        header[name] = {"dtype": "BF16", "shape": size, "data_offsets": [start, end]}
    text = json.dumps(header).encode()
    text += b" " * (-(len(text) + 8) % 64)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "config.json").write_text(json.dumps(shape))
    draw = random.Random(0)
    pool = b"".join(bf16_bytes(draw.gauss(0, 0.03)) for _ in range(1_000_000))
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for size in sizes.values():
            if len(size) == 1:  # norms of one, so that every layer counts in the logits
                file.write(bf16_bytes(1) * size[0])
                continue
            for _ in range(size[0]):
                start = 2 * draw.randrange(len(pool) // 2 - size[1])
                file.write(pool[start : start + 2 * size[1]])
    return Checkpoint(folder, end // 2)


def quantize_command(folder: pathlib.Path) -> tuple[object, ...]:
    """Clears the way for it, since `quantize` wants a new folder."""
    shutil.rmtree(folder, ignore_errors=True)
    return "quantize", bf16_checkpoint().folder, "--weights", "mxfp4", "-o", folder


@functools.cache
def mxfp4_checkpoint() -> Checkpoint:
    folder = SCRATCH / "mxfp4"
    output_of(SDLA, *quantize_command(folder))
    return Checkpoint(folder, bf16_checkpoint().parameters)
