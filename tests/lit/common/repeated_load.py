# RUN: tritonpipe check %s --target cuda:90 --target Ascend910B3 --until ttir --select repeated-load --verify-findings

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32", a: "*fp32", b: "*fp32", n: i32}}
@triton.jit
def across_a_store(x, a, b, n):
    i = tl.program_id(0) * 64 + tl.arange(0, 64)
    tl.store(a + i, tl.load(x + i, mask=i < n) * 2)
    again = tl.load(x + i, mask=i < n)  # expected-warning[repeated-load] {{the one on line 11}}
    tl.store(b + i, again)
    if n > 100:
        tl.store(a + i, tl.load(x + i, mask=i < n))  # expected-warning[repeated-load]


# tritonpipe: kernel {signature: {x: "*fp32", w: "*fp32", out: "*fp32", n: i32}}
@triton.jit
def in_loops(x, w, out, n):
    i = tl.arange(0, 64)
    rows = x + i
    for _ in range(n):
        tl.store(out + i, tl.load(rows))
        tl.store(out + 64 + i, tl.load(rows))  # expected-warning[repeated-load]
        rows += 64
        out += 128
    for row in tl.static_range(3):
        tl.store(out + row * 64 + i, tl.load(w + i))  # expected-warning[repeated-load] {{unrolled}}


# tritonpipe: kernel {signature: {x: "*fp32", y: "*fp32", z: "*fp32", out: "*fp32", n: i32}}
@triton.jit
def changed_in_between(x, y, z, out, n):
    i = tl.arange(0, 64)
    tl.store(x + 1 + i, tl.load(x + i))
    total = tl.load(x + i) + tl.load(y + i)
    for _ in range(n):
        total += tl.load(y + i)
        tl.store(y + i, total)
    total += tl.load(z + i)
    tl.store(tl.where(i < n, z + i, out + i), total)
    tl.store(out + i, tl.load(z + i))


# tritonpipe: kernel {signature: {x: "*fp32", flag: "*i32", out: "*fp32"}}
@triton.jit
def written_by_another_program(x, flag, out):
    i = tl.arange(0, 64)
    tl.store(out + i, tl.load(x + i))
    tl.atomic_add(flag, 1)
    tl.store(out + 64 + i, tl.load(x + i))
    tl.debug_barrier()
    tl.store(out + 128 + i, tl.load(x + i))
    tl.store(out, tl.load(flag, volatile=True))
    tl.store(out + 1, tl.load(flag, volatile=True))


# tritonpipe: kernel {signature: {x: "*fp32", y: "*fp32", out: "*fp32", n: i32}}
@triton.jit
def not_the_same_load(x, y, out, n):
    i = tl.arange(0, 64)
    tl.store(out + i, tl.load(x + i) * tl.load(x + i))
    tl.store(out + 64 + i, tl.load(x + i, mask=i < n))
    tl.store(out + 128 + i, tl.load(x + i + 1))
    tl.store(out + 192 + i, tl.load(x + i, eviction_policy="evict_first"))
    if n > 100:
        tl.store(out + i, tl.load(y + i))
    else:
        tl.store(out + 64 + i, tl.load(y + i))
    for start in range(0, n, 64):
        tl.store(out + start + i, tl.load(x + start + i))
    for start in range(0, n, 64):
        tl.store(out + n + start + i, tl.load(x + start + i))


@triton.jit
def row_of(x):
    return tl.load(x + tl.arange(0, 64))  # expected-warning[repeated-load] {{the one on line 85}}


# tritonpipe: kernel {signature: {x: "*fp32", out: "*fp32"}}
@triton.jit
def through_a_helper(x, out):
    tl.store(out + tl.arange(0, 64), row_of(x))
    tl.store(out + tl.arange(64, 128), row_of(x))
