"""Integers in blocks are either exact or a warning, however large they grow on the way."""

import pytest
import torch
import triton
import triton.language as tl

pytestmark = [
    pytest.mark.usefixtures("simulated_triton"),
    pytest.mark.filterwarnings("ignore:.*atomics", "error:.*exact only"),
]
LARGE = 2**24 + 1


@triton.jit
def compute(x, out, s, CASE: tl.constexpr):
    at = tl.arange(0, 16)
    v = tl.load(x + at)
    if CASE == "square":
        v = v * v % 1000
    elif CASE == "hash":
        v = v * 40503 % 97
    elif CASE == "low bit":
        v = v & 1
    elif CASE == "third":
        v = v // 3
    elif CASE == "scalar":
        v = (v + s) % 10
    elif CASE == "less":
        v = (v < s).to(tl.int32)
    elif CASE == "sum":
        v = at * 0 + tl.sum(v) % 10
    elif CASE == "scan":
        v = tl.cumsum(v) % 10
    elif CASE == "least":
        v = at * 0 + tl.min(tl.where(at > 0, v, 2**31 - 1))
    elif CASE == "unsigned":
        v = (v.to(tl.uint32) >> 1).to(tl.int32)
    elif CASE == "atomic":
        tl.atomic_add(x + at, 1)
        v = tl.load(x + at)
    tl.store(out + at, v)


# What it gives for values of v and a scalar, a v that FP32 can take through it, and one that it cannot.
CASES = {
    "square": (lambda v, s: v * v % 1000, 4095, 4097),
    "hash": (lambda v, s: v * 40503 % 97, 401, 1001),
    "low bit": (lambda v, s: v & 1, 2**30, LARGE),
    "third": (lambda v, s: v // 3, 2**24 - 1, 2**30),
    "scalar": (lambda v, s: (v + s) % 10, -2, 2),
    "less": (lambda v, s: v < s + 2, 5, 2**24),
    "sum": (lambda v, s: v.sum() % 10, 2**20 - 1, 2**24 - 1),
    "scan": (lambda v, s: v.cumsum(0) % 10, 2**20 - 1, 2**24 - 1),
    "least": (lambda v, s: v[1:].min(), -(2**31), LARGE),
    "unsigned": (lambda v, s: v >> 1, 12345, -1),
    "atomic": (lambda v, s: v + 1, 2**24 - 1, 2**24),
}


@pytest.mark.parametrize("case", CASES)
def test_a_result_is_exact_or_a_warning(case):
    expected, small, large = CASES[case]
    scalar = LARGE if case == "less" else LARGE - 2
    x, out = (
        torch.tensor([2] * (case != "scalar") + [small] * 16, dtype=torch.int32)[:16],
        torch.zeros(16, dtype=torch.int32),
    )
    compute[(1,)](x.clone(), out, scalar, case)
    assert (out == expected(x.long(), LARGE - 2)).all()
    x[1:] = large
    with pytest.warns(RuntimeWarning, match=r"test_triton_integers.py:\d+.* only up to 2\^24"):
        compute[(1,)](x, out, scalar, case)


def test_large_integers_may_be_copied_compared_and_made_real():
    @triton.jit
    def kernel(x, copied, reals, first):
        at = tl.arange(0, 16)
        tl.store(copied + at, tl.load(x + at))
        tl.store(reals + at, tl.load(x + at).to(tl.float32))
        tl.store(reals + 16 + at, (first + at == 7).to(tl.float32))
        tl.store(reals + 32 + at, (first + at).to(tl.float32))

    x, copied, reals = (
        LARGE + torch.arange(16, dtype=torch.int32),
        torch.zeros(16, dtype=torch.int32),
        torch.ones(3, 16),
    )
    kernel[(1,)](x, copied, reals, LARGE)
    assert torch.equal(copied, x) and torch.equal(reals[0], x.float()) and not reals[1].any()
    torch.testing.assert_close(reals[2], x.float(), rtol=2**-23, atol=0)


def test_sums_of_an_integer_dot():
    @triton.jit
    def kernel(x, out, steps):
        at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)[None, :]
        v, sums = tl.load(x + at), tl.zeros((32, 32), tl.int32)
        for _ in range(steps):
            sums = tl.dot(v, v, sums, out_dtype=tl.int32)
        tl.store(out + at, sums)

    x, out = torch.full((32, 32), 127, dtype=torch.int8), torch.zeros(32, 32, dtype=torch.int32)
    kernel[(1,)](x, out, 32)
    assert (out == 32 * 32 * 127**2).all()
    with pytest.warns(RuntimeWarning, match=r"only up to 2\^24"):
        kernel[(1,)](x, out, 40)


def test_wider_integers_than_memory_holds_give_a_warning():
    with pytest.warns(RuntimeWarning, match="x has integers of more than 32 bits"):
        compute[(1,)](torch.full((16,), 2**40), torch.zeros(16, dtype=torch.int32), 0, "copy")


@pytest.mark.parametrize("sentinel", [2**31 - 1, 999_999_999])
def test_a_sentinel_that_is_discarded_does_no_harm(sentinel):
    @triton.jit
    def kernel(x, out, n, SENTINEL: tl.constexpr):
        at = tl.arange(0, 8192)
        v = tl.load(x + at, mask=at >= n, other=SENTINEL)
        tl.store(out + at, v * 2, mask=at >= n)
        tl.store(out, tl.min(v))
        tl.store(out + 1, tl.max(tl.where(at >= n, v, -SENTINEL)))

    x, out = torch.arange(8192, dtype=torch.int32), torch.zeros(8192, dtype=torch.int32)
    with pytest.warns(RuntimeWarning, match="unless that lane is discarded"):
        kernel[(1,)](x, out, 2, sentinel)
    assert out.tolist() == [2, 8191, *(2 * x[2:]).tolist()]
