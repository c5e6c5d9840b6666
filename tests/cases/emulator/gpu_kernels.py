"""Kernels whose results were recorded on a GPU. `gpu_launches.py` gives their inputs."""

import triton
import triton.language as tl
from triton.language.extra.cuda import libdevice


@triton.jit
def convert(x, out, ROUNDING: tl.constexpr):
    at = tl.program_id(0) * 256 + tl.arange(0, 256)
    tl.store(out + at, tl.load(x + at).to(out.dtype.element_ty, fp_downcast_rounding=ROUNDING))


@triton.jit
def float_arithmetic(x, y, out):
    at = tl.arange(0, 256)
    a, b, out = tl.load(x + at), tl.load(y + at), out + at
    tl.store(out, a + b)
    tl.store(out + 256, a - b)
    tl.store(out + 256 * 2, a * b)
    tl.store(out + 256 * 3, tl.maximum(a, b))
    tl.store(out + 256 * 4, tl.minimum(a, b, propagate_nan=tl.PropagateNan.ALL))
    tl.store(out + 256 * 5, tl.where(a < b, 0 - a, tl.abs(b)))
    tl.store(out + 256 * 6, (a != b) + 2 * (a >= b) + 4 * (a == b))
    tl.store(out + 256 * 7, tl.clamp(a, -1.0, 2.0))
    tl.store(out + 256 * 8, tl.div_rn(a.to(tl.float32), b.to(tl.float32)))
    tl.store(out + 256 * 9, tl.sqrt_rn(a.to(tl.float32)))


@triton.jit
def approximations(x, y, out):
    at = tl.arange(0, 256)
    a, b, out = tl.load(x + at), tl.load(y + at), out + at
    tl.store(out, tl.exp(a))
    tl.store(out + 256, tl.log(a))
    tl.store(out + 256 * 2, tl.sin(a))
    tl.store(out + 256 * 3, tl.erf(a))
    tl.store(out + 256 * 4, tl.rsqrt(a))
    tl.store(out + 256 * 5, a / b)
    tl.store(out + 256 * 6, a % b)
    tl.store(out + 256 * 7, tl.fma(a, b, a))
    tl.store(out + 256 * 8, tl.sigmoid(a))
    tl.store(out + 256 * 9, tl.exp2(a) + tl.floor(b) + tl.ceil(a))


@triton.jit
def integer_arithmetic(x, y, out):
    at = tl.arange(0, 256)
    a, b, out = tl.load(x + at), tl.load(y + at), out + at
    divisor = tl.where((b == 0) | (~b == 0), 3, b).to(a.dtype)
    tl.store(out, a + b)
    tl.store(out + 256, a * b - a)
    tl.store(out + 256 * 2, a // divisor)
    tl.store(out + 256 * 3, a % divisor)
    tl.store(out + 256 * 4, a << (b & 7))
    tl.store(out + 256 * 5, a >> (b & 7))
    tl.store(out + 256 * 6, tl.maximum(a, b) ^ tl.minimum(a, b) * 3)
    tl.store(out + 256 * 7, (a < b) + 2 * (a >= b).to(tl.int8) + ((a > 0) + (b > 0)) * 4)
    tl.store(out + 256 * 8, tl.abs(a))
    if a.dtype.primitive_bitwidth >= 32:
        tl.store(out + 256 * 9, tl.umulhi(a, b))


@triton.jit
def tile(base, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return base + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def dot(x, y, out, M: tl.constexpr, PRECISION: tl.constexpr):
    a, b = tl.load(tile(x, M, 64)), tl.load(tile(y, 64, 16))
    product = tl.dot(a, b, input_precision=PRECISION, out_dtype=out.dtype.element_ty)
    tl.store(tile(out, M, 16), product)


@triton.jit
def dot_scaled(x, scales, y, out, FORMAT: tl.constexpr, WIDTH: tl.constexpr):
    a, b = tl.load(tile(x, 32, WIDTH)), tl.load(tile(y, 64, 32))
    product = tl.dot_scaled(a, tl.load(tile(scales, 32, 2)), FORMAT, b, None, "bf16")
    tl.store(tile(out, 32, 32), product)


@triton.jit
def random(integers, uniform, normal, seed):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(integers + at, tl.randint(seed, at))
    tl.store(uniform + at, tl.rand(seed, at))
    tl.store(normal + at, tl.randn(seed, at))


@triton.jit
def compose(scale, shift, next_scale, next_shift):
    return scale * next_scale, shift * next_scale + next_shift


@triton.jit
def rearrange(x, out):
    a, out = tl.load(tile(x, 8, 32)), tile(out, 8, 32)
    tl.store(out, tl.sort(a, descending=True))
    tl.store(out + 256, tl.flip(a, 1) + tl.cumsum(a, 0))
    tl.store(out + 256 * 2, tl.associative_scan((a, a + 1), 1, compose)[1])
    tl.store(out + 256 * 3, tl.associative_scan((a, a + 1), 1, compose, reverse=True)[1])
    tl.store(out + 256 * 4, tl.argmax(a & 3, 1)[:, None] * 100 + tl.argmin(a & 3, 0)[None, :])
    tl.store(out + 256 * 5, tl.gather(a, a & 7, 0))
    tl.store(out + 256 * 6, tl.histogram(tl.ravel(a) & 31, 32)[None, :] + tl.xor_sum(a, 1)[:, None])
    even, odd = tl.split(tl.reshape(tl.trans(a), (8, 16, 2)))
    tl.store(out + 256 * 7, tl.interleave(odd, even))


@triton.jit
def atomics(x, out):
    at = tl.program_id(0) * 64 + tl.arange(0, 64)
    values, out = tl.load(x + at), out + at % 8
    tl.atomic_add(out, values, mask=at % 3 != 0)
    tl.atomic_max(out + 8, values)
    tl.atomic_min(out + 16, values)


@triton.jit
def locked_sum(x, lock, out):
    at = tl.arange(0, 64)
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass
    tl.store(out + at, tl.load(out + at) + tl.load(x + tl.program_id(0) * 64 + at))
    tl.debug_barrier()
    tl.atomic_xchg(lock, 0)


@triton.jit
def descriptors(x, out):
    source = tl.make_tensor_descriptor(x, [20, 24], [24, 1], [16, 16])
    target = tl.make_tensor_descriptor(out, [24, 28], [32, 1], [16, 16])
    corner = [tl.program_id(0) * 16, tl.program_id(1) * 16]
    target.store(corner, source.load(corner) + 1)


@triton.jit
def apply(x, y, z, w, out, NAME: tl.constexpr, ARITY: tl.constexpr):
    at = tl.arange(0, 64)
    function: tl.constexpr = getattr(libdevice, NAME)
    if ARITY == 1:
        result = function(tl.load(x + at))
    elif ARITY == 2:
        result = function(tl.load(x + at), tl.load(y + at))
    elif ARITY == 3:
        result = function(tl.load(x + at), tl.load(y + at), tl.load(z + at))
    else:
        result = function(tl.load(x + at), tl.load(y + at), tl.load(z + at), tl.load(w + at))
    tl.store(out + at, result)
