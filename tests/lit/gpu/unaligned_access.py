# RUN: tritonpipe check %s -t cuda:80 --until ttgir --select unaligned-access,discrete-access \
# RUN:   --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def mask_bound(x, out, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`n` is not known}}
    a = tl.load(x + r, mask=r < n)
    # expected-warning@+1[unaligned-access] {{4 bytes at a time, not 16}}
    tl.store(out + r, a, mask=r < n)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: "i32:16"}}
@triton.jit
def ok_mask_bound(x, out, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + r, mask=r < n), mask=r < n)


# tritonpipe: kernel {signature: {x: "*fp16", out: "*fp16:16"}}
@triton.jit
def pointer(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`x` is not known}}
    a = tl.load(x + r)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", rows: i32, stride: i32}}
@triton.jit
def row_stride(x, out, rows, stride):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    # expected-warning@+1[unaligned-access] {{`stride` is not known}}
    a = tl.load(x + m * stride + n, mask=m < rows)
    tl.store(out + m * 64 + n, a, mask=m < rows)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32:16", stride: i32, size: i32}}
@triton.jit
def three_causes(x, out, stride, size):
    r = tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`x`, `stride` and `size` are not known}}
    a = tl.load(x + tl.program_id(0) * stride + r, mask=r < size)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", heads: i32, width: i32}}
@triton.jit
def one_factor_is_enough(x, out, heads, width):
    r = tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`width` is not known}}
    a = tl.load(x + tl.program_id(0) * heads * width + r)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", heads: i32, width: "i32:16"}}
@triton.jit
def ok_aligned_factor(x, out, heads, width):
    r = tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + tl.program_id(0).to(tl.int64) * heads * width + r))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def off_by_one(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{the constant 1}}
    a = tl.load(x + r + 1)
    tl.store(out + r, a + tl.load(x + r + 4))


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16"}}
@triton.jit
def half_width(x, out):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    # expected-warning@+1[unaligned-access] {{8 bytes at a time, not 16}}
    a = tl.load(x + m * 100 + n)
    tl.store(out + m * 64 + n, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def constant_bound(x, out):
    r = tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{the constant 1001}}
    a = tl.load(x + r, mask=r < 1001)
    tl.store(out + r, a, mask=r < 1000)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", last: "i32:16"}}
@triton.jit
def inclusive_bound(x, out, last):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`<=`}}
    a = tl.load(x + r, mask=r <= last)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", starts: "*i32:16", out: "*fp32:16"}}
@triton.jit
def loaded_start(x, starts, out):
    r = tl.arange(0, 1024)
    start = tl.load(starts + tl.program_id(0))
    # expected-warning@+1[unaligned-access] {{the value loaded on line}}
    a = tl.load(x + start + r)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", starts: "*i32:16", out: "*fp32:16"}}
@triton.jit
def ok_hinted_start(x, starts, out):
    r = tl.arange(0, 1024)
    start = tl.multiple_of(tl.load(starts + tl.program_id(0)), 16)
    tl.store(out + r, tl.load(x + start + r))


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", stride: i32}}
@triton.jit
def weak_hint(x, out, stride):
    r = tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{4 bytes at a time, not 16}}
    a = tl.load(x + tl.multiple_of(tl.program_id(0) * stride, 2) + r)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", start: i32}}
@triton.jit
def hint_on_an_argument_is_dropped(x, out, start):
    r = tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`start` is not known}}
    a = tl.load(x + tl.multiple_of(start, 16) + r)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: "i32:16"}}
@triton.jit
def uneven_chunks(x, out, n):
    r = tl.arange(0, 1024)
    chunk = n // tl.num_programs(0)
    # expected-warning@+1[unaligned-access] {{the quotient on line}}
    a = tl.load(x + tl.program_id(0) * chunk + r)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def wrapped(x, out, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`n` is not known}}
    a = tl.load(x + r % n)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", width: i32, pitch: "i32:16"}}
@triton.jit
def flat_index(x, out, width, pitch):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`width` is not known}}
    a = tl.load(x + r // width * pitch + r % width)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp16:16", rows: "*i64:16", out: "*fp16:16", width: i32}}
@triton.jit
def row_gather(x, rows, out, width):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    row = tl.load(rows + m)
    # expected-warning@+1[unaligned-access] {{`width` is not known}}
    a = tl.load(x + row * width + n)
    tl.store(out + m * 64 + n, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", count: i32, stride: i32}}
@triton.jit
def advanced_in_a_loop(x, out, count, stride):
    r = tl.arange(0, 1024)
    pointers = x + r
    total = tl.zeros((1024,), tl.float32)
    for _ in range(count):
        # expected-warning@+1[unaligned-access] {{`stride` is not known}}
        total += tl.load(pointers)
        pointers += stride
    tl.store(out + r, total)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", start: i32, end: "i32:16"}}
@triton.jit
def advanced_in_a_while_loop(x, out, start, end):
    r = tl.arange(0, 1024)
    while start < end:
        # expected-warning@+1[unaligned-access] {{`start` is not known}}
        tl.store(out + start + r, tl.load(x + r))
        start += 1024


# tritonpipe: kernel {signature: {x: "*fp32:16", y: "*fp32", out: "*fp32:16"}}
@triton.jit
def one_branch(x, y, out):
    r = tl.arange(0, 1024)
    if tl.program_id(0) == 0:
        tl.store(out + r, 0.0)
        source = x
    else:
        source = y
    # expected-warning@+1[unaligned-access] {{`y` is not known}}
    a = tl.load(source + r)
    tl.store(out + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def after_an_early_return(x, out, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    if tl.program_id(0) * 1024 >= n:
        return
    # expected-warning@+1[unaligned-access] {{`n` is not known}}
    a = tl.load(x + r, mask=r < n)
    tl.store(out + r, a)


@triton.jit(noinline=True)
def copy_row(source, target):
    r = tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`stride` is not known}}
    a = tl.load(source + r)
    tl.store(target + r, a)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", stride: i32}}
@triton.jit
def through_a_call(x, out, stride):
    copy_row(x + tl.program_id(0) * stride, out)


# tritonpipe: kernel {signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp32:16", K: i32, N: "i32:16"}}
@triton.jit
def pipelined(a, b, c, K, N):
    m, k, n = tl.arange(0, 64)[:, None], tl.arange(0, 32), tl.arange(0, 64)[None, :]
    total = tl.zeros((64, 64), tl.float32)
    for start in range(0, K, 32):
        # expected-warning@+1[unaligned-access] {{4 bytes at a time, not 16}}
        left = tl.load(a + m * K * 2 + start + k[None, :])
        right = tl.load(b + (start + k[:, None]) * N + n, mask=start + k[:, None] < K)
        total = tl.dot(left, right, total)
    tl.store(c + m * N + n, total)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", rows: i32, columns: i32}}
@triton.jit
def descriptor(x, out, rows, columns):
    source = tl.make_tensor_descriptor(x, [rows, columns], [1024, 1], [32, 64])
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    # expected-warning@+1[unaligned-access] {{`columns` is not known}}
    a = source.load([0, tl.program_id(0) * 64])
    tl.store(out + m * 64 + n, a)


# tritonpipe: kernel {signature: {x: "*fp16:16", out: "*fp16:16", n: i32}}
@triton.jit
def half_precision_atomic(x, out, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    # expected-warning@+1[unaligned-access] {{`n` is not known}}
    tl.atomic_add(out + r, tl.load(x + r), mask=r < n, sem="relaxed")


# tritonpipe: kernel {signature: {x: "*i32:16", out: "*i32:16", n: i32}}
@triton.jit
def ok_integer_atomic(x, out, n):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.atomic_add(out + r, tl.load(x + r), mask=r < n)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", n: i32}}
@triton.jit
def ok_one_element_a_thread(x, out, n):
    r = tl.program_id(0) * 128 + tl.arange(0, 128)
    tl.store(out + r, tl.load(x + r, mask=r < n), mask=r < n)


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32", i: i32}}
@triton.jit
def ok_scalars(x, out, i):
    tl.store(out + i, tl.load(x + i))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_mask_from_data(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    a = tl.load(x + r)
    tl.store(out + r, a, mask=a > 0)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_triangle(x, out):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    tl.store(out + m * 64 + n, tl.load(x + m * 64 + n, mask=n <= m), mask=n < m)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: "i32:1"}}
@triton.jit
def ok_first_element_only(x, out, n):
    r = tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + r, mask=r < n))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def ok_masked_edge(x, out, n):
    r, whole = tl.arange(0, 1024), n // 1024 * 1024
    for start in range(0, whole, 1024):
        tl.store(out + start + r, tl.load(x + start + r))
    for start in range(whole, n, 1024):
        inside = start + r < n
        tl.store(out + start + r, tl.load(x + start + r, mask=inside), mask=inside)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def masked_second_pass(x, out, n):
    r, total = tl.arange(0, 1024), tl.zeros((1024,), tl.float32)
    for start in range(0, n, 1024):
        total += tl.load(x + start + r)
    for start in range(0, n, 1024):
        # expected-warning@+1[unaligned-access] {{`n` is not known}}
        a = tl.load(x + start + r, mask=start + r < n)
        tl.store(out + start + r, a / total)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", M: "i32:16", N: "i32:16"}}
@triton.jit
def ok_transpose(x, out, M, N):
    m, n = tl.arange(0, 32)[:, None], tl.arange(0, 64)[None, :]
    tl.store(out + n * M + m, tl.load(x + m * N + n))


# tritonpipe: kernel {signature: {x: "*i8:16", out: "*fp32:16"}}
@triton.jit
def ok_pointer_cast(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(x.to(tl.pointer_type(tl.float32)) + r))
