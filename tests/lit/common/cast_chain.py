# RUN: tritonpipe check %s --target cuda:90 --target Ascend910B3 --until frontend --select cast-chain --verify-findings

import triton
import triton.language as tl


@triton.jit
def widened(value):
    return value.to(tl.float32)


@triton.jit
def to_half(value):
    return value.to(tl.float16)  # expected-warning[cast-chain] {{fp16 -> fp32 -> fp16}}


@triton.jit
def to_bfloat(value):
    return value.to(tl.bfloat16)


# tritonpipe: kernel {signature: {half: "*fp16", out: "*fp32"}}
@triton.jit
def float_round_trips(half, out):
    i = tl.arange(0, 64)
    x = tl.load(half + i)
    a = x.to(tl.float32).to(tl.float16)  # expected-warning[cast-chain] {{fp16 -> fp32 -> fp16}}
    wide = x.to(tl.float32)
    b = wide.to(tl.float16)  # expected-warning[cast-chain]
    c = widened(x).to(tl.float16)  # expected-warning[cast-chain]
    d = to_half(x.to(tl.float32))
    e = x.to(tl.float32)[:, None].to(tl.float16)  # expected-warning[cast-chain]
    f = x.to(tl.float32).to(tl.float16) * x  # expected-warning[cast-chain]
    tl.store(half + i, x.to(tl.float32).to(tl.float16))  # expected-warning[cast-chain]
    tl.store(out + i, a + b + c + d + tl.sum(e, 1) + f + wide)


# tritonpipe: kernel {signature: {small: "*i8", big: "*i64", out: "*fp32", n: i32}}
@triton.jit
def integer_chains(small, big, out, n):
    i = tl.arange(0, 64)
    byte, long = tl.load(small + i), tl.load(big + i)
    a = i.to(tl.int64).to(tl.int32)  # expected-warning[cast-chain] {{i32 -> i64 -> i32}}
    b = i.to(tl.int64).to(tl.float32)  # expected-warning[cast-chain] {{i32 -> i64 -> fp32}}
    c = byte.to(tl.int16).to(tl.int32)  # expected-warning[cast-chain] {{i8 -> i16 -> i32}}
    d = long.to(tl.int32).to(tl.int16)  # expected-warning[cast-chain] {{i64 -> i32 -> i16}}
    e = (i < n).to(tl.int32).to(tl.float32)  # expected-warning[cast-chain] {{i1 -> i32 -> fp32}}
    f = byte.to(tl.float32).to(tl.int32)  # expected-warning[cast-chain] {{i8 -> fp32 -> i32}}
    g = n.to(tl.float32).to(tl.bfloat16)  # expected-warning[cast-chain] {{i32 -> fp32 -> bf16}}
    h = i.to(tl.int64).to(tl.float32) * tl.load(out + i)  # expected-warning[cast-chain]
    j = byte.to(tl.float16).to(tl.float32)  # expected-warning[cast-chain] {{i8 -> fp16 -> fp32}}
    tl.store(out + i, a + b + c + d + e + f + g + h + j)


# tritonpipe: kernel {signature: {real: "*fp32", big: "*i64", small: "*i16", half: "*fp16"}}
@triton.jit
def the_type_in_between_does_something(real, big, small, half):
    i = tl.arange(0, 64)
    x, long, short = tl.load(real + i), tl.load(big + i), tl.load(small + i)
    rounded = x.to(tl.bfloat16).to(tl.float32)
    truncated = x.to(tl.int32).to(tl.float32)
    wrapped = long.to(tl.int32).to(tl.int64)
    narrowed = long.to(tl.int32).to(tl.float32)
    saturated = short.to(tl.float32).to(tl.int8)
    unsigned = short.to(tl.uint32).to(tl.int64)
    bits = short.to(tl.int32).to(tl.float32, bitcast=True).to(tl.float16)
    computed = (tl.load(half + i).to(tl.float32) * 2).to(tl.float16)
    tl.store(real + i, rounded + truncated + wrapped + narrowed + saturated + unsigned)
    tl.store(half + i, bits + computed)


# tritonpipe: kernel {signature: {half: "*fp16", brain: "*bf16", small: "*i8", ints: "*i32", n: i32}}
@triton.jit
def casts_that_triton_adds(half, brain, small, ints, n):
    i = tl.arange(0, 64)
    x, byte = tl.load(half + i), tl.load(small + i)
    tl.store(half + i, x.to(tl.float32))
    tl.store(ints + i, byte.to(tl.float16))
    tl.store(ints + i, i.to(tl.int64))
    tl.atomic_add(ints + i, i.to(tl.int64))
    checked_for_overflow = byte.to(tl.int32) * n
    promoted = i.to(tl.int64) * 1.5
    promoted_scalar = x.to(tl.float32) * n.to(tl.int64)
    chosen = tl.where(i < n, byte.to(tl.int32), promoted)
    by_way_of_fp32 = x.to(tl.int32) + tl.load(brain + i).to(tl.float16)
    by_way_of_fp32 += byte.to(tl.float16).to(tl.int32) + byte.to(tl.float16) * promoted
    in_the_library = tl.sum(byte.to(tl.int16)) + tl.max(byte.to(tl.int16))
    total = checked_for_overflow + promoted_scalar + chosen + by_way_of_fp32 + in_the_library
    for step in range(0, n.to(tl.int64), tl.load(small).to(tl.int16)):
        total += step
    tl.store(ints + i, total)


# tritonpipe: kernel {signature: {brain: "*bf16", real: "*fp32"}}
@triton.jit
def casts_that_are_needed_elsewhere(brain, real):
    i = tl.arange(0, 64)
    offsets = i.to(tl.int64)
    position = offsets.to(tl.float32)
    x = tl.load(brain + offsets).to(tl.float32)
    tl.store(brain + i, to_bfloat(x) + to_bfloat(tl.load(real + i) + position))
