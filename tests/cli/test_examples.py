"""Each example against NumPy, each faulty one against the fault that its first line names, and the tutorial."""

import json
import re
import shlex

import numpy
import pytest

RANDOM = numpy.random.default_rng(6)


def bf16(values):
    bits = numpy.asarray(values, numpy.float32).view(numpy.uint32)
    return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).view(numpy.float32)


def normal(*shape):
    return bf16(RANDOM.standard_normal(shape))


def mxfp4(values):
    """The OCP rule: a power of two for each 32 values, and the nearest element, ties to the even code."""
    blocks = values.reshape(-1, 32).astype(numpy.float64)
    scales = 2 ** (numpy.floor(numpy.log2(abs(blocks).max(axis=1, keepdims=True))) - 2)
    even_first = numpy.array([0, 1, 2, 4, 0.5, 1.5, 3, 6])
    nearest = even_first[abs(abs(blocks / scales)[..., None] - even_first).argmin(axis=-1)]
    return (numpy.sign(blocks) * nearest * scales).reshape(values.shape)


def softmax(scores):
    weights = numpy.exp(scores - scores.max(axis=-1, keepdims=True))
    return weights / weights.sum(axis=-1, keepdims=True)


@pytest.fixture
def example(sdla, root, tmp_path):
    """Checks an example, runs it on the arrays among the keywords, with the rest as defines, and gives one output."""

    def run(name, output, *options, **given):
        words = [root / "examples" / name, *options]
        for key, value in given.items():
            if isinstance(value, numpy.ndarray):
                numpy.save(tmp_path / f"{key}.npy", value)
                words += ["--input", f"{key}={tmp_path / key}.npy"]
            else:
                words += ["--define", f"{key}={value}"]
        assert sdla("check", *words)["findings"] == []
        results = []
        for flags in [], ["--exact"]:
            time_s = sdla("exec", *words, *flags, "--output", f"{output}={tmp_path / 'out.npy'}")["time_s"]
            results.append((time_s, numpy.load(tmp_path / "out.npy")))
        assert results[0][0] == pytest.approx(results[1][0], rel=0.01)
        assert numpy.array_equal(results[0][1], results[1][1])
        return results[0][1]

    return run


@pytest.mark.parametrize("chip", ["maia200", "h100"])
@pytest.mark.parametrize("count", [1, 100_003])
def test_vector_add(example, chip, count):
    a, b = normal(count), normal(count)
    assert numpy.array_equal(example("vector_add.npl", "c", "--chip", chip, a=a, b=b, N=count, BLOCK=512), a + b)


@pytest.mark.parametrize("m, n, k", [(1, 1, 1), (150, 333, 200), (64, 288, 512)])
def test_gemm(example, m, n, k):
    a, b = normal(m, k), normal(n, k)
    c = example("gemm.npl", "c", a=a, b=b, M=m, N=n, K=k, BM=32, BN=16, BK=64)
    numpy.testing.assert_allclose(c, a.astype(float) @ b.T, rtol=2**-8, atol=1e-4)


def test_gemm_in_mxfp4(example):
    a, b = normal(160, 256), normal(352, 256)
    c = example("gemm_mxfp4.npl", "c", a=a, b=b, M=160, N=352, K=256, BM=32, BN=32, BK=64)
    numpy.testing.assert_allclose(c, mxfp4(a) @ mxfp4(b).T, rtol=2**-8, atol=1e-4)


def test_softmax(example):
    x = normal(301, 77)
    y = example("softmax.npl", "y", x=x, ROWS=301, COLUMNS=77, BLOCK=4, TEMPERATURE=0.25)
    numpy.testing.assert_allclose(y, softmax(4.0 * x), rtol=2**-7)


@pytest.mark.parametrize("queries, keys", [(16, 32), (32, 16)])
def test_attention(example, queries, keys):
    q, k, v = (normal(7, 96, 32) for _ in range(3))
    o = example("attention.npl", "o", q=q, k=k, v=v, HEADS=7, TOKENS=96, D=32, BQ=queries, BK=keys)
    scores = q @ k.transpose(0, 2, 1) / 32**0.5 + numpy.triu(numpy.full((96, 96), -numpy.inf), 1)
    numpy.testing.assert_allclose(o, softmax(scores) @ v, atol=0.02)


def test_semaphores_placed_by_hand(example):
    x = normal(7, 4, 100)
    assert numpy.array_equal(example("semaphores.npl", "y", x=x, STEPS=7, BLOCK=100), 2 * x + 1)


def test_ring_sum(example):
    rows = RANDOM.integers(-99, 99, (4, 9, 50)).astype(numpy.float32)
    sums = example("ring_sum.npl", "sums", rows=rows, WIDTH=50)
    assert numpy.array_equal(sums, numpy.broadcast_to(rows.sum(axis=1, keepdims=True), rows.shape))


def test_ragged_sum(example):
    x, lengths = RANDOM.integers(-99, 99, (100, 30)).astype(numpy.float32), numpy.arange(100) % 31
    sums = example("ragged_sum.npl", "sums", x=x, lengths=lengths, WIDTH=30)
    assert sums[:, 0].tolist() == [row[:length].sum() for row, length in zip(x, lengths, strict=True)]


@pytest.mark.parametrize("name", ["1_naive.npl", "2_parallel.npl", "3_multicast.npl"])
def test_the_tutorials_kernels(example, name):
    a, b = normal(80, 128), normal(288, 128)
    c = example(f"tutorial/{name}", "c", a=a, b=b, M=80, N=288, K=128, B=16, BK=32)
    numpy.testing.assert_allclose(c, a.astype(float) @ b.T, rtol=2**-8, atol=1e-4)


def test_examples_are_sound_as_they_stand(sdla, root):
    for path in (root / "examples").glob("*.npl"):
        assert sdla("check", path)["findings"] == [], path
        assert sdla("exec", path)["time_s"] > 0, path


# What each one's first line says will mend it.
REMEDIES = {
    "race": [(" wait(loaded) signal(x_full)", " wait(loaded)"), ("panel[1, :]", "panel[1, :] signal(x_full)")],
    "same_section": [("x[tile, :]\n", "x[tile, :] }\n parallel tile {\n")],
    "deadlock": [("free: cluster", "free: cluster initial 1")],
    "unwritten": [("x accumulate(1)", "x accumulate(k)")],
    "out_of_bounds": [("at +: 256", "at +: min(256, 1000 - at)"), (" block,", " block[0 +: min(256, 1000 - at)],")]
    + [(", block\n", ", block[0 +: min(256, 1000 - at)]\n")],
    "unbalanced": [("signal(full, 2)", "signal(full)")],
    "in_flight": [("copy rows[i + 1", "if i < 3 { copy rows[i + 1"), ("1, :] signal(full)", "1, :] signal(full) }")],
    "limit": [("1000000000000000", "10")],
    "too_large": [("stages 3", "stages 2")],
}


def test_faulty_examples_have_their_fault_and_no_other(sdla, root, tmp_path):
    for path in (root / "examples/faulty").glob("*.npl"):
        text = path.read_text()
        kind = re.match(r"# (\w+):", text)[1]
        done = sdla.call("check", path, "--max-instructions", 1000, "--json")
        assert done.returncode == (2 if kind == "error" else 1), path
        assert kind == "error" or kind in {finding["kind"] for finding in json.loads(done.stdout)["findings"]}, path
        for old, new in REMEDIES[path.stem]:
            text = text.replace(old, new)
        (tmp_path / path.name).write_text(text)
        assert sdla("check", tmp_path / path.name)["findings"] == [], path


def test_the_tutorial_shows_what_its_commands_print(sdla, root):
    steps = re.findall(
        r"^\$ sdla (exec .*)\n((?:[^$`].*\n|\n)*)", (root / "docs/tutorial.md").read_text(), re.MULTILINE
    )
    reached = []
    for command, shown in steps:
        printed = sdla.text(*shlex.split(command), cwd=root)
        peaks = [float(re.search(r"compute .*\(([\d.]+)% of peak", text)[1]) for text in (printed, shown)]
        assert peaks[0] == pytest.approx(peaks[1], rel=0.02), command
        assert len({re.search(r"bound by +(\w+)", text)[1] for text in (printed, shown)}) == 1, command
        reached.append(peaks[0])
    assert len(reached) == 5 and reached == sorted(reached) and reached[0] < 1 and reached[-1] >= 95


def test_rms_norm(example):
    x, gain = normal(301, 96), normal(96)
    found = example("rms_norm.npl", "y", x=x, gain=gain, ROWS=301, WIDTH=96)
    numpy.testing.assert_allclose(found, x * gain / numpy.sqrt((x * x).mean(1, keepdims=True) + 1e-5), rtol=2**-8)
