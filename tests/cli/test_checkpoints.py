"""Checkpoints as other tools save them, and cut or inconsistent ones."""

import json
import shutil
import struct

import numpy
import pytest

STEP = ("--input-ids", "1,2,3", "--max-tokens", 3)


@pytest.fixture
def copy(fixtures, tmp_path):
    return lambda name: shutil.copytree(fixtures / "models" / name, tmp_path / name)


def read_tensors(folder):
    raw = (folder / "model.safetensors").read_bytes()
    (length,) = struct.unpack_from("<Q", raw)
    header, data = json.loads(raw[8 : 8 + length]), raw[8 + length :]
    header.pop("__metadata__", None)
    return {name: (t["dtype"], t["shape"], data[slice(*t["data_offsets"])]) for name, t in header.items()}


def write_tensors(folder, tensors):
    """Pads the header to an odd length, so that no tensor is aligned."""
    header, data = {}, b""
    for name, (dtype, shape, values) in tensors.items():
        header[name] = {"dtype": dtype, "shape": shape, "data_offsets": [len(data), len(data) + len(values)]}
        data += values
    text = json.dumps(header).encode()
    text += b" " * (1 - len(text) % 2)
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text + data)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def test_gpt2_loads_without_its_prefix_and_with_stored_masks(sdla, copy):
    folder = copy("gpt2")
    before = sdla("run", folder, *STEP)["output_ids"]
    tensors = {name.removeprefix("transformer."): tensor for name, tensor in read_tensors(folder).items()}
    write_tensors(folder, tensors | {"h.0.attn.bias": ("U8", [1, 1, 2, 2], bytes(4))})
    assert sdla("run", folder, *STEP)["output_ids"] == before


def test_a_tied_matrix_may_be_stored_under_either_name_or_both(sdla, copy):
    folder = copy("qwen2")
    before = sdla("run", folder, *STEP)["output_ids"]
    tensors = read_tensors(folder)
    table = dtype, shape, values = tensors["model.embed_tokens.weight"]
    write_tensors(folder, tensors | {"lm_head.weight": (dtype, shape, bytes(len(values)))})
    assert "set tie_word_embeddings to false" in sdla.refused("run", folder, *STEP)
    write_tensors(folder, tensors | {"lm_head.weight": table})
    assert sdla("run", folder, *STEP)["output_ids"] == before
    del tensors["model.embed_tokens.weight"]
    write_tensors(folder, tensors | {"lm_head.weight": table})
    assert sdla("run", folder, *STEP)["output_ids"] == before


def test_a_config_file_finds_the_weights_beside_it(sdla, copy):
    folder = copy("qwen2")
    before = sdla("run", folder, *STEP)["output_ids"]
    assert sdla("run", (folder / "config.json").rename(folder / "mine.txt"), *STEP)["output_ids"] == before


def test_a_cut_file_is_refused_and_leaves_no_logits(sdla, copy):
    path = copy("qwen2") / "model.safetensors"
    path.write_bytes(path.read_bytes()[:-999])
    before = sorted(path.parent.iterdir())
    message = sdla.refused("run", path.parent, *STEP, "--logits", path.parent / "new.npy")
    assert f"{path}: the file is cut short: 999 of" in message
    assert "download or copy it again" in message
    assert sorted(path.parent.iterdir()) == before


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"intermediate_size": 81}, "gate_proj.weight has the shape [80, 48], where the config gives [81, 48]"),
        ({"num_hidden_layers": 3}, "tensor model.layers.2.input_layernorm.weight is missing, of shape [48]"),
        ({"num_hidden_layers": 1}, "no place for tensor model.layers.1.input_layernorm.weight, of shape [48], nor for"),
        ({"mlp_bias": True}, "gate_proj.bias is missing"),
    ],
)
def test_a_config_that_is_not_the_weights_own_is_refused(sdla, copy, changes, message):
    folder = copy("llama")
    edit_json(folder / "config.json", **changes)
    assert message in sdla.refused("run", folder, *STEP)


@pytest.mark.parametrize(
    ("tensor", "message"),
    [
        (("I8", [48], bytes(48)), "model.norm.weight is stored as I8"),
        (("BF16", [48], b"\xc0\x7f" * 48), "model.norm.weight holds a NaN"),
    ],
)
def test_weights_that_are_not_real_numbers_are_refused(sdla, copy, tensor, message):
    folder = copy("qwen2")
    write_tensors(folder, read_tensors(folder) | {"model.norm.weight": tensor})
    assert message in sdla.refused("run", folder, *STEP)


def test_shards_must_agree_with_their_index(sdla, copy):
    folder = copy("llama_sharded")
    index = folder / "model.safetensors.index.json"
    files = json.loads(index.read_text())["weight_map"]
    shard = files["model.norm.weight"]
    edit_json(index, weight_map=files | {"model.more": shard})
    assert f"lists tensor model.more in {shard}, which lacks it" in sdla.refused("run", folder, *STEP)
    edit_json(index, weight_map=files | {"model.norm.weight": f"../{folder.name}/{shard}"})
    assert "must name a file in the index's own folder" in sdla.refused("run", folder, *STEP)
    edit_json(index, weight_map=files)
    (folder / shard).unlink()
    assert f"{shard}: this file of the model is missing" in sdla.refused("run", folder, *STEP)
    index.unlink()
    assert "no weights" in sdla.refused("run", folder, *STEP)


@pytest.mark.parametrize("name", ["{shard}", "..", "inner/shard", "..\\shard", "shard\0", ""])
def test_an_index_names_only_files_beside_it(sdla, copy, name):
    index = copy("llama_sharded") / "model.safetensors.index.json"
    edit_json(index, weight_map={"a": name.format(shard=next(index.parent.glob("*.safetensors")))})
    assert "must name a file in the index's own folder" in sdla.refused("run", index.parent, *STEP)


def test_an_unreadable_tokenizer_stops_only_a_text_prompt(sdla, copy):
    folder = copy("llama")
    (folder / "tokenizer.json").write_text("{")
    assert "tokenizer.json" in sdla.refused("run", folder, "--prompt", "The")
    result = sdla("run", folder, *STEP)
    assert result["text"] is None
    assert "tokenizer.json" in result["warnings"][0]


@pytest.mark.parametrize("name", ["llama_odd", "gpt2_options"])
@pytest.mark.parametrize("weights", ["fp8", "mxfp6", "mxfp4"])
def test_weights_that_a_narrow_format_holds_exactly_give_the_same_logits(sdla, copy, tmp_path, name, weights):
    """The rows of these two end within a block, and their matrices are stacked or transposed."""
    folder, draw = copy(name), numpy.random.default_rng(1)
    levels = numpy.float32([-0.25, -0.125, 0, 0.125, 0.25])
    shapes = {key: shape for key, (_, shape, _) in read_tensors(folder).items()}
    write_tensors(folder, {key: ("F32", shape, draw.choice(levels, shape).tobytes()) for key, shape in shapes.items()})

    def logits(*flags):
        sdla("run", folder, *STEP, "--dtype", "fp32", "--logits", tmp_path / "logits.npy", *flags)
        return numpy.load(tmp_path / "logits.npy")

    numpy.testing.assert_allclose(logits("--weights", weights), logits(), rtol=0, atol=1e-5)
