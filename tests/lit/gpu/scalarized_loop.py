# RUN: tritonpipe check %s -t cuda:80 --until ttgir --select scalarized-loop --verify-findings
# RUN: tritonpipe check %s -t hip:gfx942 --until ttgir --select scalarized-loop --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def copy(x, out, n):
    # expected-warning@+1[scalarized-loop] {{one element at a time}}
    for i in range(n):
        tl.store(out + i, tl.load(x + i) * 2)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def row_sum(x, out):
    total = 0.0
    # expected-warning@+1[scalarized-loop] {{512 times}}
    for i in range(512):
        total += tl.load(x + tl.program_id(0) * 512 + i)
    tl.store(out + tl.program_id(0), total)


# tritonpipe: kernel {signature: {out: "*fp32:16", n: i32}}
@triton.jit
def bumped_pointer(out, n):
    # expected-warning@+1[scalarized-loop] {{one element at a time}}
    for _ in range(n):
        tl.store(out, 0.0)
        out += 1


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def counted_while(x, out, n):
    i = 0
    # expected-warning@+1[scalarized-loop] {{one element at a time}}
    while i < n:
        tl.store(out + i, tl.load(x + i))
        i += 1


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def blocks_of_one(x, out, n):
    # expected-warning@+1[scalarized-loop] {{one element at a time}}
    for i in range(n):
        r = i + tl.arange(0, 1)
        tl.store(out + r, tl.load(x + r))


# tritonpipe: kernel {signature: {x: "*fp32:16", scales: "*fp32:16", out: "*fp32:16",
#   rows: i32, columns: i32}}
@triton.jit
def only_the_inner_loop(x, scales, out, rows, columns):
    for row in range(rows):
        scale = tl.load(scales + row)
        # expected-warning@+1[scalarized-loop] {{one element at a time}}
        for column in range(columns):
            at = row * columns + column
            tl.store(out + at, tl.load(x + at) * scale)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def around_a_short_loop(x, out, n):
    # expected-warning@+1[scalarized-loop] {{one element at a time}}
    for i in range(n):
        total = 0.0
        for tap in range(3):
            total += tl.load(x + i + tap)
        tl.store(out + i, total)


# tritonpipe: kernel {signature: {starts: "*i32:16", columns: "*i32:16", x: "*fp32:16",
#   out: "*fp32:16"}}
@triton.jit
def sparse_row(starts, columns, x, out):
    row = tl.program_id(0)
    total = 0.0
    # expected-warning@+1[scalarized-loop] {{one element at a time}}
    for i in range(tl.load(starts + row), tl.load(starts + row + 1)):
        total += tl.load(x + tl.load(columns + i))
    tl.store(out + row, total)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def running_sum(x, out, n):
    total = 0.0
    # expected-warning@+1[scalarized-loop] {{one element at a time}}
    for i in tl.range(n, num_stages=3):
        total += tl.load(x + i)
        tl.store(out + i, total)


# tritonpipe: kernel {signature: {x: "*fp32:16", weights: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def ok_scalar_for_each_block(x, weights, out, n):
    r = tl.arange(0, 256)
    total = tl.zeros((256,), tl.float32)
    for i in range(n):
        total += tl.load(weights + i) * tl.load(x + i * 256 + r)
    tl.store(out + r, total)


# tritonpipe: kernel {signature: {x: "*fp32:16", coefficients: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def ok_polynomial(x, coefficients, out, n):
    r = tl.arange(0, 256)
    a = tl.load(x + r)
    total = tl.zeros((256,), tl.float32)
    for i in range(n):
        total = total * a + tl.load(coefficients + i)
    tl.store(out + r, total)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_short(x, out):
    total = 0.0
    for i in range(4):
        total += tl.load(x + i)
    tl.store(out, total)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*i32:16", n: i32}}
@triton.jit
def ok_binary_search(x, out, n):
    low, high = 0, n
    for _ in range(32):
        middle = (low + high) // 2
        below = tl.load(x + middle) < 0
        low, high = tl.where(below, middle + 1, low), tl.where(below, high, middle)
    tl.store(out, low)


# tritonpipe: kernel {signature: {links: "*i32:16", out: "*i32:16", n: i32}}
@triton.jit
def ok_linked_list(links, out, n):
    at = 0
    for i in range(n):
        at = tl.load(links + at)
        tl.store(out + i, at)


# tritonpipe: kernel {signature: {x: "*i32:16", out: "*i32:16"}}
@triton.jit
def ok_search_that_stops_early(x, out):
    i = 0
    while tl.load(x + i) != 0:
        i += 1
    tl.store(out, i)


# tritonpipe: kernel {signature: {lock: "*i32:16"}}
@triton.jit
def ok_spin_lock(lock):
    while tl.atomic_cas(lock, 0, 1) == 1:
        pass


# tritonpipe: kernel {signature: {out: "*i32:16", n: i32}}
@triton.jit
def ok_no_memory(out, n):
    total = 1
    for i in range(n):
        total = total * 31 + i
    tl.store(out, total)
