# RUN: tritonpipe check %s -t Ascend910B3 --until unmasked-load --select unmasked-load --verify-findings

import torch
import torch_npu  # noqa: F401
import triton
import triton.language as tl


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="npu")


x, y, index = empty(1000), empty(1024), empty(1024, dtype=torch.int32)


@triton.jit
def spellings(x, y, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    v = tl.load(x + i - 1, (i > 0) & (i < n), 0)  # expected-error[unmasked-load]
    v += tl.load(x + i - 1, (i >= 1) & (i < n), 1)
    v += tl.load(x + i, i <= n - 1)
    v += tl.load(x + i, i < n, 2)
    # The mask is dropped, but the whole block is inside the tensor.
    v += tl.load(y + i, i > 5, 3)
    tl.store(y + i, v)


@triton.jit
def on_data(x, y, keep, n, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    wanted = tl.load(keep + i) != 0
    v = tl.load(x + i, (i < n) & wanted, 0)  # expected-error[unmasked-load]
    v += tl.where(wanted, tl.load(x + i, i < n, 1), 0)
    tl.store(y + i, v)


@triton.jit
def gathers(x, y, index, B: tl.constexpr):
    i = tl.arange(0, B)
    at = tl.load(index + i)
    v = tl.load(x + at, at >= 0, 0)  # expected-note[not-checked]
    tl.store(y + i, v)


spellings[(4,)](x, y, 1000, 256)
on_data[(4,)](x, y, index, 1000, 256)
gathers[(1,)](x, y, index, 64)
