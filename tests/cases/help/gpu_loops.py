"""The help for a GPU's matrix loops. It is checked for cuda:90."""

import torch
import triton
import triton.language as tl
from pairs import blank, floats, follows, main


@triton.jit
def exact(x, out, AFTER: tl.constexpr):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)
    v = tl.load(x + at)
    tl.store(out + at, tl.dot(v, v, input_precision="tf32x3" if AFTER else "ieee"))


@follows(exact, "no-tensor-cores", "tf32x3")
def _(after):
    exact[(1,)](floats(32, 32), out := blank(32, 32), after)
    return out


@triton.jit
def counted(x, out, end, AFTER: tl.constexpr):
    at = tl.arange(0, 32)[:, None] * 32 + tl.arange(0, 32)
    total = tl.zeros((32, 32), tl.float32)
    if AFTER:
        for k in range(0, end, 2048):
            total = tl.dot(tl.load(x + k + at), tl.load(x + k + 1024 + at), total)
    else:
        k = 0
        while k < end:
            total = tl.dot(tl.load(x + k + at), tl.load(x + k + 1024 + at), total)
            k += 2048
    tl.store(out + at, total)


@follows(counted, "not-pipelined", "write it as `for k in range(start, end, step)`")
def _(after):
    counted[(1,)](floats(8192, dtype=torch.half), out := blank(32, 32), 8192, after, num_stages=3)
    return out


@triton.jit
def summed(x, out, n, AFTER: tl.constexpr):
    r = tl.arange(0, 128)
    total = tl.zeros((128,), tl.float32)
    for k in tl.range(n, warp_specialize=not AFTER):
        total += tl.load(x + k * 128 + r)
    tl.store(out + r, total)


@follows(summed, "not-warp-specialized", "remove warp_specialize=True")
def _(after):
    summed[(1,)](floats(3, 128), out := blank(128), 3, after)
    return out


main()
