"""Each defect of docs/ascend-defects.md, as written and with its way round."""

import pytest
import torch
import triton
import triton.language as tl

both = pytest.mark.parametrize("avoid", [False, True], ids=["written", "avoided"])
TOP = tl.constexpr(-(2**31))


def ints(*values, dtype=torch.int32):
    return torch.tensor(values, dtype=dtype, device="cuda")


@triton.jit
def larger(a, a_label, b, b_label):
    wins = (a > b) | ((a == b) & (a_label < b_label))
    return tl.where(wins, a, b), tl.where(wins, a_label, b_label)


@triton.jit
def largest_magnitude(a, b):
    return tl.maximum(tl.abs(a), tl.abs(b))


@triton.jit
def compute(x, y, out, CASE: tl.constexpr, AVOID: tl.constexpr):
    i = tl.arange(0, 2)
    a, b = tl.load(x + i), tl.load(y + i)
    ua, ub = a.to(tl.uint32, bitcast=True), b.to(tl.uint32, bitcast=True)
    if CASE == "bools":
        result = (a < 0) ^ (tl.load(x) < 0) if AVOID else (a < 0) != (tl.load(x) < 0)
    if CASE == "divide":
        result = (a.to(tl.int64) // b).to(tl.int32) if AVOID else a // b
    if CASE == "shift":
        result = (a >> 4) & ((1 << 28) - 1) if AVOID else (ua >> 4).to(tl.int32)
    if CASE == "maximum":
        result = tl.maximum(a ^ TOP, b ^ TOP) ^ TOP if AVOID else tl.maximum(ua, ub).to(tl.int32)
    if CASE == "widen":
        result = a.to(tl.int64) & 0xFFFFFFFF if AVOID else ua.to(tl.int64)
    if CASE == "umulhi":
        if AVOID:
            product = (a.to(tl.int64) & 0xFFFFFFFF) * (b.to(tl.int64) & 0xFFFFFFFF)
            result = (product >> 32).to(tl.int32)
        else:
            result = tl.umulhi(ua, ub).to(tl.int32)
    if CASE == "combiner":
        result = tl.max(tl.abs(a), 0) if AVOID else tl.reduce(a, 0, largest_magnitude)
    if CASE == "labels":
        if AVOID:
            result = tl.load(y + tl.argmax(a.to(tl.float32), 0))
        else:
            _, result = tl.reduce((a.to(tl.float32), b), 0, larger)
    if CASE == "histogram":
        result = tl.histogram(tl.minimum(a, 2), 4) if AVOID else tl.histogram(a, 2)
        if AVOID:
            result = tl.sum(tl.where(tl.arange(0, 4)[None, :] == i[:, None], result[None, :], 0), 1)
    if CASE == "cas":
        result = tl.atomic_or(x, 1) if AVOID else tl.atomic_cas(x, 0, 1)
    if CASE == "base":
        index = tl.load(y) if AVOID else tl.load(y + tl.arange(0, 1))
        result = tl.load(x + 1 + index)
    tl.store(out + i, result)


CASES = {
    "bools": ((-1, 1), (0, 0), [0, 1]),
    "divide": ((2**24 + 1, 9), (1, 2), [2**24 + 1, 4]),
    "shift": ((-(2**31), 16), (0, 0), [2**27, 1]),
    "maximum": ((-1, 5), (1, 7), [-1, 7]),
    "widen": ((-1, 1), (0, 0), [2**32 - 1, 1]),
    "umulhi": ((-1, 4), (2, 2**30), [1, 1]),
    "combiner": ((-9, 4), (0, 0), [9, 9]),
    "labels": ((3, 4), (70, 80), [80, 80]),
    "histogram": ((1, 5), (0, 0), [0, 1]),
    "cas": ((0, 0), (0, 0), [0, 0]),
    "base": ((3, 4), (0, 0), [4, 4]),
}


@both
@pytest.mark.parametrize("case", CASES)
def test_value(case, avoid):
    x, y, expected = CASES[case]
    out = ints(0, 0, dtype=torch.int64 if case == "widen" else torch.int32)
    compute[(1,)](ints(*x), ints(*y), out, case, avoid)
    assert out.tolist() == expected


@triton.jit
def exchange(x, out, AVOID: tl.constexpr):
    i = tl.arange(0, 2)
    old = tl.load(x + i) if AVOID else tl.atomic_xchg(x + i, 1)
    if AVOID:
        tl.store(x + i, 1)
    tl.store(out + i, old)


@both
def test_exchange(avoid):
    x, out = ints(5, 6), ints(0, 0)
    exchange[(1,)](x, out, avoid)
    assert (x.tolist(), out.tolist()) == ([1, 1], [5, 6])
