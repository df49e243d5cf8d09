"""The limits of checkpoints, arrays, tokenizers and ONNX files, under caps on memory and CPU time.

A file beyond a limit is refused with that limit, and a large one within them takes no quadratic time."""

import json
import os
import shutil
import struct

import pytest

IDS = ("--input-ids", "1", "--max-tokens", 1)


@pytest.fixture
def model(fixtures, tmp_path):
    return shutil.copytree(fixtures / "models/llama", tmp_path / "llama")


def sparse(path, start, length):
    path.write_bytes(start)
    os.truncate(path, length)


def write_header(path, header):
    text = json.dumps(header).encode()
    path.write_bytes(struct.pack("<Q", len(text)) + text)


def empty_tensor(*shape):
    return {"dtype": "U8", "shape": [0, *shape], "data_offsets": [0, 0]}


def test_a_safetensors_header(sdla, model):
    weights = model / "model.safetensors"
    sparse(weights, struct.pack("<Q", 10**8 + 1) + b"{", 2 * 10**8)
    assert "the limit is 100000000" in sdla.capped("run", model, *IDS, memory_mb=64)
    write_header(weights, {"a": empty_tensor(*[1] * 8)})
    assert "up to 8 sizes" in sdla.capped("run", model, *IDS)
    weights.write_bytes(struct.pack("<Q", 10**6) + b'{"a":'.ljust(10**6, b"["))
    assert "limit of 2048" in sdla.capped("run", model, *IDS)


def test_the_objects_and_arrays_of_a_header(sdla, model):
    text = b'{"a":[' + b"[]," * 2**23
    (model / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text)
    assert f"limit of {2**23} objects and arrays" in sdla.capped("run", model, *IDS, memory_mb=64)


def test_a_long_string_with_too_little_memory(sdla, model):
    if sdla.sanitized:
        pytest.skip("ASan allows no cap on memory")
    write_header(model / "model.safetensors", {"__metadata__": {"notes": "x" * (2**22 - 9)}})
    messages = {sdla.refused("run", model, *IDS, **sdla.caps(memory_mb=cap)) for cap in range(6, 24, 2)}
    assert {message.rsplit(": ")[-1] for message in messages} == {
        "the host is out of memory\n",
        "it holds no tensors\n",
    }


def test_many_tensors_take_no_quadratic_time(sdla, model):
    write_header(model / "model.safetensors", {f"model.t{i}": empty_tensor() for i in range(30_000)})
    assert "is missing" in sdla.capped("run", model, *IDS, cpu_s=2)


def test_the_tensors_of_a_checkpoint(sdla, model):
    text = ("{" + ",".join(f'"{i:x}":null' for i in range(2**20 + 1)) + "}").encode()
    (model / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text)
    assert f"limit of {2**20} tensors" in sdla.capped("run", model, *IDS)


def test_an_index(sdla, model):
    (model / "model.safetensors").unlink()
    index = model / "model.safetensors.index.json"
    index.write_text(json.dumps({"weight_map": {f"t{i}": f"f{i}" for i in range(2**14 + 1)}}))
    assert "limit of 16384 files" in sdla.capped("run", model, *IDS)
    sparse(index, b"{", 2**26 + 1)
    assert "limit of 64 MiB" in sdla.capped("run", model, *IDS, memory_mb=64)


@pytest.mark.parametrize(
    ("shape", "padding", "message"),
    [
        ("(1,)", 2**16, "limit of 65536 bytes"),
        ("(1, 1, 1, 1, 1, 1, 1, 1, 1)", 0, "up to 8 axes"),
        (f"({2**40}, {2**40})", 0, "but it holds 4"),
    ],
)
def test_an_array(sdla, tmp_path, shape, padding, message):
    header = f"{{'descr': '<f4', 'fortran_order': True, 'shape': {shape}}}".ljust(padding + 1).encode()
    (tmp_path / "a.npy").write_bytes(b"\x93NUMPY\2\0" + struct.pack("<I", len(header)) + header + bytes(4))
    assert message in sdla.capped("quantize", tmp_path / "a.npy", "--format", "fp8", memory_mb=64)


def step(kind, **fields):
    return {"type": kind, **fields}


def nested(depth):
    return step("Sequence", normalizers=[nested(depth - 1)]) if depth else step("NFC")


def split_by(regex):
    return {"pre_tokenizer": step("Split", pattern={"Regex": regex}, behavior="Isolated")}


def added(*contents):
    return {"added_tokens": [{"id": 1, "content": each, "normalized": False} for each in contents]}


DOUBLING = step("Replace", pattern={"String": "a"}, content="aa")
AROUND = [{"SpecialToken": {"id": "s"}}] * 3000 + [{"Sequence": {}}]

TOKENIZERS = {
    "nesting": (lambda: {"normalizer": nested(256)}, "limit of 256 steps"),
    "steps": (lambda: {"decoder": step("Sequence", decoders=[step("Fuse")] * 256)}, "limit of 256 steps"),
    "doubling": (lambda: {"normalizer": step("Sequence", normalizers=[DOUBLING] * 60)}, "limit of 64 times"),
    "replacement": (lambda: {"normalizer": DOUBLING | {"content": "b" * 10**6}}, "limit of 64 times"),
    "respelling": (
        lambda: {"pre_tokenizer": step("Sequence", pretokenizers=[step("ByteLevel", use_regex=False)] * 60)},
        "limit of 64 times",
    ),
    "exponential pattern": (lambda: split_by("(a+)+$"), "the limit is 4096 for each byte"),
    "quadratic pattern": (lambda: split_by("a+[0-9]"), "the limit is 4096 for each byte"),
    "long pattern": (lambda: split_by("\\p{" * 10**5), "limit of 65536 bytes"),
    "long added token": (lambda: added("a" * 4097), "limit of 4096 bytes"),
    "added tokens": (lambda: added(*["a" * 4096] * 4097), f"limit of {2**24} bytes"),
    "tokens around a text": (
        lambda: {
            "post_processor": step("TemplateProcessing", single=AROUND, special_tokens={"s": {"ids": [1] * 3000}})
        },
        "limit of 4096 tokens",
    ),
}


def change_tokenizer(model, changes):
    path = model / "tokenizer.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("case", TOKENIZERS)
def test_a_tokenizer(sdla, model, case):
    changes, message = TOKENIZERS[case]
    change_tokenizer(model, changes())
    prompt = "a" * (30_000 if "pattern" in case else 100) + " b"
    assert message in sdla.capped("run", model, "--prompt", prompt, memory_mb=256)


def test_the_memory_that_a_pattern_backtracks_in(sdla, model):
    """Each repeat saves all the groups, so that memory runs out long before the steps do."""
    change_tokenizer(model, split_by("(?:a|" + "(x)" * 1000 + ")*[bc]"))
    assert "256 MiB to backtrack in" in sdla.capped("run", model, "--prompt", "a" * 30_000 + "b", memory_mb=1024)
    assert "backtrack" not in sdla.call("run", model, "--prompt", "a" * 3000 + "b").stderr


@pytest.mark.parametrize(("tokens", "merges", "limit"), [(2**22 + 1, 1, 2**22), (1, 2**23 + 1, 2**23)])
def test_a_vocabulary(sdla, model, tokens, merges, limit):
    vocabulary, pairs = ('"":0,' * tokens)[:-1], ('"",' * merges)[:-1]
    (model / "tokenizer.json").write_text(f'{{"model": {{"vocab": {{{vocabulary}}}, "merges": [{pairs}]}}}}')
    assert f"the limit is {limit}" in sdla.capped("run", model, "--prompt", "a", memory_mb=128)


def test_a_decoder_that_would_swell_a_token_stops_at_the_limit(sdla, model):
    doubling = step("Replace", pattern={"Regex": "[^a]|a"}, content="aa")
    change_tokenizer(model, {"decoder": step("Sequence", decoders=[doubling] * 60)})
    assert (
        1000
        < len(sdla("run", model, "--prompt", "b", "--max-tokens", 1, "--threads", 1, **sdla.caps())["text"])
        < 2**21
    )


def test_the_files_of_a_tokenizer(sdla, model):
    (model / "tokenizer_config.json").write_text(json.dumps({"chat_template": "{{" * 2**20}))
    assert f"limit of {2**20} bytes" in sdla.capped("run", model, "--chat", "--prompt", "a", memory_mb=64)
    for name, limit in [("chat_template.jinja", 2**20), ("tokenizer_config.json", 2**26), ("tokenizer.json", 2**28)]:
        sparse(model / name, b"{", limit + 1)
        assert f"{name}: larger than the limit of {limit >> 20} MiB" in sdla.capped(
            "run", model, "--prompt", "a", memory_mb=64
        )


def varint(value):
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + varint(value >> 7)


def field(number, value):
    """Of a protocol buffer. The numbers are those of onnx.proto."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    content = value.encode() if isinstance(value, str) else value
    return varint(number << 3 | 2) + varint(len(content)) + content


def node(operator, inputs, output="y", **lists):
    attributes = (field(1, name) + field(8, b"".join(map(varint, values))) for name, values in lists.items())
    names = b"".join(field(1, name) for name in inputs) + field(2, output) + field(4, operator)
    return field(1, names + b"".join(field(5, each) for each in attributes))


def graph_input(name, *extents):
    shape = b"".join(field(1, field(1 if isinstance(extent, int) else 2, extent)) for extent in extents)
    return field(11, field(1, name) + field(2, field(1, field(1, 1) + field(2, shape))))


def initializer(name, extents, data=b"", rest=b""):
    """Of 64-bit integers."""
    return field(5, b"".join(field(1, each) for each in extents) + field(2, 7) + field(8, name) + field(9, data) + rest)


def integers(**values):
    return b"".join(initializer(name, [1], struct.pack("<q", value)) for name, value in values.items())


def external(name, location):
    return initializer(name, [1], rest=field(13, field(1, "location") + field(2, location)) + field(14, 1))


def numbered(fields, count):
    return b"".join(fields.replace(b"@@@@@", b"%05d" % i) for i in range(count))


def onnx_of(graph):
    return field(8, field(2, 17)) + field(7, graph + field(12, field(1, "y")))


def graphs_within_graphs(depth):
    graph = b""
    for _ in range(depth):
        graph = field(1, field(5, field(6, graph)))
    return graph


def reductions_of_a_constant(count):
    """Each has nothing to read, and a result of 2^26 zeros that are never touched."""
    return initializer("e", [2**26, 0]) + node("ReduceMax", ["e"], axes=[1]) * count


GRAPHS = {
    "nesting": (lambda: graphs_within_graphs(10_000), "limit of 100"),
    "messages": (lambda: field(13, b"") * 2**22, f"limit of {2**22} messages"),
    "fields": (lambda: field(2, b"") * 2**25, f"limit of {2**25} fields"),
    "nodes": (lambda: field(1, b"") * (2**19 + 1), f"the limit is {2**19}"),
    "outputs": (lambda: field(12, b"") * 2**19, f"limit of {2**19} initializers, inputs and outputs"),
    "operands": (lambda: node("Sum", ["x"] * 2**16), f"limit of {2**16} inputs and outputs"),
    "attribute": (lambda: node("Squeeze", ["x"], axes=[0] * (2**16 + 1)), f"the limit is {2**16}"),
    "list": (
        lambda: integers(n=2**16 + 1) + node("Expand", ["n", "n"], "axes") + node("Squeeze", ["n", "axes"]),
        f"the limit is {2**16}",
    ),
    "rank": (lambda: graph_input("x", *[1] * 9), "the most is 8"),
    "dimensions": (lambda: numbered(graph_input("@@@@@", "@@@@@"), 4097), "limit of 4096 dynamic"),
    "constant": (lambda: integers(a=0, b=2**26 + 1, c=1) + node("Range", "abc"), f"the limit is {2**26} values"),
}


@pytest.mark.parametrize("case", GRAPHS)
def test_an_onnx_graph(sdla, tmp_path, case):
    graph, message = GRAPHS[case]
    (tmp_path / "m.onnx").write_bytes(onnx_of(graph()))
    assert message in sdla.capped("estimate", tmp_path / "m.onnx", memory_mb=256)


def test_all_the_constants_of_an_onnx_graph(sdla, tmp_path):
    (tmp_path / "m.onnx").write_bytes(onnx_of(reductions_of_a_constant(100)))
    assert f"limit of {2**30} values" in sdla.capped("estimate", tmp_path / "m.onnx", memory_mb=9000)


def test_the_operations_of_an_onnx_graph(sdla, tmp_path):
    (tmp_path / "m.onnx").write_bytes(onnx_of(graph_input("x", 4) + node("Sum", ["x"] * 60_000) * 10))
    assert f"limit of {2**19} operations" in sdla.capped("estimate", tmp_path / "m.onnx", memory_mb=2048)


def test_an_onnx_file(sdla, tmp_path):
    sparse(tmp_path / "m.onnx", b"", 2**31)
    assert "limit of 2 GiB" in sdla.capped("estimate", tmp_path / "m.onnx", memory_mb=64)
    (tmp_path / "m.onnx").write_bytes(field(7, field(1, b"")) * 100_000)
    assert "not an ONNX model" in sdla.capped("estimate", tmp_path / "m.onnx", memory_mb=64)


def test_files_of_external_data(sdla, tmp_path):
    """Each way to spell a file's name counts, and each is mapped once."""
    (tmp_path / "d").write_bytes(bytes(8))
    spellings = (f"{i:016b}".replace("0", "//").replace("1", "./").encode() for i in range(2**15 + 1))
    tensor = external("w", "./" + "@" * 32 + "d")
    (tmp_path / "m.onnx").write_bytes(onnx_of(b"".join(tensor.replace(b"@" * 32, each) for each in spellings)))
    assert f"limit of {2**15} files" in sdla.capped("estimate", tmp_path / "m.onnx")
    (tmp_path / "m.onnx").write_bytes(onnx_of((external("w", "d") + external("w", "./d")) * (2**14 + 1)))
    assert "'y' is not an input" in sdla.capped("estimate", tmp_path / "m.onnx")


def test_large_onnx_graphs_take_no_quadratic_time(sdla, tmp_path):
    """Each is refused at its very end, for lack of its output."""
    weights = numbered(graph_input("@@@@@", 2) + node("Relu", ["@@@@@"], "r"), 60_000)
    pool = node("AveragePool", ["x"], "p", kernel_shape=[2**20])
    for graph in (weights, graph_input("x", 1, 1, 2**21) + pool):
        (tmp_path / "m.onnx").write_bytes(onnx_of(graph))
        assert "'y' is not an input" in sdla.capped("estimate", tmp_path / "m.onnx", cpu_s=3)
