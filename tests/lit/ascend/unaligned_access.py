# RUN: tritonpipe check %s --target Ascend910B3 --select unaligned-access --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp16", rows: i32, pitch: i32},
#   constexprs: {M: 16, N: 4}}
@triton.jit
def masked_narrow_rows(x, out, rows, pitch, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    # expected-warning@+1[unaligned-access] {{this load takes 4x its size in UB (512 B for 128 B)}}
    a = tl.load(x + m * pitch + n, mask=m < rows, other=0.0)
    # expected-warning@+1[unaligned-access] {{this store takes 4x}}
    tl.store(out + m * N + n, a + a, mask=m < rows)


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp16", rows: i32, pitch: i32},
#   constexprs: {M: 16, N: 16}}
@triton.jit
def ok_widened_rows(x, out, rows, pitch, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * pitch + n, mask=(m < rows) & (n < 4), other=0.0)
    tl.store(out + m * 101 + n, a + a, mask=m < rows)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", steps: i32}, constexprs: {M: 16, N: 4}}
@triton.jit
def layout_carried_by_a_loop(x, out, steps, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    c = tl.zeros((M, N), tl.float32)
    for step in range(steps):
        # expected-warning@+1[unaligned-access] {{takes 2x}}
        c += tl.load(x + step * N + m * 100 + n)
    # expected-warning@+1[unaligned-access] {{takes 2x}}
    tl.store(out + m * N + n, c)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*fp32", out: "*fp32"}, constexprs: {M: 64, N: 4}}
@triton.jit
def broadcast_over_narrow_rows(x, y, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    # expected-warning@+1[unaligned-access] {{takes 2x}}
    a = tl.load(x + m * N + n)
    c = a + tl.load(y + n)
    # expected-warning@+1[unaligned-access] {{takes 2x}}
    tl.store(out + m * N + n, c)


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp16"}, constexprs: {M: 8, N: 8}}
@triton.jit
def small_transpose(x, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    # expected-warning@+1[unaligned-access] {{takes 4x}}
    a = tl.load(x + m * N + n)
    # expected-warning@+1[unaligned-access] {{takes 4x}}
    tl.store(out + m * N + n, tl.trans(a))


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32"}, constexprs: {B: 256}}
@triton.jit
def strided_atomic(x, out, B: tl.constexpr):
    r = tl.arange(0, B)
    # expected-warning@+1[unaligned-access] {{this load takes 8x its size in UB (8 KiB for 1 KiB)}}
    a = tl.load(x + r)
    # expected-warning@+1[unaligned-access] {{this atomic takes 8x}}
    tl.atomic_add(out + r * 3, a)


# tritonpipe: kernel {signature: {x: "*fp32", y: "*i32", out: "*fp32", step: i32},
#   constexprs: {M: 8, N: 64}}
@triton.jit
def strided_row_gather(x, y, out, step, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    # expected-warning@+1[unaligned-access] {{takes 8x}}
    c = tl.load(x + tl.load(y + m) * 1000 + n * step)
    # expected-warning@+1[unaligned-access] {{takes 8x}}
    tl.store(out + m * N + n, c)


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp32"}, constexprs: {M: 32, N: 4}}
@triton.jit
def narrow_result_of_a_dot(x, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * M + tl.arange(0, M)[None, :])
    c = tl.exp(tl.dot(a, tl.load(x + m * 100 + n)))
    # expected-warning@+1[unaligned-access] {{this store takes 2x}}
    tl.store(out + m * 100 + n, c)


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp16"}, constexprs: {B: 16}}
@triton.jit
def rows_halved_between_vector_cores(x, out, B: tl.constexpr):
    m, n = tl.arange(0, B)[:, None], tl.arange(0, B)[None, :]
    a = tl.load(x + m * B + n)
    c = tl.dot(a, a)
    # expected-warning@+1[unaligned-access] {{this store takes 2x its size in UB (512 B for 256 B)}}
    tl.store(out + m * 128 + n, c - tl.sum(c, 0)[None, :])


# The dot's result reaches UB through the compiler's workspace, which is no load of the user's.
# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp32"}, constexprs: {B: 128}}
@triton.jit
def overflow_after_a_dot(x, out, B: tl.constexpr):
    m, n = tl.arange(0, B)[:, None], tl.arange(0, B)[None, :]
    a = tl.load(x + m * B + n)
    c = tl.dot(a, a)
    # expected-warning@+1[unaligned-access] {{this store takes 8x}}
    tl.store(out + m * 1000 + n * 4, tl.exp(c))


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32"}, constexprs: {M: 8, N: 4}}
@triton.jit
def ok_three_axes_with_dense_planes(x, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    plane = tl.arange(0, 4)[:, None, None]
    inside = (m * N + n)[None, :, :]
    tl.store(out + plane * M * N + inside, tl.load(x + plane * 1000 + inside) + 1.0)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32"}, constexprs: {M: 16, N: 64}}
@triton.jit
def ok_slice(x, out, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * N + n)
    half = tl.extract_slice(a, (0, 0), (M, 32), (1, 1))
    tl.store(out + m * 32 + tl.arange(0, 32)[None, :], half)
    tl.store(x + m * N + n, tl.insert_slice(a, half, (0, 32), (M, 32), (1, 1)))


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp16", means: "*fp32", columns: i32},
#   constexprs: {M: 4, N: 256}}
@triton.jit
def ok_layer_norm(x, out, means, columns, M: tl.constexpr, N: tl.constexpr):
    m, n = tl.arange(0, M)[:, None], tl.arange(0, N)[None, :]
    a = tl.load(x + m * columns + n, mask=n < columns, other=0.0).to(tl.float32)
    mean = tl.sum(a, 1)[:, None] / columns
    centred = tl.where(n < columns, a - mean, 0.0)
    variance = tl.sum(centred * centred, 1)[:, None] / columns
    tl.store(means + m, mean)
    tl.store(out + m * columns + n, centred / tl.sqrt(variance + 1e-5), mask=n < columns)


# tritonpipe: kernel {signature: {x: "*fp16", y: "*fp16", out: "*fp32"}, constexprs: {B: 128}}
@triton.jit
def ok_exchange_with_the_cube_when_ub_overflows(x, y, out, B: tl.constexpr):
    r = tl.arange(0, B)[:, None] * B + tl.arange(0, B)[None, :]
    c = tl.dot(tl.load(x + r), tl.load(y + r))
    # expected-warning@+1[unaligned-access] {{this store takes 8x}}
    tl.store(out + r * 3, tl.exp(c))
