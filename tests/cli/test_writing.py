"""Every file that sdla writes is whole or as it was before, whatever stops the writing."""

import contextlib
import json
import os
import pathlib
import resource
import shlex
import shutil
import signal
import sqlite3
import struct
import subprocess
import time

import pytest

GEMM = "op gemm --m 64 --n 64 --k 64"
RUN = "run {fixtures}/models/mixtral --input-ids 1,2,3 --threads 1"
SERVING = "serving {fixtures}/models/llama --rate 100 --input-len 8 --output-len 8"
ONNX = "{fixtures}/onnx/images.onnx --input x={fixtures}/onnx/images.input.x.npy"

WRITERS = {
    "report.html": f"{GEMM} --report report.html",
    "trace.json": f"{GEMM} --trace trace.json",
    "trace.json.gz": "op gemm --m 512 --n 512 --k 512 --trace trace.json.gz",
    "logits.npy": f"{RUN} --max-tokens 8 --logits logits.npy",
    "routing.json": f"{RUN} --max-tokens 50 --save-routing routing.json",
    "buffer.npy": "exec {root}/examples/vector_add.npl --output c=buffer.npy",
    "output.npy": f"exec {ONNX} --output large=output.npy",
    "rounded.npy": "quantize {fixtures}/onnx/images.input.x.npy --format fp8 --round-trip -o rounded.npy",
    "program.disa": "compile {root}/examples/vector_add.npl -o program.disa",
    "kernel.npl": "compile {fixtures}/models/llama --operator qkv -o kernel.npl",
    "chip.yaml": "show chip -o chip.yaml",
    "fitted.yaml": "validate --measurements /dev/stdin --fit --free dram.latency -o fitted.yaml",
    "requests.csv": f"{SERVING} --count 20 --csv requests.csv",
    "points.csv": f"sweep --vary clusters=1,2,4 --csv points.csv -- {GEMM}",
    "sweep.html": f"sweep --vary clusters=2,4 --report sweep.html -- {GEMM}",
}
MEASUREMENTS = "m,n,k,latency_us\n" + "".join(f"{m},64,64,9\n" for m in (8, 16, 32, 64))


@pytest.fixture
def words(root, fixtures):
    return lambda line: [word.format(root=root, fixtures=fixtures) for word in shlex.split(line)]


def room_for(size):
    """A write beyond it fails as on a full disk. subprocess gives SIGXFSZ its default action, which is to kill."""
    return {"preexec_fn": lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, size))}


def contents(folder):
    return {str(path.relative_to(folder)): path.is_dir() or path.read_bytes() for path in folder.rglob("*")}


@pytest.mark.parametrize("name", WRITERS)
def test_a_full_disk_keeps_the_old_file(sdla, words, tmp_path, name):
    (tmp_path / name).write_text("old")
    # LLVM's OpenMP starts by making a file of this size.
    done = sdla.call(*words(WRITERS[name]), cwd=tmp_path, input=MEASUREMENTS, **room_for(1024))
    assert done.returncode == 2
    assert f"{name}: cannot write: File too large" in done.stderr
    assert contents(tmp_path) == {name: b"old"}


def test_a_full_disk_leaves_no_part_of_a_dump(sdla, words, tmp_path):
    message = sdla.refused(*words("estimate {fixtures}/models/llama --dump passes"), cwd=tmp_path, **room_for(100))
    assert ".npl: cannot write: File too large" in message
    assert contents(tmp_path) == {"passes": True}


@pytest.mark.parametrize(("room", "name"), [(100, "config.json"), (10_000, "model.safetensors")])
def test_a_full_disk_leaves_no_part_of_a_checkpoint(sdla, words, tmp_path, room, name):
    message = sdla.refused(
        *words("quantize {fixtures}/models/llama --weights fp8 -o new"), cwd=tmp_path, **room_for(room)
    )
    assert f"new/{name}: cannot write: File too large" in message
    assert not contents(tmp_path)


def test_a_full_disk_keeps_the_rows_of_a_sweep(sdla, words, tmp_path):
    def sweep(last):
        return words(f"sweep --vary m=1..{last}:{last} --db sweep.db -- op gemm --n 64 --k 64")

    sdla.text(*sweep(2), cwd=tmp_path)
    assert "sweep.db: " in sdla.refused(*sweep(40), cwd=tmp_path, **room_for(100_000))
    with contextlib.closing(sqlite3.connect(tmp_path / "sweep.db")) as database:
        assert database.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
    assert 2 <= json.loads(sdla.text("sweep", "--json", *sweep(40)[1:], cwd=tmp_path))["reused_points"] < 40
    assert list(contents(tmp_path)) == ["sweep.db"]


@pytest.mark.parametrize("line", ["--help", "--version", f"{GEMM} --json", f"{RUN} --max-tokens 2"])
def test_a_full_standard_output_is_an_error(sdla, words, line):
    with open("/dev/full", "w") as full:
        done = sdla.call(*words(line), stdout=full)
    assert (done.returncode, done.stderr) == (2, "sdla: cannot write to standard output: No space left on device\n")


def test_a_full_device_is_named(sdla):
    assert "/dev/full: cannot write: No space left on device" in sdla.refused("show", "chip", "-o", "/dev/full")


def test_a_name_may_be_as_long_as_the_file_system_allows(sdla, tmp_path):
    sdla.text("show", "chip", "-o", tmp_path / ("n" * 255))
    assert "File name too long" in sdla.refused("show", "chip", "-o", tmp_path / ("n" * 256))
    assert list(contents(tmp_path)) == ["n" * 255]


def test_a_new_file_keeps_the_old_ones_mode_and_its_links(sdla, tmp_path):
    (tmp_path / "old").touch(0o600)
    (tmp_path / "link").symlink_to("old")
    sdla.text("show", "chip", "-o", tmp_path / "link")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "old").stat().st_mode & 0o777 == 0o600
    assert sdla("show", "chip", tmp_path / "old")["name"] == "maia200"


def open_files_in(process, folder):
    with contextlib.suppress(FileNotFoundError):
        return sum(
            os.readlink(file).startswith(f"{folder}/") for file in pathlib.Path(f"/proc/{process.pid}/fd").iterdir()
        )
    return 0


def stop_while_writing(sdla, arguments, folder, stop, files=1):
    if stop == signal.SIGKILL:
        try:
            os.close(os.open(folder, os.O_TMPFILE | os.O_WRONLY))
        except OSError:
            pytest.skip("on this file system every file has a name, which a killed process cannot remove")

    def heed_signals():
        for number in (signal.SIGINT, signal.SIGHUP):  # background jobs may inherit SIG_IGN
            signal.signal(number, signal.SIG_DFL)

    with subprocess.Popen(
        [sdla.path, *arguments], cwd=folder, stdout=subprocess.DEVNULL, preexec_fn=heed_signals
    ) as process:
        while open_files_in(process, folder) < files:
            assert process.poll() is None
            time.sleep(0.001)
        process.send_signal(stop)
    assert process.returncode == -stop


LONG_WRITERS = {
    "logits": "run {fixtures}/models/mamba --input-ids 1 --threads 1 --max-tokens 100000 --logits old",
    "requests": f"{SERVING} --count 1000000 --csv old",
    "points": "sweep --vary m=1..20000:20000 --csv old -- op gemm --n 64 --k 64",
}


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL])
@pytest.mark.parametrize("case", LONG_WRITERS)
def test_a_signal_keeps_the_old_file(sdla, words, tmp_path, case, stop):
    (tmp_path / "old").write_text("old")
    stop_while_writing(sdla, words(LONG_WRITERS[case]), tmp_path, stop)
    assert contents(tmp_path) == {"old": b"old"}


def deepened(source, folder, layers):
    """The checkpoint with many layers, each of zeros that take no room on the disk."""
    shutil.copytree(source, folder)
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(config | {"num_hidden_layers": layers}))
    data = (folder / "model.safetensors").read_bytes()
    header, end = {}, 0
    for name, tensor in json.loads(data[8 : 8 + struct.unpack_from("<Q", data)[0]]).items():
        for layer in range(layers if "layers.0." in name else "layers." not in name and "shape" in tensor):
            start, end = end, end + tensor["data_offsets"][1] - tensor["data_offsets"][0]
            header[name.replace("layers.0.", f"layers.{layer}.")] = tensor | {"data_offsets": [start, end]}
    text = json.dumps(header).encode()
    (folder / "model.safetensors").write_bytes(struct.pack("<Q", len(text)) + text)
    os.truncate(folder / "model.safetensors", 8 + len(text) + end)
    return folder


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_leaves_no_part_of_a_checkpoint(sdla, fixtures, tmp_path, stop):
    model, folder = deepened(fixtures / "models/llama", tmp_path / "model", 1000), tmp_path / "out"
    folder.mkdir()
    stop_while_writing(sdla, ["quantize", model, "--weights", "nvfp4", "-o", "new"], folder, stop, files=4)
    assert not contents(folder)


@pytest.fixture
def inputs(fixtures, tmp_path):
    shutil.copytree(fixtures / "models/llama", tmp_path / "model")
    (tmp_path / "base.yaml").write_text("base: maia200\n")
    (tmp_path / "heir.yaml").write_text("base: ./base.yaml\n")
    (tmp_path / "measured.csv").write_text(MEASUREMENTS)
    return tmp_path


@pytest.mark.parametrize(
    "line",
    [
        "estimate model --context 8 --trace model/config.json",
        "run model --input-ids 1 --max-tokens 1 --logits model/model.safetensors",
        "serving model --rate 1 --count 1 --input-len 1 --output-len 1 --csv model/config.json",
        f"{GEMM} --chip heir.yaml --report base.yaml",
        f"sweep --vary clusters=2 --csv base.yaml -- {GEMM} --chip heir.yaml",
        "compile model/config.json -o model/config.json",
        "validate --measurements measured.csv --fit --free dram.latency -o measured.csv",
    ],
)
def test_no_output_replaces_a_file_that_the_command_reads(sdla, inputs, line):
    path = inputs / next(word for word in reversed(line.split()) if "." in word and word != "heir.yaml")
    before = path.read_bytes()
    assert "is an input" in sdla.refused(*line.split(), cwd=inputs)
    assert path.read_bytes() == before


def test_a_fit_may_replace_its_own_chip(sdla, inputs):
    line = "validate --chip base.yaml --measurements measured.csv --fit --free dram.latency -o base.yaml"
    sdla(*line.split(), cwd=inputs)
    assert "fitted" in (inputs / "base.yaml").read_text()
