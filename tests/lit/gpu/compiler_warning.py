# RUN: tritonpipe check %s -t cuda:90 --select compiler-warning --until llir --verify-findings \
# RUN:   | FileCheck %s
# RUN: tritonpipe check %s -t cuda:90 --toolchain triton==3.6.0 --select compiler-warning \
# RUN:   --until llir --verify-findings

# CHECK: help: consider transposing the operand in global memory

import triton
import triton.language as tl


# tritonpipe: kernel {signature: {a: "*fp8e5:16", c: "*fp32:16"}}
@triton.jit
def along_n(a, c):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    left = tl.load(a + tile)
    right = tl.load(a + 4096 + tile)
    product = tl.dot(left, right)  # expected-warning[compiler-warning] {{different order}}
    tl.store(c + tile, product)


# Triton has a remark on this narrow store, which `unaligned-access` says better.
# tritonpipe: kernel {signature: {a: "*fp8e5:16", c: "*fp32"}}
@triton.jit
def ok_along_k(a, c):
    tile = tl.arange(0, 64)[:, None] * 64 + tl.arange(0, 64)
    tl.store(c + tile, tl.dot(tl.load(a + tile), tl.load(a + 4096 + tile).T))
