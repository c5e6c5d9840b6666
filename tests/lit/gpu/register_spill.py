# RUN: tritonpipe check %s -t cuda:80 --select register-spill --verify-findings
# RUN: tritonpipe check %s -t hip:gfx942 --select register-spill --verify-findings
# RUN: tritonpipe check %s -t cuda:80 -t hip:gfx942 --toolchain triton==3.6.0 -k few_warps \
# RUN:   --format json | FileCheck %s

# CHECK-COUNT-2: "help": "use smaller blocks, or raise num_warps from 1"

import triton
import triton.language as tl


@triton.jit
def normalize(x, B: tl.constexpr):
    r = tl.arange(0, B)
    row = tl.load(x + r)
    tl.store(x + r, row * tl.max(row))


# tritonpipe: kernel {signature: {x: "*i64:16"}, options: {num_warps: 1}}
@triton.jit
def few_warps(x):  # expected-warning[register-spill] {{bytes of registers to memory}}
    normalize(x, 16384)


# tritonpipe: kernel {signature: {x: "*i64:16"}, options: {num_warps: 16}}
@triton.jit
def ok_many_warps(x):
    normalize(x, 16384)
