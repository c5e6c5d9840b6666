# RUN: tritonpipe check %s -t cuda:90 --until write-race --select write-race --verify-findings

import torch
import triton
import triton.language as tl


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


x, out, lock = empty(64, 256), empty(64, 256), torch.zeros(1, dtype=torch.int32, device="cuda")


@triton.jit
def accumulates(x, total, B: tl.constexpr):
    v = tl.sum(tl.load(x + tl.program_id(0) * B + tl.arange(0, B)))
    tl.store(total, tl.load(total) + v)  # expected-error[write-race]


@triton.jit
def counts(total):
    tl.store(total, tl.load(total) + 1)  # expected-error[write-race] {{update}}


@triton.jit
def keeps_the_largest(x, peak, B: tl.constexpr):
    c = tl.arange(0, B)
    v = tl.load(x + tl.program_id(0) * B + c)
    tl.store(peak + c, tl.maximum(tl.load(peak + c), v))  # expected-error[write-race]


@triton.jit
def with_an_atomic(x, total, B: tl.constexpr):
    tl.atomic_add(total, tl.sum(tl.load(x + tl.program_id(0) * B + tl.arange(0, B))))


@triton.jit
def with_a_lock(x, total, lock, B: tl.constexpr):
    v = tl.sum(tl.load(x + tl.program_id(0) * B + tl.arange(0, B)))
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(total, tl.load(total) + v)
    tl.atomic_xchg(lock, 0)


@triton.jit
def zeroes_first(x, total, B: tl.constexpr):
    if tl.program_id(0) == 0:
        tl.store(total, 0.0)  # expected-error[write-race]
    tl.atomic_add(total, tl.sum(tl.load(x + tl.program_id(0) * B + tl.arange(0, B))))


for kernel in (accumulates, keeps_the_largest, with_an_atomic, zeroes_first):
    kernel[(64,)](x, out, 256)
counts[(10**6,)](lock)
with_a_lock[(64,)](x, out, lock, 256)


@triton.jit
def split(x, sums, firsts, flag, B: tl.constexpr):
    row, part = tl.program_id(0), tl.program_id(1)
    v = tl.sum(tl.load(x + row * 256 + part * B + tl.arange(0, B)))
    tl.store(sums + row, v)  # expected-error[write-race]
    tl.store(firsts + row, tl.load(x + row * 256))
    tl.store(flag, 1)
    tl.store(firsts + 64 + row, v, mask=part == 0)


split[(64, 4)](x, empty(64), out, lock, 64)


@triton.jit
def tiles(x, y, width, B: tl.constexpr, IS_MASKED: tl.constexpr):
    row, c = tl.program_id(0) // 4, tl.program_id(0) % 4 * B + tl.arange(0, B)
    v = tl.load(x + row * 256 + c)
    if IS_MASKED:
        tl.store(y + row * width + c, v, mask=c < width)
    else:
        tl.store(y + row * width + c, v)  # expected-error[write-race]


for is_masked in (True, False):
    tiles[(256,)](x, out, 200, 64, is_masked)


@triton.jit
def persistent(y, rows, B: tl.constexpr):
    for row in range(tl.program_id(0), rows, tl.num_programs(0)):
        at = y + row * 2 * B + tl.arange(0, B)
        tl.store(at, tl.load(at) + 1)
        tl.store(at + B, tl.load(at + B) + 1)


persistent[(132,)](empty(10**6, 256), 10**6, 128)


@triton.jit
def scatters(x, y, index):
    at = tl.load(index + tl.program_id(0))
    tl.store(y + at, tl.load(x + tl.program_id(0)))  # expected-note[not-checked]


scatters[(64,)](x, out, empty(64, dtype=torch.int64))
