"""Kernels that use what triton-ascend adds to the language."""

import triton
import triton.language as tl
from triton.language.extra.ascend import libdevice


@triton.jit
def tile(base, ROWS: tl.constexpr, COLUMNS: tl.constexpr):
    return base + tl.arange(0, ROWS)[:, None] * COLUMNS + tl.arange(0, COLUMNS)[None, :]


@triton.jit
def extensions(x, out):
    program = tl.program_id(0)
    a, out = tl.load(tile(x + program * 15, 3, 5)), tile(out + program * 75, 3, 5)
    tl.compile_hint(a, "hint")
    part = tl.extract_slice(a, (1, program), (2, 2), (1, 2))
    tl.store(out, tl.insert_slice(a, part * 2, (program, 3), (2, 2), (1, 1)))
    tl.store(out + 15, tl.sort(a, 1, True) + tl.get_element(a, (program, 2)))
    tl.store(out + 30, tl.flip(a, 1))
    tl.store(out + 45, a % 0.75)
    tl.store(out + 60, tl.argmax(a, 1)[:, None])


@triton.jit
def functions(x, out):
    at = tl.arange(0, 16)
    a = tl.load(x + at)
    tl.store(out + at, libdevice.tanh(a))
    tl.store(out + at + 16, libdevice.pow(tl.abs(a), a))
    tl.store(out + at + 32, libdevice.relu(a) + libdevice.reciprocal(a))
    tl.store(out + at + 48, libdevice.isnan(libdevice.log1p(a)))
    tl.store(out + at + 64, libdevice.ldexp(libdevice.atan(a), libdevice.ilogb(a)))


@triton.jit
def select_rows(x, chosen, out):
    rows = tl.load(chosen + tl.arange(0, 3))
    tl.store(tile(out, 3, 4), libdevice.index_select_simd(x, 0, rows, (6, 8), (-1, 2), (-1, 4)))


@triton.jit
def dot(x, y, out, PRECISION: tl.constexpr):
    a, b = tl.load(tile(x, 16, 16)), tl.load(tile(y, 16, 16))
    tl.store(tile(out, 16, 16), tl.dot(a, b, input_precision=PRECISION))


@triton.jit
def dot_scaled(x, scales, y, out):
    a, b = tl.load(tile(x, 16, 32)), tl.load(tile(y, 32, 16))
    product = tl.dot_scaled(a, tl.load(tile(scales, 16, 1)), "fp16", b, None, "fp16")
    tl.store(tile(out, 16, 16), product)


@triton.jit
def narrow(x, out, MODE: tl.constexpr):
    at = tl.arange(0, 4)
    tl.store(out + at, tl.cast(tl.load(x + at), out.dtype.element_ty, overflow_mode=MODE))
