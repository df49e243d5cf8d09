"""Rewrites one of ../checkpoint.py's checkpoints, BF16 or MXFP4, as a GGUF file of exactly the same values."""

import json
import pathlib
from typing import Any

import gguf
import numpy as np

BLOCK = 32


def read_tensors(path: pathlib.Path) -> dict[str, Any]:
    """Each as rows of bytes."""
    data = np.memmap(path, mode="r")
    start = 8 + int(data[:8].view("<u8")[0])
    header = json.loads(data[8:start].tobytes())
    header.pop("__metadata__", None)
    return {
        name: data[start:][slice(*entry["data_offsets"])].reshape(*entry["shape"][:-1], -1)
        for name, entry in header.items()
    }


def mxfp4_rows(codes: Any, scales: Any) -> Any:
    """A checkpoint puts neighbours in a byte. GGUF pairs j with j + 16, after the block's scale."""
    values = np.stack([codes & 15, codes >> 4], axis=-1).reshape(*scales.shape, BLOCK)
    pairs = values[..., : BLOCK // 2] | values[..., BLOCK // 2 :] << 4
    return np.concatenate([scales[..., None], pairs], axis=-1).reshape(len(codes), -1)


def interleave_halves(rows: Any, head_dim: int) -> Any:
    """llama.cpp rotates neighbours where a checkpoint rotates the two halves of a head."""
    return rows.reshape(-1, 2, head_dim // 2, rows.shape[-1]).swapaxes(1, 2).reshape(rows.shape)


def write_gguf(folder: pathlib.Path, path: pathlib.Path) -> None:
    shape = json.loads((folder / "config.json").read_text())
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_tokenizer_model("none")
    writer.add_vocab_size(shape["vocab_size"])
    writer.add_context_length(shape["max_position_embeddings"])
    writer.add_block_count(shape["num_hidden_layers"])
    writer.add_embedding_length(shape["hidden_size"])
    writer.add_feed_forward_length(shape["intermediate_size"])
    writer.add_head_count(shape["num_attention_heads"])
    writer.add_head_count_kv(shape["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(shape["rms_norm_eps"])
    writer.add_rope_freq_base(shape["rope_parameters"]["rope_theta"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, shape["num_hidden_layers"])
    tensors = read_tensors(folder / "model.safetensors")
    for name, rows in tensors.items():
        stem, _, suffix = name.partition(".weight")
        if suffix == ".scales":
            continue
        if suffix:
            rows, kind = mxfp4_rows(rows, tensors[f"{stem}.weight.scales"]), gguf.GGMLQuantizationType.MXFP4
        elif rows.ndim == 1:  # llama.cpp wants its norms in FP32
            rows, kind = (rows.view("<u2").astype("<u4") << 16).view("u1"), gguf.GGMLQuantizationType.F32
        else:
            kind = gguf.GGMLQuantizationType.BF16
        if stem.endswith(("q_proj", "k_proj")):
            rows = interleave_halves(rows, shape["head_dim"])
        writer.add_tensor(f"{names.get_name(stem)}.weight", rows, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
