# RUN: tritonpipe check %s -t cuda:90 --until autotune-side-effect --select autotune-side-effect --verify-findings

import torch
import triton
import triton.language as tl


def empty(*shape, dtype=torch.float32):
    return torch.empty(*shape, dtype=dtype, device="cuda")


x, y = empty(4096), empty(4096)


def tuned(blocks=(256, 1024), **settings):
    return triton.autotune([triton.Config({"B": b}) for b in blocks], key=[], **settings)


def grid(meta):
    return (4096 // meta["B"],)


@tuned(reset_to_zero=["x"])
@triton.jit
def adds(x, y, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.atomic_add(x + i, 1.0)
    tl.atomic_add(y + i, 1.0)  # expected-error[autotune-side-effect] {{changes y}}


@tuned()
@triton.jit
def aliased(x, y, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    # expected-warning@+1[autotune-side-effect]
    tl.store(y + i, tl.load(x + i) * 2)


@triton.jit
def doubles(x, y, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(y + i, tl.load(x + i) * 2)


@tuned()
@triton.jit
def repeatable(x, y, B: tl.constexpr):
    i = tl.program_id(0) * B + tl.arange(0, B)
    v = tl.maximum(tl.load(x + i), 0.5)
    tl.store(x + i, v)
    tl.store(y + i, v)
    tl.debug_barrier()
    tl.store(y + i, tl.load(y + (i ^ 1)) + v)


@tuned()
@triton.jit
def largest(x, y, B: tl.constexpr):
    tl.atomic_max(y, tl.max(tl.load(x + tl.program_id(0) * B + tl.arange(0, B))))


@tuned(pre_hook=lambda arguments, reset_only=False: arguments["y"].zero_())
@triton.jit
def hooked(x, y, B: tl.constexpr):
    tl.atomic_add(y, tl.load(x))  # expected-note[not-checked] {{hook}}


for kernel in (adds, repeatable, largest, hooked, tuned()(doubles)):
    kernel[grid](x, y)
aliased[grid](x, x)
tuned((128, 512), restore_value=["x"])(doubles)[grid](x, x)
tuned((64,))(doubles)[grid](x, x)
