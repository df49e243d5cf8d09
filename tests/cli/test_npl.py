"""The language, `compile` and `exec`, and users' kernels in a model."""

import json
import re

import numpy
import pytest

SOUND = """npl 1
define N = 64, F = bf16, GAIN = 1.5
kernel k(rows = 2 from 0 to 4) clusters 2 tiles 2 {
  output y: dram fp32[4, N]
  input x: dram F[4, N]
  parallel tile {
    let i = cluster * tiles + tile
    buffer row: tile fp32[N] stages 2
    if i < rows {
      copy row, x[i, :]
      vector row <- row { row = row * GAIN + i }
      copy y[i, :], row
    }
  }
}
"""


@pytest.fixture
def write(tmp_path):
    def write(text, name="k.npl"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def computed(sdla, path, *options, output="y", **inputs):
    for name, values in inputs.items():
        numpy.save(path.with_name(f"{name}.npy"), values)
        options += ("--input", f"{name}={path.with_name(name)}.npy")
    sdla("exec", path, *options, "--output", f"{output}={path.with_name('out.npy')}")
    return numpy.load(path.with_name("out.npy"))


def findings(sdla, *words):
    done = sdla.call(*words, "--json")
    assert done.returncode == 1, done.stderr
    return json.loads(done.stdout)["findings"]


def test_defines_and_arguments_reach_the_values(sdla, write):
    x = numpy.arange(32.0).reshape(4, 8) + 1 / 1024
    y = computed(sdla, write(SOUND), "-D", "N=8", "-D", "F=fp32", "-D", "GAIN=-2", "-D", "rows=3", x=x)
    assert numpy.array_equal(y, (-2 * x + numpy.arange(4)[:, None]) * [[1], [1], [1], [0]])


def test_integer_expressions_mean_what_they_do_in_python(sdla, write):
    texts = ["i / 3", "i % 3", "-i - -2 * 3", "i - 1 - 2", "i >= 1", "i <= -2", "i > 0", "i != 2", "not i == 1"]
    texts += [
        "i < 0 or i > 2 and i % 2 == 0",
        "min(i, 1) * max(i, -1)",
        "ceil_div(i, 2)",
        "clamp(i, -1, 2)",
        "100 / (i + 9) % 5",
    ]
    body = "".join(
        f"let v = {text}; vector cell {{ cell = v }}; copy y[i + 4, {n} +: 1], cell\n" for n, text in enumerate(texts)
    )
    path = write(f"""npl 1
        kernel k clusters 1 tiles 1 {{ output y: dram int32[9, {len(texts)}]
          parallel tile {{ buffer cell: tile int32[1]; for i from -4 below 5 {{ {body} }} }} }}""")
    functions = {"ceil_div": lambda a, b: -(-a // b), "clamp": numpy.clip}
    expected = [[eval(text.replace("/", "//"), functions, {"i": i}) for text in texts] for i in range(-4, 5)]
    y = computed(sdla, path)
    assert y.dtype == numpy.int32 and y.tolist() == expected


TREE = """npl 1
kernel tree clusters 2 tiles 4 {
  output y: dram fp32[2, 8]
  input x: dram fp32[2, 4, 8]
  parallel tile {
    buffer total: tile fp32[8]
    buffer inbox: tile fp32[8]
    copy total, x[cluster, tile, :]
  }
  unroll gap from 1 below 3 {
    parallel tile { if tile % (2 * gap) == gap { copy inbox, total shift(-gap) } }
    parallel tile { if tile % (2 * gap) == 0 { vector total <- total, inbox { total = total + inbox } } }
  }
  parallel tile { if tile == 0 { copy y[cluster, :], total } else if 0 { this is never compiled } }
}
"""


def test_a_tree_of_copies_between_tiles(sdla, write):
    x = numpy.arange(64.0).reshape(2, 4, 8) ** 2
    assert numpy.array_equal(computed(sdla, write(TREE), x=x), x.sum(axis=1))
    assert sdla("check", write(TREE))["findings"] == []


def test_chips_pass_a_value_round_a_ring(sdla, write):
    path = write("""npl 1
        kernel pass chips 4 clusters 1 tiles 1 { output y: dram fp32[8]
          scratch own: dram fp32[8]; scratch other: dram fp32[8]
          parallel tile { buffer row: tile fp32[8]; vector row { row = 10 * chip + chips }; copy own, row }
          send own to(1); receive other from(-1)
          parallel tile { copy row, other; copy y, row } }""")
    assert computed(sdla, path).tolist() == [34] * 8


def test_a_copy_between_tiles_loads_the_receivers_port(sdla, write):
    path = write("""npl 1
        kernel gather clusters 1 { parallel tile {
          buffer own: tile fp32[65536]; buffer all: tile fp32[tiles, 65536]
          unroll from_tile from 1 below tiles {
            if tile == from_tile { copy all[tile, :], own shift(-from_tile) } } } }""")
    slow_port = ["--set", "tile.sram.bandwidth=1GB/s", "--set", "control.launch=0"]
    assert sdla("exec", path, *slow_port)["time_s"] == pytest.approx(8 * 65536 * 4 / 1e9, rel=0.001)


MISTAKES = [
    ("npl 1", "npl 2", "1:5", "reads npl up to version 1"),
    ("N = 64", "N = 64 / (2 - 2)", "2:15", "divides by zero"),
    ("N = 64", "N = 9223372036854775807 + 1", "2:32", "overflows"),
    ("clusters 2", "clusters 5", "3:41", "number of clusters must be from 1 to 4, and this is 5"),
    ("rows = 2", "rows = 7", "3:10", "outside its range"),
    ("y: dram fp32[4, N]", "y: tile fp32[4, N]", "4:3", "a parameter is in dram or spread"),
    ("F[4, N]", "F[4, rows]", "5:22", "must be known at compile time"),
    ("parallel tile", "parallel cluster", "9:8", "only within `parallel tile`"),
    ("let i", "i", "7:5", "`let` names a value"),
    ("let i", "let N", "7:9", "the name 'N' is taken"),
    ("buffer row: tile", "buffer row: dram", "8:5", "declare a `scratch` parameter"),
    ("buffer row", "bufer row", "8:5", "did you mean 'buffer'?"),
    ("if i < rows", "if 0 < i < rows", "9:14", "do not chain"),
    ("if i < rows", "parallel tile", "9:5", "already within `parallel tile`"),
    ("copy row, x[i, :]", "copy row, x[i]", "10:18", "x has 2 axes"),
    ("copy row, x[i, :]", "copy row, x[i, 0 +: 32]", "10:7", "shapes disagree"),
    ("copy row, x[i, :]", "copy x[i, :], row", "10:7", "writes x, which is only to be read"),
    ("copy row, x[i, :]", "copy row@1, x[i, :]", "10:15", "only a `manual` kernel"),
    ("copy row, x[i, :]", "copy row, x[i, :] wait(s)", "10:25", "put `manual` before its brace"),
    ("copy row, x[i, :]", "copy row, N", "10:17", "expected a buffer, and 'N' is an integer"),
    ("copy row, x[i, :]", "tile.vector: copy row, x[i, :]", "10:7", "tile.vector has no route"),
    ("tiles 2 {", "tiles 2 manual {", "10:7", "go by way of another memory"),
    ("row <- row {", "row <- row, x[i, :] {", "11:7", "reaches only its tile's SRAM"),
    ("* GAIN", "* GAN", "11:39", "'GAN' is not an input"),
    ("    }\n", "", "15:1", "expected '}' before the end of the file, for the '{' on line 3"),
    ("let i", "// let i", "7:5", "a comment starts with #"),
    ("* GAIN", "** 2", "11:38", "multiply for a power"),
    ("if i < rows", "for j in range(4)", "9:11", "`for i below COUNT`"),
    ("if i < rows", "if i && rows", "9:10", "`and`"),
    ("x[i, :]", "x[i, 0:N]", "10:23", "START +: EXTENT"),
    ("if i < rows", "unroll j below 5000", "11:49", "at most 4096 statements"),
    ("if i < rows", "unroll j below 200", "3:1", "too many statements here"),
]


@pytest.mark.parametrize("old, new, place, cause", MISTAKES)
def test_a_mistake_shows_its_line_and_a_caret(sdla, write, old, new, place, cause):
    text = SOUND.replace(old, new, 1)
    first, shown, caret = sdla.refused("exec", write(text)).splitlines()[:3]
    assert f"k.npl:{place}: error: " in first and cause in first
    line, column = map(int, place.split(":"))
    assert shown[caret.index("^") :] == text.split("\n")[line - 1][column - 1 :]


def test_every_comparison_in_an_expression_that_spans_lines(sdla, write, tmp_path):
    text = """npl 1
        kernel k clusters 1 tiles 1 { output y: dram fp32[4]; input x: dram fp32[4]
          parallel tile { buffer b: tile fp32[4]; copy b, x
            vector b <- b { b = (b > 0 + 1) + 2 * (b >= 1) +
                                4 * (b <= 1) + 8 * (
                                  b != 1) }
            copy y, b } }"""
    x = numpy.array([0, 1, 2, numpy.nan], numpy.float32)
    numpy.save(tmp_path / "x.npy", x)
    sdla("exec", write(text), "--input", f"x={tmp_path}/x.npy", "--output", f"y={tmp_path}/y.npy")
    assert (numpy.load(tmp_path / "y.npy") == (x > 1) + 2 * (x >= 1) + 4 * (x <= 1) + 8 * (x != 1)).all()


@pytest.mark.parametrize(
    "body, warning",
    [
        ("vector b { b = 1 }; copy y, b", None),
        ("vector b { b = 1 }", "nothing writes output y"),
        ("vector b { b = 1 }; copy y[0 +: 2, :], b[0 +: 2, :]", "a part of output y, which starts at [2, 0]"),
        ("copy y, b", "which nothing has written"),
    ],
)
def test_exec_warns_of_values_that_nothing_wrote(sdla, write, body, warning):
    path = write(
        "npl 1\nkernel k clusters 1 tiles 1 { output y: dram fp32[3, 4]\n"
        f"parallel tile {{ buffer b: tile fp32[3, 4]; {body} }} }}"
    )
    warnings = [each for each in sdla("exec", path)["warnings"] if "nothing" in each]
    assert [warning in each for each in warnings] == [True] * bool(warning)
    assert not warning or warning in sdla.call("check", path, "--json").stdout


def test_compile_warns_of_flags_that_change_nothing(sdla, root, tmp_path):
    result = sdla("compile", root / "examples/vector_add.npl", "--tp", 2, "--exact", "-o", tmp_path / "k.disa")
    assert [warning.split(" has no effect")[0] for warning in result["warnings"]] == ["--exact", "--tp"]


def test_an_excess_of_sram_lists_the_buffers(sdla, root):
    assert sdla.refused("exec", "too_large.npl", cwd=root / "examples/faulty").startswith(
        "sdla: too_large.npl:7:5: error: tile SRAM is over by 512 KiB (3.5 MiB of 3 MiB)\n"
        "  buffer b: tile bf16[512, 1024] stages 3\n"
        "  ^\n"
        "  b    3 MiB    (3 stages of 1 MiB)\n"
        "  acc  512 KiB\n"
    )


@pytest.mark.parametrize(
    "options, cause",
    [
        ("--define GAINS=2", "did you mean 'GAIN'?"),
        ("--define N=big", "--define N: 'big'"),
        ("--define F=3", "'3' is not a format"),
        ("--define N", "needs a name, an equals sign and a value"),
        ("--input z=wrong.npy", "no buffer named 'z'"),
        ("--input x=wrong.npy", "has the shape [64, 4], and buffer x has [4, 64]"),
        ("--output y=missing/y.npy", "missing/y.npy"),
    ],
)
def test_bad_options_are_named(sdla, write, tmp_path, options, cause):
    numpy.save(tmp_path / "wrong.npy", numpy.zeros((64, 4)))
    assert cause in sdla.refused("exec", write(SOUND), *options.split(), cwd=tmp_path)


def test_members_that_depend_on_each_other_are_a_finding(sdla, root, tmp_path):
    found = findings(sdla, "exec", root / "examples/faulty/same_section.npl", "--output", f"y={tmp_path / 'y.npy'}")
    assert [place["line"] for place in found[0]["locations"]] == [9, 10] and not list(tmp_path.iterdir())


def test_a_race_placed_by_hand_gives_the_same_values_on_every_run(sdla, root, write):
    path = write((root / "examples/semaphores.npl").read_text().replace(" wait(row_free)", ""))
    x = numpy.random.default_rng(1).standard_normal((16, 4, 4096))
    assert "race" in {finding["kind"] for finding in findings(sdla, "check", path)}
    assert len({computed(sdla, path, "--threads", threads, x=x).tobytes() for threads in (1, 2, 8, 8)}) == 1


@pytest.mark.parametrize("flags", [[], ["--exact"]])
def test_a_program_that_never_ends_is_stopped(sdla, write, flags):
    busy = write(SOUND.replace("if i < rows", "for j below 4000000000000000000"))
    (found,) = findings(sdla, "exec", busy, "--max-instructions", 5000, *flags)
    assert found["kind"] == "limit" and "5000" in found["message"]
    calling = write("disa 1\nkernel k {}\nmain { for i below 4000000000000000000 { call k } }", "k.disa")
    assert findings(sdla, "exec", calling, "--max-instructions", 5000, *flags)[0]["kind"] == "limit"


def test_a_loop_without_instructions_is_stopped(sdla, write):
    idle = write("disa 1\nkernel k { tile { for i below 4000000000000000000 {} } }\nmain { call k }", "k.disa")
    assert "100000000 integer operations" in findings(sdla, "exec", idle)[0]["message"]


def test_assembly_records_its_chip_arguments_and_shapes(sdla, write, tmp_path):
    options = ["--chip", "blackhole", "--set", "clock=1GHz", "-D", "rows=3"]
    path, assembly = write(SOUND.replace("clusters 2", "clusters 1")), tmp_path / "k.disa"
    sdla("compile", path, *options, "-o", assembly)
    assert assembly.read_text().startswith('disa 1\nchip blackhole set "clock=1GHz"\n')
    result = sdla("exec", assembly)
    assert result["time_s"] == sdla("exec", path, *options)["time_s"] and result["inputs"]["arguments"] == {"rows": 3}
    assert sdla("exec", assembly, "--chip", "blackhole")["time_s"] < result["time_s"]
    assert computed(sdla, assembly, "-D", "rows=1", x=numpy.ones((4, 64))).sum(axis=1).tolist() == [96, 0, 0, 0]


STEP = ["llama-3.2-1b", "--context", 900, "--batch", 2]


def times(result):
    return {operator["name"]: operator["time_s"] for operator in result["operators"]}


def test_a_compiled_step_takes_the_estimates_time(sdla, tmp_path):
    sdla("compile", *STEP, "-o", tmp_path / "step.disa")
    assert times(sdla("exec", tmp_path / "step.disa")) == times(sdla("estimate", *STEP))


@pytest.mark.parametrize("operator", ["attention", "mlp_down+residual", "norm"])
def test_the_librarys_kernel_goes_back_in_unchanged(sdla, tmp_path, operator):
    sdla("compile", *STEP, "--operator", operator, "-o", tmp_path / "own.npl")
    own = sdla("estimate", *STEP, "--kernel", f"{operator}={tmp_path / 'own.npl'}")
    assert times(own) == times(sdla("estimate", *STEP))


def test_a_kernel_changes_only_its_own_operators_time(sdla, root):
    library = times(sdla("estimate", *STEP))
    own = [
        times(sdla("estimate", *STEP, "--kernel", f"qkv={root}/examples/gemm.npl", "-D", f"STAGES={n}")) for n in (1, 3)
    ]
    assert own[0]["qkv"] > own[1]["qkv"] > library["qkv"]
    assert own[0] | {"qkv": 0} == library | {"qkv": 0}


def test_a_kernel_computes_the_tokens(sdla, root, fixtures, write, tmp_path):
    def run(*options):
        words = [fixtures / "models/llama", "--input-ids", "1,2,3", "--max-tokens", 3, "--dtype", "fp32", *options]
        return sdla("run", *words, "--logits", tmp_path / "logits.npy"), numpy.load(tmp_path / "logits.npy")

    gemm = (root / "examples/gemm.npl").read_text()
    _, logits = run()
    numpy.testing.assert_allclose(run("--kernel", f"qkv={write(gemm)}")[1], logits, atol=1e-4)
    wrong = write(gemm.replace("accumulate(k)", ""))
    assert abs(run("--kernel", f"qkv={wrong}", "-D", "BK=8")[1] - logits).max() > 0.01
    for_decode = write(gemm.replace("kernel gemm", "require M == 1\nkernel gemm"))
    assert re.search(r"no --kernel suits qkv on \[3, ", str(run("--kernel", f"qkv={for_decode}")[0]["warnings"]))


def test_a_kernel_that_cannot_serve_is_refused(sdla, root, write):
    gemm = root / "examples/gemm.npl"
    assert "no operator is named 'qvk'; there are embedding, " in sdla.refused(
        "estimate", *STEP, "--kernel", f"qvk={gemm}"
    )
    assert "operand 4: " in sdla.refused("estimate", *STEP, "--kernel", f"mlp_down+residual={gemm}")
    assert "not the operator's operand 1" in sdla.refused("estimate", *STEP, "--kernel", f"qkv={gemm}", "-D", "M=5")
    assert "parameter named 'BM'" in sdla.refused("estimate", *STEP, "-D", "BM=5")
    racy = write(gemm.read_text().replace("across * tiles + tile)", "across * tiles)"))
    assert findings(sdla, "estimate", *STEP, "--kernel", f"qkv={racy}")[0]["kind"] == "race"


def test_the_manuals_kernel_runs(sdla, root, write):
    text = (root / "docs/npl.md").read_text().split("```\n")[1]
    assert computed(sdla, write(text), "-D", "N=5", x=numpy.arange(5)).tolist() == [0, 2, 4, 6, 8]


def test_run_refuses_a_kernel_before_it_generates(sdla, root, fixtures, write, tmp_path):
    gemm = root / "examples/gemm.npl"
    never = write(gemm.read_text().replace("kernel gemm", "require M == 99\nkernel gemm"))
    for options, cause in [
        (["--kernel", f"qvk={gemm}"], "no operator is named 'qvk'"),
        (["--kernel", f"qkv={never}"], "operator qkv: "),
        (["--kernel", f"qkv={never}", "--input-ids", "4,5"], "operator qkv: "),
        (["-D", "BM=5"], "parameter named 'BM'"),
    ]:
        words = [fixtures / "models/llama", "--input-ids", "1,2,3", "--logits", tmp_path / "logits.npy", *options]
        assert cause in sdla.refused("run", *words)
        assert not (tmp_path / "logits.npy").exists()


def test_polling_is_stopped_long_before_the_limit_of_instructions(sdla, root):
    for command in ("exec", "check"):
        (found,) = findings(sdla, command, root / "examples/faulty/limit.npl")
        assert found["kind"] == "limit" and "1000000 loads" in found["message"]


def test_an_unknown_function_is_answered_with_the_known_ones(sdla, write):
    message = sdla.refused("exec", write(SOUND.replace("row * GAIN", "sum(row)")))
    assert "no function of this name; it has " in message and "row_sum" in message


def test_no_file_or_buffer_silently_takes_anothers_place(sdla, write, tmp_path):
    path = write(SOUND)
    numpy.save(tmp_path / "x.npy", numpy.ones((4, 64)))
    for options, cause in [
        (["--report", path], "the program and --report both name"),
        (["--trace", path], "the program and --trace both name"),
        (["--trace", "a", "--report", "./a"], "--trace and --report both name"),
        (["--output", "y=a.npy", "--output", "x=./a.npy"], "names ./a.npy twice"),
        (["--input", "x=x.npy", "--input", "x=x.npy"], "fills x twice"),
    ]:
        assert cause in sdla.refused("exec", path, *options, cwd=tmp_path)
    assert path.read_text() == SOUND
