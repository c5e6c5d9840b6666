# RUN: tritonpipe check %s -t cuda:90 --until frontend --select recompilation --verify-findings

import torch
import triton
import triton.language as tl


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


x = empty(4096)


@triton.jit
def count(x, n: tl.constexpr):  # expected-warning[recompilation]
    tl.store(x + tl.arange(0, 512), tl.full((512,), n, tl.float32), mask=tl.arange(0, 512) < n)


@triton.jit
def scale(x, by: tl.constexpr):  # expected-warning[recompilation] {{6 launches made 6 compiles}}
    tl.store(x, tl.load(x) * by)


@triton.jit
def fill(x, times):
    for i in tl.static_range(times):
        tl.store(x + i, 0.0)


@triton.jit
def unrolled(x, n: tl.constexpr):  # expected-warning[recompilation]
    fill(x, n)


@triton.jit
def rounded(x, n, B: tl.constexpr):
    tl.store(x + tl.arange(0, B), 0.0, mask=tl.arange(0, B) < n)


@triton.jit
def few(x, width: tl.constexpr):
    tl.store(x + width, 0.0)


@triton.autotune([triton.Config({"STEP": n}) for n in (3, 5, 6, 7, 9, 10)], key=[])
@triton.jit
def tuned(x, STEP: tl.constexpr):
    tl.store(x + STEP, 0.0)


for n in (3, 7, 12, 21, 50, 99):
    count[(1,)](x, n)
    scale[(1,)](x, 1 / n)
    unrolled[(1,)](x, n)
    rounded[(1,)](x, n, triton.next_power_of_2(n))
    few[(1,)](x, 768 if n < 20 else 3072)
    tuned[(1,)](x)
