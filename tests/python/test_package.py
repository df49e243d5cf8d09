"""The installed package, against the command line."""

import html
import inspect
import json
import os
import pathlib
import pickle
import re
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest

import sdla

GEMM = {"m": 512, "n": 512, "k": 512}


def command_line(*words):
    done = subprocess.run([pathlib.Path(sys.executable).with_name("sdla"), *words], capture_output=True, check=True)
    return done.stdout.decode()


def page_data(page):
    return json.loads(re.search(r'<script[^>]* id="data"[^>]*>(.*?)</script>', page, re.DOTALL)[1])


def test_a_function_gives_what_the_installed_command_does():
    words = [
        "estimate",
        "qwen2.5-7b",
        "--phase",
        "decode",
        "--batch",
        "16",
        "--context",
        "16384",
        "--set",
        "clock=1GHz",
    ]
    step = sdla.estimate("qwen2.5-7b", phase="decode", batch=16, context=16384, set={"clock": "1GHz"})
    assert step == json.loads(command_line(*words, "--json"))
    assert f"{step}\n" == command_line(*words)
    assert isinstance(step.operators[0], sdla.Cost) and step.peak_fraction.dram == step["peak_fraction"]["dram"]
    assert pickle.loads(pickle.dumps(step)).time_s == step.time_s
    with pytest.raises(AttributeError, match="time_s"):
        _ = step.time


def test_every_command_of_the_help_is_a_function_with_its_options():
    listed = re.search(r"Commands:\n(.*?)\n\n", command_line("--help"), re.DOTALL)[1].splitlines()
    assert len(listed) > 10
    for line in listed:
        name = line.strip().split("  ")[0]
        flags = set(re.findall(r"^ +--([a-z0-9-]+)", command_line(*name.split(), "--help"), re.MULTILINE))
        parameters = inspect.signature(getattr(sdla, name.replace(" ", "_"))).parameters
        assert flags - {"json", "help"} <= {key.rstrip("_").replace("_", "-") for key in parameters}


def test_importing_loads_neither_torch_nor_triton():
    script = "import sdla, sys; sdla.show(); assert not {'torch', 'triton'} & set(sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True)


def test_errors_have_types(tmp_path):
    with pytest.raises(sdla.InputError, match="--m"):
        sdla.op_gemm(m=0, n=1, k=1)
    with pytest.raises(sdla.DoesNotFitError):
        sdla.estimate("llama-3.1-70b", context=128, set="dram.capacity=1GiB")
    with pytest.raises(sdla.FileError):
        sdla.op_gemm(**GEMM, report=tmp_path / "missing/report.html")
    with pytest.raises(TypeError, match="op_gemm.*rows"):
        sdla.op_gemm(rows=3)
    with pytest.raises(ValueError, match="null"):
        sdla.show_chip("a\0b")


def test_a_fault_is_raised_and_check_returns_it(root):
    path = root / "examples/faulty/deadlock.npl"
    with pytest.raises(sdla.ProgramError, match="deadlock") as raised:
        sdla.exec(path)
    assert raised.value.findings[0].locations[0].file == str(path)
    assert "deadlock" in [finding.kind for finding in sdla.check(path).findings]


def test_kernels_take_and_give_arrays(root):
    a, b = np.arange(100), np.arange(200.0)[::2]
    options = {"define": {"N": 100}, "input": {"a": a.astype(np.float16), "b": b}}
    assert (sdla.exec(root / "examples/vector_add.npl", **options, output=["c"]).arrays["c"] == a + b).all()
    c = np.zeros(100)
    sdla.exec(root / "examples/vector_add.npl", **options, output={"c": c})
    assert (c == a + b).all()
    rounded = sdla.quantize(np.full(32, 1.1), format="mxfp4", round_trip=True, output=True)
    assert (rounded.arrays["output"] == 1).all()


def test_a_notebook_gets_the_report_and_no_file_is_written_again(tmp_path):
    result = sdla.op_gemm(**GEMM, trace=tmp_path / "trace.json")
    (tmp_path / "trace.json").unlink()
    page = html.unescape(re.fullmatch(r'<iframe [^<>]*srcdoc="([^"<>]*)"></iframe>', result._repr_html_())[1])
    assert page_data(page)["result"]["time_s"] == pytest.approx(result.time_s)
    assert not list(tmp_path.iterdir())
    assert sdla.show()._repr_html_() is None


def test_profiles_add_up_and_nest(tmp_path):
    with sdla.profile() as outer:
        first = sdla.op_gemm(**GEMM)
        with sdla.profile() as inner:
            second = sdla.estimate("llama-3.2-1b", context=128)
            second.save_report(tmp_path / "second.html")
    sdla.op_gemm(**GEMM)
    assert (inner.time_s, inner.flop) == (pytest.approx(second.time_s), second.flop)
    assert outer.time_s == pytest.approx(first.time_s + second.time_s)
    assert outer.energy_j == pytest.approx(first.energy_j + second.energy_j)
    outer.save_report(tmp_path / "outer.html")
    data = page_data((tmp_path / "outer.html").read_text())
    assert sum(call[3] for call in data["timeline"]["calls"][0]) == pytest.approx(outer.time_s * 1e12)
    assert data["timeline"]["calls"][0][0][1] != data["timeline"]["calls"][0][1][1]


def test_a_full_disk_keeps_the_old_report(tmp_path):
    with sdla.profile() as profile:
        result = sdla.op_gemm(**GEMM)
    path = tmp_path / "report.html"
    path.write_text("old")
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    for saver in (profile, result):
        with pytest.raises(sdla.Error, match="report.html: cannot write: File too large"):
            resource.setrlimit(resource.RLIMIT_FSIZE, (100, limits[1]))
            try:
                saver.save_report(path)
            finally:
                resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {each.name: each.read_text() for each in tmp_path.iterdir()} == {"report.html": "old"}


def test_a_profile_keeps_unlike_chips_apart():
    with sdla.profile() as profile:
        assert profile.time_s == 0
        times = [sdla.op_gemm(**GEMM, chip=chip).time_s for chip in ("maia200", "h100")]
    assert [part.time_s for part in profile.by_chip] == pytest.approx(times)
    assert profile.time_s == pytest.approx(sum(times))


def test_ctrl_c_interrupts_and_python_goes_on(tmp_path):
    script = """
import sdla
try:
    print(flush=True)
    sdla.op_gemm(m=150000, n=150000, k=150000, exact=True, report="report.html")
except KeyboardInterrupt:
    print(sdla.op_gemm(m=2, n=3, k=4).flop)
"""
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdout=subprocess.PIPE,
        cwd=tmp_path,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as child:
        child.stdout.readline()
        time.sleep(0.5)
        child.send_signal(signal.SIGINT)
        try:
            assert child.communicate(timeout=60)[0] == b"48\n"
        finally:
            child.kill()
    assert not os.listdir(tmp_path)


def test_an_entrys_arguments_repeat_it_and_give_way_to_other_options():
    first = sdla.match("gpt2", among=["h100"], batch=4).ranking[0]
    assert sdla.estimate("gpt2", arguments=first.arguments).time_s == first.time_s
    assert sdla.estimate("gpt2", arguments=first.arguments, batch=2).inputs.batch == 2


def test_the_examples_of_the_manual_run(root, tmp_path):
    (tmp_path / "examples").symlink_to(root / "examples")
    blocks = re.findall(r"```python\n(.*?)```", (root / "docs/python.md").read_text(), re.DOTALL)
    subprocess.run([sys.executable, "-c", "\n".join(blocks)], cwd=tmp_path, check=True)
    assert (tmp_path / "run.html").exists()
