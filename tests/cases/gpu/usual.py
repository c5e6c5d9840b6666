"""The usual kernels, written well. No GPU rule has anything to say about them."""

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", bias: "*fp32:16", c: "*fp16:16",
#   M: i32, N: "i32:16", K: "i32:16", unit: "i32:1"}}
@triton.jit
def matmul(a, b, bias, c, M, N, K, unit, B: tl.constexpr = 64):
    m = tl.program_id(0) // tl.cdiv(N, B) * B + tl.arange(0, B)
    n = tl.program_id(0) % tl.cdiv(N, B) * B + tl.arange(0, B)
    k = tl.arange(0, 32)
    left = a + m[:, None] % M * K + k[None, :] * unit
    right = b + k[:, None] * N + n[None, :] % N * unit
    total = tl.zeros((B, B), tl.float32)
    for start in range(0, K, 32):
        rows = tl.load(left, mask=k[None, :] < K - start, other=0.0)
        total = tl.dot(rows, tl.load(right, mask=k[:, None] < K - start, other=0.0), total)
        left += 32 * unit
        right += 32 * N
    total += tl.load(bias + n, mask=n < N)[None, :]
    tl.store(c + m[:, None] * N + n[None, :], total, mask=(m[:, None] < M) & (n[None, :] < N))


# tritonpipe: kernel {signature: {q: "*fp16:16", k: "*fp16:16", v: "*fp16:16", out: "*fp16:16",
#   sums: "*fp32:16", length: i32}}
@triton.jit
def attention(q, k, v, out, sums, length, HEADS: tl.constexpr = 2, D: tl.constexpr = 64):
    head, d = tl.program_id(1).to(tl.int64), tl.arange(0, D)
    m = tl.program_id(0) * 64 + tl.arange(0, 64)
    rows = (m[:, None] * HEADS + head) * D + d[None, :]
    queries = tl.load(q + rows, mask=m[:, None] < length, other=0.0)
    peak, total = tl.full((64,), -1e30, tl.float32), tl.zeros((64,), tl.float32)
    mixed = tl.zeros((64, D), tl.float32)
    for start in range(0, (tl.program_id(0) + 1) * 64, 32):
        n = start + tl.arange(0, 32)
        starts, inside = (n * HEADS + head) * D, n < length
        keys = tl.load(k + starts[None, :] + d[:, None], mask=inside[None, :], other=0.0)
        values = tl.load(v + starts[:, None] + d[None, :], mask=inside[:, None], other=0.0)
        scores = tl.where(m[:, None] >= n[None, :], tl.dot(queries, keys), -1e30)
        higher = tl.maximum(peak, tl.max(scores, 1))
        weights, decay = tl.exp(scores - higher[:, None]), tl.exp(peak - higher)
        peak, total = higher, total * decay + tl.sum(weights, 1)
        mixed = tl.dot(weights.to(tl.float16), values, mixed * decay[:, None])
    tl.store(sums + m * HEADS + head, peak + tl.log(total), mask=m < length)
    tl.store(out + rows, mixed / total[:, None], mask=m[:, None] < length)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", rows: i32, width: "i32:16"}}
@triton.jit
def softmax(x, out, rows, width):
    r = tl.arange(0, 1024)
    for row in tl.range(tl.program_id(0), rows, tl.num_programs(0), num_stages=2):
        a = tl.load(x + row * width + r, mask=r < width, other=-float("inf"))
        powers = tl.exp(a - tl.max(a))
        tl.store(out + row * width + r, powers / tl.sum(powers), mask=r < width)


# tritonpipe: kernel {signature: {x: "*bf16:16", gain: "*bf16:16", out: "*bf16:16",
#   means: "*fp32:16", width: "i32:16"}}
@triton.jit
def layer_norm(x, gain, out, means, width):
    r = tl.arange(0, 2048)
    row = tl.load(x + tl.program_id(0) * width + r, mask=r < width, other=0.0).to(tl.float32)
    mean = tl.sum(row) / width
    centred = tl.where(r < width, row - mean, 0.0)
    scale = tl.rsqrt(tl.sum(centred * centred) / width + 1e-5) * tl.load(gain + r, mask=r < width)
    tl.store(means + tl.program_id(0), mean)
    tl.store(out + tl.program_id(0) * width + r, centred * scale, mask=r < width)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", M: "i32:16", N: "i32:16"}}
@triton.jit
def transpose(x, out, M, N):
    m = tl.program_id(0) * 64 + tl.arange(0, 64)
    n = tl.program_id(1) * 64 + tl.arange(0, 64)
    inside = (m[:, None] < M) & (n[None, :] < N)
    tile = tl.load(x + m[:, None] * N + n[None, :], mask=inside)
    tl.store(out + n[:, None] * M + m[None, :], tl.trans(tile), mask=tl.trans(inside))


# tritonpipe: kernel {signature: {keys: "*fp16:16", pages: "*i32:16", out: "*fp16:16", length: i32}}
@triton.jit
def paged_keys(keys, pages, out, length):
    d = tl.arange(0, 64)[None, :]
    for start in range(0, length, 64):
        n = start + tl.arange(0, 64)[:, None]
        slot = tl.load(pages + n // 16, mask=n < length) * 16 + n % 16
        tl.store(out + n * 64 + d, tl.load(keys + slot * 64 + d, mask=n < length), mask=n < length)
