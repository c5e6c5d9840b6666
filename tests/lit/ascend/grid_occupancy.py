# RUN: tritonpipe check %s --target Ascend910B3 --select grid-occupancy --verify-findings

import triton
import triton.language as tl


# expected-note@+5[grid-occupancy] {{this grid uses 8 of the chip's 40 vector cores}}
# expected-note@+4[grid-occupancy] {{100 programs run in 3 batches on the chip's 40 vector cores}}
# tritonpipe: kernel {name: few, signature: {x: "*fp32"}, grid: [8]}
# tritonpipe: kernel {name: many, signature: {x: "*fp32"}, grid: [10, 10]}
@triton.jit
def vector(x):
    tl.store(x + tl.program_id(0) * 64 + tl.arange(0, 64), 1.0)


# tritonpipe: kernel {name: ok_exact, signature: {x: "*fp32"}, grid: [5, 8]}
# tritonpipe: kernel {name: ok_unknown, signature: {x: "*fp32"}}
# tritonpipe: kernel {name: ok_left_to_grid_limit, signature: {x: "*fp32"}, grid: [65536]}
# tritonpipe: kernel {name: ok_looped, signature: {x: "*fp32"}, grid: [100],
#   env: {TRITON_ALL_BLOCKS_PARALLEL: 1}}
@triton.jit
def ok_vector(x):
    tl.store(x + tl.program_id(0) * 64 + tl.arange(0, 64), 1.0)


# expected-note@+3[grid-occupancy] {{40 programs run in 2 batches on the chip's 20 AI cores}}
# tritonpipe: kernel {signature: {x: "*fp16"}, grid: [40]}
@triton.jit
def cube_and_vector(x):
    r = tl.arange(0, 16)[:, None] * 16 + tl.arange(0, 16)[None, :]
    a = tl.load(x + r)
    tl.store(x + r, tl.exp(tl.dot(a, a)))
