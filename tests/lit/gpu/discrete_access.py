# RUN: tritonpipe check %s -t cuda:80 --until ttgir --select unaligned-access,discrete-access \
# RUN:   --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def strided(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[discrete-access] {{32 elements apart}}
    a = tl.load(x + r * 32)
    # expected-warning@+1[discrete-access] {{2 elements apart}}
    tl.store(out + (r << 1), a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", stride: i32, n: i32}}
@triton.jit
def run_time_stride(x, out, stride, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[discrete-access] {{`stride` elements apart}}
    a = tl.load(x + r * stride, mask=r < n)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", stride: "i32:1"}}
@triton.jit
def ok_unit_stride(x, out, stride):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + r * stride))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", width: "i32:16"}}
@triton.jit
def column(x, out, width):
    r = tl.arange(0, 256)
    # expected-warning@+1[discrete-access] {{`width` elements apart}}
    a = tl.load(x + r.to(tl.int64) * width + tl.program_id(0))
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", stride_m: "i32:16", stride_n: i32}}
@triton.jit
def two_strides(x, out, stride_m, stride_n):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    # expected-warning@+1[discrete-access] {{`stride_n` elements apart}}
    a = tl.load(x + m * stride_m + n * stride_n)
    tl.store(out + m * 64 + n, a)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", stride: "i32:16"}}
@triton.jit
def ok_column_major(x, out, stride):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    tl.store(out + m * 64 + n, tl.load(x + m + n * stride))


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", rows: i32, stride: "i32:16"}}
@triton.jit
def hidden_contiguous_axis(x, out, rows, stride):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    # expected-warning@+1[discrete-access] {{`stride` elements apart}}
    a = tl.load(x + m % rows + n * stride)
    tl.store(out + m * 64 + n, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def flat_transpose(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[discrete-access] {{512 elements apart}}
    a = tl.load(x + r % 64 * 512 + r // 64)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def even_and_odd(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[discrete-access] {{2 elements apart}}
    even = tl.load(x + 2 * r)
    # expected-warning@+1[discrete-access] {{2 elements apart}}
    odd = tl.load(x + 2 * r + 1)
    tl.store(out + r, even * odd)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_split_pairs(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    even, odd = tl.split(tl.load(x + 2 * r[:, None] + tl.arange(0, 2)[None, :]))
    tl.store(out + r, even * odd)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def short_rows(x, out):
    m, n = tl.arange(0, 512)[:, None], tl.arange(0, 2)[None, :]
    # expected-warning@+1[discrete-access] {{rows of 2 elements start 1024 elements apart}}
    a = tl.load(x + m * 1024 + n)
    tl.store(out + m * 2 + n, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def diagonal(x, out):
    r = tl.arange(0, 256)
    # expected-warning@+1[discrete-access] {{257 elements apart}}
    a = tl.load(x + r * 256 + r)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", index: "*i64:16", out: "*fp32:16"}}
@triton.jit
def gather(x, index, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[discrete-access] {{gather}}
    a = tl.load(x + tl.load(index + r))
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", index: "*i32:16", out: "*fp32:16", size: i32}}
@triton.jit
def scatter(x, index, out, size):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    i = tl.minimum(tl.load(index + r), size - 1)
    # expected-warning@+1[discrete-access] {{scatter}}
    tl.store(out + i, tl.load(x + r))


# tritonpipe: kernel {signature: {x: "*fp32:16", counts: "*i32:16"}}
@triton.jit
def histogram(x, counts):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    bucket = (tl.load(x + r) * 100).to(tl.int32)
    # expected-warning@+1[discrete-access] {{scatter}}
    tl.atomic_add(counts + bucket, 1)


# tritonpipe: kernel {signature: {links: "*i32:16", out: "*i32:16", hops: i32}}
@triton.jit
def chased(links, out, hops):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    at = r
    for _ in range(hops):
        # expected-warning@+1[discrete-access] {{gather}}
        at = tl.load(links + at)
    tl.store(out + r, at)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def triangular_numbers(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[discrete-access] {{not evenly spaced}}
    a = tl.load(x + r * (r + 1) // 2)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", n: "i32:16"}}
@triton.jit
def ok_reversed(x, out, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + n - 1 - r))


# tritonpipe: kernel {signature: {x: "*fp32:16", y: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def index_from_a_reduction(x, y, out):
    m, n = tl.arange(0, 128), tl.arange(0, 32)
    best = tl.argmax(tl.load(x + m[:, None] * 32 + n[None, :]), 1)
    # expected-warning@+1[discrete-access] {{gather}}
    a = tl.load(y + m * 32 + best)
    tl.store(out + m, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", seed: i32}}
@triton.jit
def random_sample(x, out, seed):
    r = tl.arange(0, 128)
    # expected-warning@+1[discrete-access] {{gather}}
    a = tl.load(x + (tl.rand(seed, r) * 1e6).to(tl.int32))
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {addresses: "*i64:16", out: "*fp32:16"}}
@triton.jit
def loaded_pointers(addresses, out):
    r = tl.arange(0, 512)
    # expected-warning@+1[discrete-access] {{gather}}
    a = tl.load(tl.load(addresses + r).to(tl.pointer_type(tl.float32)))
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_one_value_beside_each_row(x, out):
    m, n = tl.arange(0, 128), tl.arange(0, 64)
    tl.store(out + 2 * m, tl.sum(tl.load(x + m[:, None] * 64 + n[None, :]), 1))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", count: i32}}
@triton.jit
def strided_in_a_loop(x, out, count):
    r = tl.arange(0, 256)
    pointers = x + r * 64
    total = tl.zeros((256,), tl.float32)
    for _ in range(count):
        # expected-warning@+1[discrete-access] {{64 elements apart}}
        total += tl.load(pointers)
        pointers += 1
    tl.store(out + r, total)


# tritonpipe: kernel {signature: {x: "*fp16:16", rows: "*i32:16", out: "*fp16:16", width: "i32:16"}}
@triton.jit
def ok_row_gather(x, rows, out, width):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    tl.store(out + m * 64 + n, tl.load(x + tl.load(rows + m) * width + n))


# tritonpipe: kernel {signature: {x: "*fp16:16", rows: "*i32:16", out: "*fp16:16"}}
@triton.jit
def ok_flat_row_gather(x, rows, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + tl.load(rows + r // 128) * 128 + r % 128))


# tritonpipe: kernel {signature: {x: "*fp32:16", index: "*i32:16", out: "*fp32:16"}}
@triton.jit
def ok_promised_runs(x, index, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    i = tl.max_contiguous(tl.multiple_of(tl.load(index + r), 16), 16)
    tl.store(out + r, tl.load(x + i))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_one_address(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + tl.zeros((1024,), tl.int32)))


# tritonpipe: kernel {signature: {scales: "*fp32:16", out: "*fp32:16", group: i32}}
@triton.jit
def ok_repeated_elements(scales, out, group):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(scales + r // 4) + tl.load(scales + r // group * 7))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", stride: i32}}
@triton.jit
def ok_broadcast_rows(x, out, stride):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    tl.store(out + m * 64 + n, tl.load(x + m * stride + n * 0))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: "i32:16"}}
@triton.jit
def ok_clamped(x, out, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    a = tl.load(x + tl.minimum(r, n - 1)) + tl.load(x + tl.where(r < n, r, 0))
    tl.store(out + r, a + tl.load(x + (r & 255)) + tl.load(x + (r ^ 1)))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_compaction(x, out):
    r = tl.arange(0, 1024)
    a = tl.load(x + r)
    tl.store(out + tl.cumsum((a > 0).to(tl.int32)) - 1, a, mask=a > 0)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", stride: i32}}
@triton.jit
def ok_a_few_elements(x, out, stride):
    r = tl.arange(0, 8)
    tl.store(out + r, tl.load(x + r * stride))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_reshaped_offsets(x, out):
    offsets = tl.reshape(tl.arange(0, 2048), (32, 64))
    tl.store(out + tl.trans(offsets), tl.trans(tl.load(x + offsets)))


# tritonpipe: kernel {signature: {source: "tensordesc<fp16[32,64]>", out: "*fp16:16"}}
@triton.jit
def ok_descriptor_from_the_host(source, out):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    tl.store(out + m * 64 + n, source.load([0, tl.program_id(0) * 64]))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", one: i32, none: i32}, args: {one: 1, none: 0}, grid: [1]}
@triton.jit(do_not_specialize=["one"])
def strides_that_the_launch_settles(x, out, one, none):
    r = tl.arange(0, 1024)
    a = tl.load(x + r * one.to(tl.int64)) + tl.load(x + r * none)
    # expected-warning@+1[discrete-access] {{not coalesced}}
    tl.store(out + r * one * 8, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", row: i32, column: i32}, args: {row: 1, column: 64}, grid: [1]}
@triton.jit(do_not_specialize=["row"])
def threads_across_the_stride_of_one(x, row, column):
    m, n = tl.arange(0, 64)[:, None], tl.arange(0, 64)[None, :]
    # expected-warning@+1[discrete-access] {{`column` elements apart}}
    tl.store(x + m * row + n * column, 0.0)
