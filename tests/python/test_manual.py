"""The examples of the manual that need torch or Triton."""

import re
import runpy
import subprocess
import sys

import manual
import torch

import sdla.triton


def test_the_torch_example_runs(tmp_path):
    subprocess.run([sys.executable, "-c", manual.listings_of("torch.md", "python")[0]], cwd=tmp_path, check=True)
    assert (tmp_path / "run.html").exists()


def test_the_readmes_python_runs(tmp_path):
    (script,) = re.findall(r"python -c '(.*)'", manual.PAGES["README.md"].read_text())
    assert float(subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path)) > 0


def test_the_commands_on_a_saved_launch_run(simulated_triton, request, root, tmp_path):
    sdla.triton.activate(dump_dir=tmp_path / "launches")
    runpy.run_path(str(root / "examples/triton/kernels.py"))["add"](torch.ones(5000), torch.ones(5000))
    manual.run_commands("triton.md", request.getfixturevalue("sdla").path, tmp_path)
    assert (tmp_path / "add.disa").exists()
