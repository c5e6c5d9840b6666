# RUN: not tritonpipe check %s --target Ascend910B3 --select grid-limit --format json > %t
# RUN: FileCheck %s --input-file %t --implicit-check-not '"rule"'

import triton
import triton.language as tl


# CHECK: "rule": "grid-limit"
# CHECK: the grid (1048576,) has 1048576 programs, and Ascend launches at most 65535
# CHECK: raise BLOCK from 1024 to at least 32768
# CHECK: a block of 32768 would take 256 KiB of UB
# tritonpipe: kernel {name: long, signature: {x: "*fp32", n: i32}, constexprs: {BLOCK: 1024},
#   args: {n: 1073741824}, grid: ["cdiv(n, BLOCK)"]}
#
# CHECK: "rule": "grid-limit"
# CHECK: raise BLOCK from 1024 to at least 2048
# tritonpipe: kernel {name: one_over, signature: {x: "*fp32", n: i32}, constexprs: {BLOCK: 1024},
#   grid: [65536]}
#
# CHECK: "rule": "grid-limit"
# CHECK: the grid (4, 0) has no programs
# tritonpipe: kernel {name: empty, signature: {x: "*fp32", n: i32}, constexprs: {BLOCK: 1024},
#   grid: [4, 0]}
#
# CHECK: "rule": "grid-limit"
# CHECK: the grid (0,) has no programs
# CHECK: launched here with the grid (0,)
# tritonpipe: kernel {name: not_the_largest, signature: {x: "*fp32", n: i32},
#   constexprs: {BLOCK: 1024}, launches: [{grid: [40]}, {grid: [0]}]}
#
# tritonpipe: kernel {name: ok_at_limit, signature: {x: "*fp32", n: i32}, constexprs: {BLOCK: 1024},
#   grid: [65535]}
#
# tritonpipe: kernel {name: ok_looped, signature: {x: "*fp32", n: i32}, constexprs: {BLOCK: 1024},
#   grid: [1048576], env: {TRITON_ALL_BLOCKS_PARALLEL: 1}}
@triton.jit
def flat(x, n, BLOCK: tl.constexpr):
    r = tl.program_id(0).to(tl.int64) * BLOCK + tl.arange(0, BLOCK)
    tl.store(x + r, tl.load(x + r) * tl.load(x + n + r))


# Neither axis is too long alone.
# CHECK: "rule": "grid-limit"
# CHECK: the grid (512, 256) has 131072 programs
# CHECK: raise M from 16 to at least 64
# tritonpipe: kernel {signature: {x: "*fp32", n: i32}, constexprs: {M: 16, N: 32}, grid: [512, 256]}
@triton.jit
def tiles(x, n, M: tl.constexpr, N: tl.constexpr):
    m = tl.program_id(0) * M + tl.arange(0, M)
    tl.store(x + m[:, None] * n + tl.program_id(1) * N + tl.arange(0, N)[None, :], 1.0)


@triton.jit
def offsets(block, BLOCK: tl.constexpr):
    return block * BLOCK + tl.arange(0, BLOCK)


# CHECK: "rule": "grid-limit"
# CHECK: raise BLOCK from 256 to at least 2048
# tritonpipe: kernel {signature: {x: "*fp32", n: i32}, constexprs: {BLOCK: 256},
#   args: {n: 100000000}, grid: ["cdiv(n, BLOCK)"]}
@triton.jit
def through_a_call(x, n, BLOCK: tl.constexpr):
    tl.store(x + offsets(tl.program_id(0), BLOCK), 1.0)


# A longer row would not make fewer of them.
# CHECK: "rule": "grid-limit"
# CHECK: have each program loop over the work of 2 or more
# tritonpipe: kernel {signature: {x: "*fp32", rows: i32}, constexprs: {WIDTH: 256},
#   args: {rows: 100000}, grid: [rows]}
@triton.jit
def by_row(x, rows, WIDTH: tl.constexpr):
    tl.store(x + tl.program_id(0) * WIDTH + tl.arange(0, WIDTH), 1.0)
