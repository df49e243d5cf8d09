"""General workloads: ONNX files against onnxruntime, layer tables and built-in networks against hand-worked counts."""

import random
import re
import shutil

import numpy
import pytest


@pytest.fixture
def onnx(fixtures):
    return fixtures / "onnx"


def inputs_of(onnx, name):
    return [f"--input={path.name.split('.')[2]}={path}" for path in onnx.glob(f"{name}.input.*")]


@pytest.mark.parametrize("name", ["images", "encoder"])
@pytest.mark.parametrize("options", [(), ("--chip", "h100", "--no-fuse", "--exact")])
def test_values_equal_onnxruntime(sdla, onnx, tmp_path, name, options):
    expected = {path.name.split(".")[2]: numpy.load(path) for path in onnx.glob(f"{name}.output.*")}
    outputs = [f"--output={key}={tmp_path / key}.npy" for key in expected]
    sdla("exec", onnx / f"{name}.onnx", "--dtype", "fp32", *options, *inputs_of(onnx, name), *outputs)
    assert expected
    for key, values in expected.items():
        numpy.testing.assert_allclose(numpy.load(tmp_path / f"{key}.npy"), values, rtol=1e-4, atol=2e-5, strict=True)


def test_dimensions_come_from_flags_or_arrays(sdla, onnx):
    model = onnx / "encoder.onnx"
    estimate = sdla("estimate", model, "--batch", 3, "--dim", "tokens=7")
    assert estimate["flop"] == 2 * 3 * 7 * 16 * (48 + 7 + 7)
    assert estimate["time_s"] == sdla("exec", model, *inputs_of(onnx, "encoder"))["time_s"]
    assert "give --dim tokens=N" in sdla.refused("estimate", model)
    assert "no dimension 'token'; it has batch, tokens" in sdla.refused("estimate", model, "--dim", "token=7")
    assert "(Add): [1, 13, 16] and [12, 16] do not broadcast" in sdla.refused("estimate", model, "--dim", "tokens=13")


def test_unknown_operators_are_named_with_their_nodes(sdla, onnx):
    assert "Atan (node 'angle'), Det (node 'volume')" in sdla.refused("estimate", onnx / "unknown.onnx")


def test_an_output_needs_every_input(sdla, onnx, tmp_path):
    assert "'x' has no values" in sdla.refused("exec", onnx / "images.onnx", "--output", f"y={tmp_path}/y.npy")
    assert not list(tmp_path.iterdir())


def test_external_data_stays_in_the_folder(sdla, onnx, tmp_path):
    model, data = tmp_path / "model/encoder.onnx", tmp_path / "model/the_encoder.data"
    model.parent.mkdir()
    shutil.copy(onnx / model.name, model)
    words = ("estimate", model, "--dim", "tokens=4")
    assert "is missing" in sdla.refused(*words)
    data.write_bytes(b"short")
    assert "cut short" in sdla.refused(*words)
    data.unlink()
    data.symlink_to(shutil.copy(onnx / data.name, tmp_path / "_encoder.data"))
    assert "outside the model's folder" in sdla.refused(*words)
    (model.parent / "out").symlink_to(tmp_path)
    for name in (b"../_encoder", b"/he_encoder", b"out/encoder"):
        shutil.copy(data, tmp_path / "encoder.data")
        model.write_bytes((onnx / model.name).read_bytes().replace(b"the_encoder", name))
        assert "outside the model's folder" in sdla.refused(*words)


def test_external_data_may_be_a_link_as_in_the_hubs_cache(sdla, onnx, tmp_path):
    for folder in ("blobs", "snapshot"):
        (tmp_path / folder).mkdir()
    for blob, name in enumerate(["encoder.onnx", "the_encoder.data"]):
        (tmp_path / "snapshot" / name).symlink_to(shutil.copy(onnx / name, tmp_path / f"blobs/{blob}"))
    assert sdla("estimate", tmp_path / "snapshot/encoder.onnx", "--dim", "tokens=4")["parameters"]


def test_a_damaged_file_is_refused_or_runs(sdla, onnx, tmp_path):
    shutil.copy(onnx / "the_encoder.data", tmp_path)
    draw, path = random.Random(0), tmp_path / "damaged.onnx"
    for name, words in [("images", ()), ("encoder", ("--dim", "tokens=4"))] * 30:
        damaged = bytearray((onnx / f"{name}.onnx").read_bytes())
        damaged[draw.randrange(900)] = draw.choice([0, 1, 2, 3, 9, 127])
        path.write_bytes(damaged)
        assert sdla.call("estimate", path, *words).returncode in (0, 2)
    path.write_bytes(damaged[:100])
    assert "not an ONNX model" in sdla.refused("estimate", path)


def test_the_manual_lists_every_operator(root):
    names = re.findall(r'^    \{"(\w+)"', (root / "src/import/workload/operators.c").read_text(), re.MULTILINE)
    assert set(names) - set(re.findall(r"\w+", (root / "docs/workloads.md").read_text())) == {"Trunc"}


CONVOLUTIONS = "Layer name, IFMAP Height, IFMAP Width, Filter Height, Filter Width, Channels, Num Filter, Strides,\n"


@pytest.mark.parametrize(
    ("text", "flop"),
    [
        ("Layer,M,N,K,\na,3,50,7,\na,64,1,9,\nTotal,67,51,16,\n", 2 * (3 * 50 * 7 + 64 * 9)),
        (CONVOLUTIONS + "\nA title,\nc, 10, 9, 3, 3, 16, 4, 2,\n", 2 * 5 * 4 * 9 * 16 * 4),
        (CONVOLUTIONS + "c_DP, 8, 8, 3, 3, 16, 1, 1,\n", 2 * 6 * 6 * 9 * 16),
    ],
)
def test_layer_tables(sdla, tmp_path, text, flop):
    (table := tmp_path / "layers.csv").write_text(text)
    assert [sdla("estimate", table, "--batch", batch)["flop"] for batch in (1, 3)] == [flop, 3 * flop]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Layer,M,N,K\na,3,,7\n", "layers.csv:2: the layer has no N"),
        ("Layer,M,N,K\na,3,0,7\n", "must be from 1"),
        ("Layer,M,N,K,Sparsity\na,3,4,8,2:4\n", "--sparsity"),
        (CONVOLUTIONS + "c,2,8,3,3,1,1,1\n", "layers.csv:2: the filter is higher"),
        ("Layer,rows\na,3\n", "has no layers"),
    ],
)
def test_bad_layers(sdla, tmp_path, text, message):
    (table := tmp_path / "layers.csv").write_text(text)
    assert message in sdla.refused("estimate", table)


@pytest.mark.parametrize(
    ("name", "parameters", "multiply_adds"),
    [("resnet-50", 25.56e6, 4.09e9), ("mobilenet-v1", 4.23e6, 569e6), ("dit-xl", 675e6, 118.6e9)],
)
def test_built_in_networks_have_their_published_sizes(sdla, name, parameters, multiply_adds):
    result = sdla("estimate", name)
    assert (result["parameters"], result["flop"] / 2) == pytest.approx((parameters, multiply_adds), rel=0.005)


def test_the_unet_has_stable_diffusions_parameters(sdla):
    assert sdla("estimate", "diffusion-unet", "--dim", "size=8")["parameters"] == 859_520_964


def test_a_skewed_graph_costs_more_than_a_regular_one(sdla):
    regular, skewed = (sdla("estimate", "gcn", "--dim=nodes=5000", f"--dim=max_degree={most}") for most in (14, 2000))
    assert regular["flop"] == skewed["flop"] == 2 * 5000 * (128 * 256 + 256 * 256 + 256 * 40)
    assert regular["time_s"] < skewed["time_s"]


def test_a_built_in_workload_is_found_from_a_near_name_or_the_wrong_command(sdla):
    assert "did you mean 'resnet-50'" in sdla.refused("estimate", "resnet50")
    assert "not a language model" in sdla.refused("show", "model", "resnet-50")


def test_op_conv(sdla):
    shape = ("op", "conv", "--batch=2", "--height=14", "--width=9", "--channels=32", "--filters=48", "--kernel=3")
    assert sdla(*shape, "--stride=2", "--padding=1", "--groups=2")["flop"] == 2 * 2 * 7 * 5 * 48 * 9 * 16
    assert "multiples of the groups" in sdla.refused(*shape, "--groups=5")


def test_a_layer_named_in_another_encoding_still_runs(sdla, tmp_path):
    table = tmp_path / "layers.csv"
    table.write_bytes("Layer,M,N,K\nTür,8,8,3\n".encode("cp1252"))
    assert sdla("estimate", table)["flop"] == 2 * 8 * 8 * 3
