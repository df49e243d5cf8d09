"""The example kernels against PyTorch, and the backend around them."""

import importlib.util
import json
import resource
import subprocess
import sys

import numpy as np
import pytest
import torch
import triton
import triton.language as tl

import sdla
import sdla.triton

close = torch.testing.assert_close


@pytest.fixture(scope="module")
def kernels(root):
    specification = importlib.util.spec_from_file_location("example_kernels", root / "examples/triton/kernels.py")
    module = importlib.util.module_from_spec(specification)
    specification.loader.exec_module(module)
    return module


pytestmark = pytest.mark.usefixtures("simulated_triton")


@pytest.mark.parametrize("n", [1, 4096, 200001])
def test_vector_add(kernels, n):
    x, y = torch.randn(2, n).bfloat16()
    assert torch.equal(kernels.add(x, y), x + y)


def test_softmax(kernels):
    x = torch.randn(300, 900)[:, :781]
    close(kernels.softmax(x), x.softmax(1))


def test_layer_norm(kernels):
    x, weight, bias = torch.randn(50, 2500) + 3, torch.randn(2500), torch.randn(2500)
    out, means = kernels.layer_norm(x, weight, bias)
    close(out, torch.nn.functional.layer_norm(x, (2500,), weight, bias))
    close(means, x.mean(1))


@pytest.mark.parametrize(
    ("m", "n", "k", "chip"), [(300, 200, 130, "maia200"), (1, 70, 65, "maia200"), (256, 300, 64, "h100")]
)
def test_gemm(kernels, m, n, k, chip):
    sdla.triton.activate(chip, check=True)
    a, b = torch.randn(m, k).bfloat16(), torch.randn(n, k).bfloat16().T
    close(kernels.gemm(a, b), (a.double() @ b.double()).bfloat16())


def test_the_tuned_gemm_has_70_percent_of_the_librarys_speed(kernels):
    sdla.triton.activate()
    a = torch.empty(4096, 4096, dtype=torch.bfloat16, device="meta")
    with sdla.profile() as profile:
        kernels.gemm(a, a)
    assert sdla.op_gemm(m=4096, n=4096, k=4096).time_s / profile.time_s >= 0.7
    timings = kernels.gemm_kernel.configs_timings
    assert min(timings.values())[0] == pytest.approx(1e3 * profile.time_s)
    assert profile.flop == 2 * 4096**3


def test_mxfp4_gemm(kernels):
    def decode(codes, scales):
        table = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], dtype=torch.float64)
        values = table[torch.stack([codes & 15, codes >> 4], -1).flatten(1).long()]
        return values * torch.exp2(scales.double() - 127).repeat_interleave(32, 1)

    a, b = torch.randint(256, (256, 192), dtype=torch.uint8), torch.randint(256, (128, 192), dtype=torch.uint8)
    a_scales, b_scales = (torch.randint(124, 131, (rows, 12), dtype=torch.uint8) for rows in (256, 128))
    expected = decode(a, a_scales) @ decode(b, b_scales).T
    close(kernels.mxfp4_gemm(a, a_scales, b, b_scales), expected.float(), rtol=1e-6, atol=1e-2)


def test_attention(kernels):
    q, k, v = torch.randn(3, 3, 300, 64).bfloat16()
    expected = torch.nn.functional.scaled_dot_product_attention(q.float(), k.float(), v.float(), is_causal=True)
    close(kernels.attention(q, k, v).float(), expected, rtol=1e-2, atol=1e-2)


@triton.jit
def fill(out, step, BLOCK: tl.constexpr):
    tl.store(out + tl.program_id(0) * step + tl.arange(0, BLOCK), 7.0)


FILL_LINE = fill.starting_line_number + 2


@pytest.mark.parametrize(("step", "kind"), [(1, "race"), (17, "out_of_bounds")])
def test_a_fault_names_the_line_of_python(step, kind):
    out = torch.zeros(32)
    with pytest.raises(sdla.ProgramError) as raised:
        fill[(2,)](out, step, BLOCK=16)
    finding = raised.value.findings[0]
    assert (finding.kind, finding.locations[0].file, finding.locations[0].line) == (kind, __file__, FILL_LINE)
    assert not out.any()


def test_a_saved_launch_is_a_program(tmp_path):
    sdla.triton.activate("h100", dump_dir=tmp_path, set={"clock": "1GHz"})
    with sdla.profile() as profile:
        fill[(2,)](torch.ones(40), 16, BLOCK=16)
    path = tmp_path / "0000-fill/fill.ttir"
    result = sdla.exec(path, output=["out"], trace=tmp_path / "trace.json")
    assert (result.time_s, result.inputs.chip) == (profile.time_s, "h100")
    assert (result.arrays["out"] == np.array([7] * 32 + [1] * 8)).all()
    assert f"test_triton.py:{FILL_LINE}" in json.dumps(json.loads((tmp_path / "trace.json").read_text()))
    assert not sdla.check(path).findings
    assert sdla.check(path, define={"step": 8}).findings[0].kind == "race"
    sdla.compile(path, output=tmp_path / "fill.disa")
    assert sdla.exec(tmp_path / "fill.disa").time_s == result.time_s
    (tmp_path / "script").write_text(f"break {FILL_LINE}\ncontinue\n")
    assert "tl.store(out" in str(sdla.debug(path, script=tmp_path / "script"))


@pytest.mark.parametrize("values", [40, 40_000], ids=["in the program", "in an array"])
def test_a_launch_on_a_full_disk_leaves_nothing(tmp_path, values):
    out = torch.ones(values)
    fill[(2,)](out.clone(), 16, BLOCK=16)
    sdla.triton.activate(dump_dir=tmp_path)
    before = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (512, before[1]))
    try:
        with pytest.raises(OSError):
            fill[(2,)](out, 16, BLOCK=16)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, before)
    assert not list(tmp_path.iterdir()) and (out == 1).all()


def test_what_is_unsupported_is_refused_at_its_line():
    @triton.jit
    def noisy(out):
        tl.store(out + tl.arange(0, 4), tl.rand(5, tl.arange(0, 4)))

    with pytest.raises(sdla.InputError, match=r"(?s)test_triton.py:\d+.*tl.rand"):
        noisy[(1,)](torch.zeros(4))
    with pytest.raises(sdla.DoesNotFitError, match="tile SRAM is over"):
        fill[(1,)](torch.zeros(1 << 20), 0, BLOCK=1 << 20)
    with pytest.raises(sdla.InputError, match="maia200"):
        sdla.triton.activate("maia2000")


def test_the_backend_is_inactive_until_asked():
    script = """
import sys, triton
assert "torch" not in sys.modules and not triton.backends.backends["sdla"].driver.is_active()
import sdla.triton
sdla.triton.activate()
sdla.triton.activate("h100")
assert triton.runtime.driver.active.get_current_target().backend == "sdla"
sdla.triton.deactivate()
assert triton.runtime.driver._active is None
"""
    subprocess.run([sys.executable, "-c", script], check=True)
