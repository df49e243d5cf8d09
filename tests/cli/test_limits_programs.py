"""Programs and debugging scripts past each limit are refused quickly, and those just within it stay quick."""

import json
import os

import numpy
import pytest


def each(pattern, count, separator="\n"):
    return separator.join(pattern.replace("?", str(i)) for i in range(count))


def npl(body, top=""):
    return (
        f"npl 1\n{top}\nkernel k(n) {{ output y: dram fp32[8]\n parallel tile {{ buffer b: tile fp32[8]\n{body}\n}} }}"
    )


def assembly(code="", declarations="", main="call k on y", top=""):
    return f"""disa 1\n{top}\nbuffer y: output dram fp32[8]
        kernel k {{ parameter y: dram fp32[8]; tensor b: tile fp32[8]; tensor w: tile bf16[8, 8]; {declarations}
        tile {{ {code}\n}} }}\nmain {{ {main}\n}}"""


def triton(body="", launch="", arguments=""):
    return f"""// sdla launch 1\n// define grid=1\n// define p=8\n// define n=3\n{launch}\n
        tt.func public @k(%p: !tt.ptr<i32>, %n: i32{arguments}) {{\n{body}\ntt.return\n}}"""


def chain(count):
    return "%0 = tt.load %p : !tt.ptr<i32>\n" + "\n".join(f"%{i + 1} = arith.muli %{i}, %0 : i32" for i in range(count))


LOOP = "scf.for %i = %n to %n step %n : i32 {\n"
CARRYING = "%r = scf.for %i = %z to %n step %n iter_args(%a = %n) -> (i32) : i32 {\n"

PAST = [
    ("npl", lambda: npl("unroll i below 100000000000 { }"), "4096 statements"),
    ("npl", lambda: npl("unroll i below 4000 {" + "#" * 2**20 + "\n}"), "16 MiB of repeated text"),
    ("npl", lambda: npl("let a = " + "(" * 10**5), "128 deep"),
    ("npl", lambda: npl("let a = " + "- " * 10**5), "128 deep"),
    ("npl", lambda: npl("if n {" * 10**5), "16 deep"),
    ("npl", lambda: npl("if 0 {} else " * 10**5), "16 deep"),
    ("npl", lambda: npl("unroll i below 1 {" * 10**5), "128 deep"),
    ("npl", lambda: npl("let a = n" + " * n" * 10**4), "8192 integers"),
    ("npl", lambda: npl("let a = n" + " * 1" * 2**17), "131072 terms"),
    ("npl", lambda: npl("", "define " + each("a? = 1", 10**4, ",")), "8192 names"),
    ("npl", lambda: npl("let " + "a" * 2000 + " = 1"), "1024 bytes"),
    ("npl", lambda: npl(each("buffer b?: tile fp32[1]", 300)), "256 parameters and buffers"),
    ("npl", lambda: npl("buffer c: tile fp32[1] stages 65"), "1 to 64"),
    ("npl", lambda: npl("unroll i below 1000 { vector b { b = 1 }; copy y, b }"), "4096 pairs"),
    ("npl", lambda: npl("vector b { b = " + "(" * 10**5), "128 deep"),
    ("npl", lambda: npl("vector b { b = " + each("?", 100, "+") + "}"), "64 terms"),
    ("npl", lambda: npl("vector b {" + each("t? = 1", 2000)), "1024 terms"),
    ("disa", lambda: assembly("control: nop\n" * 2**20), "1048576 statements"),
    ("disa", lambda: assembly("if 1 {" * 10**5), "16 deep"),
    ("disa", lambda: assembly("a" * 5000 + " = 1"), "4096 bytes"),
    ("disa", lambda: assembly(declarations=each("tensor t?: tile fp32[1]", 300)), "256 tensors"),
    ("disa", lambda: assembly(declarations=each("semaphore s?: tile", 2000)), "1024 semaphores"),
    ("disa", lambda: assembly(top=f"kernel other({each('a?', 10**4, ',')}) {{}}"), "8192 arguments"),
    ("disa", lambda: assembly(main="call k(" + "1," * 10**5), "8192 arguments"),
    ("disa", lambda: assembly(main="call k on " + "y," * 10**5), "256 buffers"),
    ("disa", lambda: assembly(top="chip h100 set " + "a," * 10**5), "4096 settings"),
    ("ttir", lambda: triton("\n" * 2**20), "1048576 lines"),
    ("ttir", lambda: triton("x" * 10**5), "65536 bytes"),
    ("ttir", lambda: triton("%" + "a" * 2000 + " = ub.poison : i32"), "1024 bytes"),
    ("ttir", lambda: triton("%a:99999999999 = ub.poison : i32"), "16384 values"),
    ("ttir", lambda: triton("gpu.barrier\n" * 2**16), "65536 operations"),
    ("ttir", lambda: triton(LOOP * 10**4), "32 deep"),
    ("ttir", lambda: triton(LOOP * 20 + "}\n" * 20), "16 deep"),
    (
        "ttir",
        lambda: triton(
            "%z = ub.poison : i32\n" + CARRYING * 14 + "gpu.barrier\n" * 20 + "scf.yield %a : i32\n}\n" * 14
        ),
        "131072 operations",
    ),
    ("ttir", lambda: triton("%a = ub.poison : tensor<2048x1024xf32>"), "1048576 values"),
    ("ttir", lambda: triton(each("%? = tt.load %p : !tt.ptr<i32>", 300)), "256 buffers"),
    ("ttir", lambda: triton("", each("// define q?=1", 200), each(", %q?: !tt.ptr<f32>", 200, "")), "128 pointers"),
    ("ttir", lambda: triton(launch="// define n=1\n" * 5000), "4096 lines"),
    ("ttir", lambda: triton(launch="// chip " + "a" * 5000), "4096 bytes"),
    ("ttir", lambda: triton(launch="// input p=../p.npy"), "within its own folder"),
    ("ttir", lambda: triton(launch="// input p=/p.npy"), "within its own folder"),
]


@pytest.mark.parametrize(("language", "text", "limit"), PAST, ids=[f"{case[0]} {case[2]}" for case in PAST])
def test_a_program_past_a_limit(sdla, tmp_path, language, text, limit):
    (tmp_path / f"k.{language}").write_text(text())
    message = sdla.capped("exec", tmp_path / f"k.{language}")
    assert f"k.{language}" in message and limit in message


@pytest.mark.parametrize(("name", "mib"), [("k.npl", 256), ("k.disa", 256), ("k.ttir", 256), ("script", 16)])
def test_a_file_past_its_size(sdla, root, tmp_path, name, mib):
    (tmp_path / name).touch()
    os.truncate(tmp_path / name, (mib << 20) + 1)
    before = [root / "examples/softmax.npl", "--script"] * (name == "script")
    assert "larger than the limit" in sdla.capped("debug", *before, tmp_path / name, memory_mb=64)


WITHIN = {
    "long.npl": lambda: npl("vector b { b = 1 }", "#" * 2**24),
    "products.disa": lambda: assembly("tile.tensor: matmul b, w[0, :], w\n" * 2**15),
    "modes.disa": lambda: assembly(
        "tile.tensor: mode fused\n" + "tile.tensor: vector b { b = 1 }\n" * 2**14, top="chip fmct"
    ),
    "registers.disa": lambda: assembly(each("r? = ?", 2**16)),
    "chain.disa": lambda: assembly("".join(f"r{i} = r{i + 1}\n" for i in range(2**16)) + "r65536 = chip"),
    "calls.disa": lambda: assembly(
        "control: nop\n" * 2**14, main="call k on y; if 0 {\n" + "call k on y\n" * 2**15 + "}"
    ),
    "names.npl": lambda: npl("let z = a0" + " + a0" * 2**14, "define " + each("a? = 0", 8000, ",")),
    "statements.npl": lambda: npl("unroll i below 1000 { if i < n { vector b { b = i } } }"),
    "uses.ttir": lambda: triton(chain(4000) + "\nllvm.intr.assume %n, %n, %n, %n" * 2**15),
}


@pytest.mark.parametrize("name", WITHIN)
def test_a_program_within_the_limits(sdla, tmp_path, name):
    (tmp_path / name).write_text(WITHIN[name]())
    assert sdla("exec", tmp_path / name, **sdla.caps(cpu_s=2))["time_s"] > 0


def test_triton_does_not_wait_for_a_source_that_is_a_pipe(sdla, tmp_path):
    os.mkfifo(tmp_path / "k.py")
    (tmp_path / "k.ttir").write_text(triton() + ' loc("k.py":1:0)')
    assert sdla("check", "k.ttir", cwd=tmp_path, timeout=30)["findings"] == []


PYTHON = """KEY = "secret"
@triton.jit
def k(
    p, n
):
    shown = 1
# secret
def other():
    return "secret"
"""


@pytest.mark.parametrize(("kernel", "shown"), [("k", True), ("other", False)])
def test_triton_shows_only_the_jit_functions_of_the_kernels_own_file(sdla, tmp_path, kernel, shown):
    (tmp_path / "k.py").write_text(PYTHON)
    (tmp_path / "script").write_text("list 1\n")
    for name, body in [("k", ""), ("bad", 'tt.unknown loc("k.py":9:0)')]:
        (tmp_path / f"{name}.ttir").write_text(triton(body).replace("@k", f"@{kernel}") + ' loc("k.py":1:0)')
    done = sdla.call("debug", "k.ttir", "--script", "script", cwd=tmp_path)
    assert ("shown = 1" in done.stdout) == shown
    assert "secret" not in done.stdout + done.stderr + sdla.refused("exec", "bad.ttir", cwd=tmp_path)


RECORDING = {
    "npl": lambda chip: npl("vector b { b = 1 }", f'chip "{chip}"'),
    "disa": lambda chip: assembly("control: nop", top=f'chip "{chip}"'),
    "ttir": lambda chip: triton(launch=f"// chip {chip}"),
}


@pytest.mark.parametrize("language", RECORDING)
def test_a_recorded_chip_is_not_quoted_or_waited_for(sdla, tmp_path, language):
    program, chip = tmp_path / f"received/k.{language}", tmp_path / "chip.yaml"
    program.parent.mkdir()
    program.write_text(RECORDING[language](chip))
    os.mkfifo(chip)
    assert "not a regular file" in sdla.refused("exec", program, timeout=30)
    chip.rename(tmp_path / "pipe")
    chip.write_text("base: pipe\n")
    assert "does not load as a chip" in sdla.refused("exec", program, timeout=30)
    chip.write_text("base: hunter2\n")
    message = sdla.refused("exec", program)
    assert "does not load as a chip" in message and "hunter2" not in message
    chip.write_text("base: h100\n")
    assert sdla("exec", program)["inputs"]["chip"] == str(chip)
    assert "did you mean 'clock'" in sdla.refused("exec", program, "--set", "clok=1GHz")


@pytest.mark.parametrize("command", ["exec", "check", "debug"])
def test_an_integer_that_rounds_is_a_warning(sdla, tmp_path, command):
    (tmp_path / "k.npl").write_text(npl("vector b scalars(n) { b = exact(n) }").replace("k(n)", "k(n = 16777217)"))
    (tmp_path / "script").write_text("continue\n")
    numpy.save(tmp_path / "y.npy", numpy.zeros(8))
    flags = ["--input", "y=y.npy"] + ["--script", "script"] * (command == "debug")
    assert "(k.npl:5) meets the integer 16777217" in str(sdla(command, "k.npl", *flags, cwd=tmp_path)["warnings"])


@pytest.mark.parametrize(
    ("script", "limit"),
    [
        ("break tile.dma\n" * 2000, "1024 breakpoints"),
        ("watch a\n", "4194304 values"),
        ("watch a[0 +: 1024]\n" * 5, "16777216 values"),
        ("print " + "a" * 10**5, "65536 bytes"),
        ("help\n" * 10**6, "64 MiB"),
    ],
    ids=lambda word: word[:16],
)
def test_a_script_past_a_limit(sdla, root, tmp_path, script, limit):
    (tmp_path / "script").write_text(script)
    message = sdla.capped(
        "debug", root / "examples/gemm.npl", "--script", tmp_path / "script", "--json", memory_mb=1024
    )
    assert "script:" in message and limit in message


def test_an_endless_loop_is_checked_in_part(sdla, tmp_path):
    (tmp_path / "k.disa").write_text(assembly("for i below 1000000000000 { tile.vector: nop }"))
    result = json.loads(sdla.call("check", tmp_path / "k.disa", "--json", **sdla.caps(cpu_s=2)).stdout)
    assert [finding["kind"] for finding in result["findings"]] == ["limit"]
    assert "100000000" in result["findings"][0]["message"] and "only its first 1000000" in result["warnings"][0]


@pytest.mark.parametrize(("stop", "kinds"), [(1_100_000, []), (1_300_000, ["limit"])])
def test_a_long_loop_that_may_break_is_counted(sdla, tmp_path, stop, kinds):
    (tmp_path / "k.disa").write_text(
        assembly(f"for i below 1000000000000 {{ tile.vector: nop; r = i == {stop}; break if r }}")
    )
    result = json.loads(sdla.call("check", tmp_path / "k.disa", "--json", "--max-instructions", 1_200_000).stdout)
    assert [finding["kind"] for finding in result["findings"]] == kinds
    assert result["instructions"] == (1_000_000 if kinds else stop + 1)
