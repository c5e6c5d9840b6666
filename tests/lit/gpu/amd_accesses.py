# RUN: tritonpipe check %s -t hip:gfx942 --select unaligned-access,discrete-access \
# RUN:   --verify-findings
# RUN: tritonpipe show %s -t hip:gfx942 -k 'ok_*' --stage amdgcn \
# RUN:   | FileCheck %s --implicit-check-not='{{(global|buffer)_(load|store)_dword }}'

# AMD has buffer operations of its own, and LLVM merges some accesses that Triton left narrow.
# CHECK: _load_dwordx4

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
@triton.jit
def buffers(x, out, n):
    r = tl.arange(0, 1024)
    a = tl.load(x + r, mask=r < n)  # expected-warning[unaligned-access] {{`n` is not known}}
    b = tl.load(x + r * 32)  # expected-warning[discrete-access] {{32 elements apart}}
    tl.store(out + r, a + b, mask=r < n)  # expected-warning[unaligned-access] {{`n` is not known}}


# tritonpipe: kernel {signature: {x: "*fp16", index: "*i64:16", out: "*fp16:16"}}
@triton.jit
def pointers(x, index, out):
    r = tl.program_id(0).to(tl.int64) * 2048 + tl.arange(0, 2048)
    a = tl.load(x + r)  # expected-warning[unaligned-access] {{`x` is not known}}
    tl.store(out + tl.load(index + r), a)  # expected-warning[discrete-access] {{scatter}}


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", width: "i32:16"}}
@triton.jit
def fields_of_different_rows(x, out, width):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    a = tl.load(x + 2 * r)  # expected-warning[discrete-access] {{2 elements apart}}
    b = tl.load(x + 2 * r + width + 1)  # expected-warning[discrete-access] {{2 elements apart}}
    tl.store(out + r, a + b)


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16"}}
@triton.jit
def ok_every_field(x, out):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + 3 * r) + tl.load(x + 3 * r + 1) + tl.load(x + 3 * r + 2))


# tritonpipe: kernel {signature: {x: "*fp32:16", out: "*fp32:16", shift: i32}}
@triton.jit
def ok_merged_again(x, out, shift):
    r = tl.program_id(0) * 1024 + tl.arange(0, 1024)
    tl.store(out + r, tl.load(x + shift + r))
