"""For each GPU rule, a kernel that it flags and the form that it advises.

`gpu_timings.py` launches them with the signatures that are declared here. To confirm the labels:

    tritonpipe check benchmarks/gpu_kernels.py --target cuda:90 --verify-findings
"""

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", n: i32}}
@triton.jit
def double_masked(x, out, n, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + tl.arange(0, B)
    a = tl.load(x + r, mask=r < n)  # expected-warning[unaligned-access] {{`n`}}
    tl.store(out + r, a * 2, mask=r < n)  # expected-warning[unaligned-access] {{`n`}}


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", n: i32}}
@triton.jit
def double_edge_masked(x, out, n, B: tl.constexpr = 1024):
    start = tl.program_id(0) * B
    r = start + tl.arange(0, B)
    if start + B <= n:
        tl.store(out + r, tl.load(x + r) * 2)
    else:
        tl.store(out + r, tl.load(x + r, mask=r < n) * 2, mask=r < n)


@triton.jit
def multiply_tile(a, b, c, pitch, N):
    m = tl.program_id(0) * 128 + tl.arange(0, 128)[:, None]
    n = tl.program_id(1) * 256 + tl.arange(0, 256)[None, :]
    total = tl.zeros((128, 256), tl.float32)
    for start in range(0, N, 64):
        k = start + tl.arange(0, 64)
        # expected-warning@+1[unaligned-access] {{`pitch`}}
        left = tl.load(a + m * pitch + k[None, :])
        total = tl.dot(left, tl.load(b + k[:, None] * N + n), total)
    tl.store(c + m * N + n, total.to(tl.float16))


# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp16:16", pitch: i32,
#   N: "i32:16"}, options: {num_warps: 8, num_stages: 4}}
@triton.jit
def matmul_odd_pitch(a, b, c, pitch, N):
    multiply_tile(a, b, c, pitch, N)


# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp16:16", pitch: "i32:16",
#   N: "i32:16"}, options: {num_warps: 8, num_stages: 6}}
@triton.jit
def matmul_deep(a, b, c, pitch, N):  # expected-error[shared-memory-overflow] {{294912 bytes}}
    multiply_tile(a, b, c, pitch, N)


# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp16:16", pitch: "i32:16",
#   N: "i32:16"}, options: {num_warps: 8, num_stages: 4}}
@triton.jit
def matmul(a, b, c, pitch, N):
    multiply_tile(a, b, c, pitch, N)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", width: "i32:16"}}
@triton.jit
def sum_column(x, out, width):
    rows = tl.arange(0, 256)
    # expected-warning@+1[discrete-access] {{`width` elements apart}}
    column = tl.load(x + rows * width + tl.program_id(0))
    tl.store(out + tl.program_id(0), tl.sum(column))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", width: "i32:16"}}
@triton.jit
def sum_columns(x, out, width):
    rows, columns = tl.arange(0, 256), tl.program_id(0) * 32 + tl.arange(0, 32)
    tile = tl.load(x + rows[:, None] * width + columns[None, :])
    tl.store(out + columns, tl.sum(tile, axis=0))


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16"}}
@triton.jit
def rotate_strided(x, out, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + 2 * tl.arange(0, B // 2)
    even = tl.load(x + r)  # expected-warning[discrete-access] {{2 elements apart}}
    odd = tl.load(x + r + 1)  # expected-warning[discrete-access] {{2 elements apart}}
    tl.store(out + r, even - odd)  # expected-warning[discrete-access] {{2 elements apart}}
    tl.store(out + r + 1, even + odd)  # expected-warning[discrete-access] {{2 elements apart}}


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16"}}
@triton.jit
def rotate_split(x, out, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + tl.arange(0, B)
    even, odd = tl.split(tl.reshape(tl.load(x + r), (B // 2, 2)))
    tl.store(out + r, tl.reshape(tl.join(even - odd, even + odd), (B,)))


# No rule flags this: it is coalesced, and the vector form below is the slower one.
# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", n: "i32:16"}}
@triton.jit
def reverse_by_index(x, out, n, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + r, tl.load(x + n - 1 - r))


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", n: "i32:16"}}
@triton.jit
def reverse_by_flip(x, out, n, B: tl.constexpr = 1024):
    start, r = tl.program_id(0) * B, tl.arange(0, B)
    tl.store(out + start + r, tl.flip(tl.load(x + n - B - start + r), 0))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: "i32:16"}}
@triton.jit
def sum_row_by_element(x, out, n):
    row, total = x + tl.program_id(0) * n, 0.0
    for i in range(n):  # expected-warning[scalarized-loop] {{one element at a time}}
        total += tl.load(row + i)
    tl.store(out + tl.program_id(0), total)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: "i32:16"}}
@triton.jit
def sum_row_by_block(x, out, n, B: tl.constexpr = 1024):
    row, totals = x + tl.program_id(0) * n, tl.zeros((B,), tl.float32)
    for start in range(0, n, B):
        i = start + tl.arange(0, B)
        totals += tl.load(row + i, mask=i < n, other=0.0)
    tl.store(out + tl.program_id(0), tl.sum(totals))


@triton.jit
def softmax_row(x, out):
    r = tl.program_id(0) * 32768 + tl.arange(0, 32768)
    row = tl.load(x + r)
    powers = tl.exp(row - tl.max(row))
    tl.store(out + r, powers / tl.sum(powers))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}, options: {num_warps: 4}}
@triton.jit
def softmax_few_warps(x, out):  # expected-warning[register-spill] {{spills}}
    softmax_row(x, out)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}, options: {num_warps: 16}}
@triton.jit
def softmax_many_warps(x, out):
    softmax_row(x, out)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", scale: fp64}}
@triton.jit
def sigmoid_fp64(x, out, scale: tl.float64, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + tl.arange(0, B)
    a = tl.load(x + r).to(tl.float32)
    tl.store(out + r, 1 / (1 + tl.exp(-a * scale)))  # expected-warning[unintended-fp64] {{fp64}}


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", scale: fp64}}
@triton.jit
def sigmoid_fp32(x, out, scale: tl.float64, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + tl.arange(0, B)
    a = tl.load(x + r).to(tl.float32)
    tl.store(out + r, 1 / (1 + tl.exp(-a * scale.to(tl.float32))))


# tritonpipe: kernel {signature: {x: "*fp16:16", bias: "*fp16:16", out: "*fp16:16", area: i32,
#   channels: i32}}
@triton.jit
def add_bias_i64(x, bias, out, area, channels, B: tl.constexpr = 1024):
    r = tl.program_id(0).to(tl.int64) * B + tl.arange(0, B)
    channel = r // area % channels  # expected-warning[wide-index-division] {{64}}
    tl.store(out + r, tl.load(x + r) + tl.load(bias + channel))


# tritonpipe: kernel {signature: {x: "*fp16:16", bias: "*fp16:16", out: "*fp16:16", area: i32,
#   channels: i32}}
@triton.jit
def add_bias_i32(x, bias, out, area, channels, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + tl.arange(0, B)
    channel = r // area % channels
    tl.store(out + r, tl.load(x + r) + tl.load(bias + channel))


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", n: "i32:16"}}
@triton.jit
def load_twice(x, out, n, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + r, tl.load(x + r) * 2)
    tl.store(out + n + r, tl.load(x + r) + 1)  # expected-warning[repeated-load] {{load}}


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", n: "i32:16"}}
@triton.jit
def load_once(x, out, n, B: tl.constexpr = 1024):
    r = tl.program_id(0) * B + tl.arange(0, B)
    a = tl.load(x + r)
    tl.store(out + r, a * 2)
    tl.store(out + n + r, a + 1)
