# RUN: not tritonpipe check %s -t cuda:90 -t hip:gfx942 --select grid-limit --format json \
# RUN:   | FileCheck %s --implicit-check-not='"rule"'
#
# The limits for cuda:90 are those at which an H100 stops running a grid.

import triton
import triton.language as tl


# The launch with the most programs is not the one that is refused.
# CHECK: "rule": "grid-limit"
# CHECK: axis 2 of the grid (2, 1, 66000) is 66000
# CHECK: swap axes 0 and 2
# CHECK: launched here with the grid (2, 1, 66000)
# tritonpipe: kernel {name: several, signature: {x: "*fp32:16"}, targets: cuda,
#   launches: [{grid: [1000000]}, {grid: [2, 1, 66000]}]}
#
# CHECK: "rule": "grid-limit"
# CHECK: axis 1 of the grid (1, 65536) is 65536, and cuda:90 allows 65535
# tritonpipe: kernel {name: one_over, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [1, 65536]}
#
# tritonpipe: kernel {name: ok_at_limit, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [65536, 1, 32767]}
#
# tritonpipe: kernel {name: ok_longest, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [2147483647]}
#
# tritonpipe: kernel {name: ok_empty, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [0, 70000]}
#
# CHECK: "rule": "grid-limit"
# CHECK: cuda:90 allows 2147483647
# tritonpipe: kernel {name: first_axis, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [2147483648]}
#
# CHECK: "rule": "grid-limit"
# CHECK: has 2147483648 programs, which Triton counts in 32 bits
# tritonpipe: kernel {name: wraps, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [65536, 32768]}
#
# CHECK: "rule": "grid-limit"
# CHECK: cuda:90 allows 1073741823
# tritonpipe: kernel {name: clusters, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [1073741824], options: {num_ctas: 2}}
#
# CHECK: "rule": "grid-limit"
# CHECK: a cluster on cuda:90 has at most 16
# tritonpipe: kernel {name: cluster, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [3], options: {num_ctas: 32}}
#
# tritonpipe: kernel {name: ok_cluster, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [3], options: {num_ctas: 16}}
#
# CHECK: "rule": "grid-limit"
# CHECK: an NVIDIA H100 holds at most 2112
# tritonpipe: kernel {name: cooperative, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [2113], options: {launch_cooperative_grid: true}}
#
# tritonpipe: kernel {name: ok_cooperative, signature: {x: "*fp32:16"}, targets: cuda,
#   grid: [2112], options: {launch_cooperative_grid: true}}
#
# CHECK: "rule": "grid-limit"
# CHECK: hip:gfx942 allows 16777215
# tritonpipe: kernel {name: work_items, signature: {x: "*fp32:16"}, targets: hip,
#   grid: [16777216]}
#
# tritonpipe: kernel {name: ok_amd, signature: {x: "*fp32:16"}, targets: hip,
#   grid: [100, 1, 65536]}
#
# CHECK: "rule": "grid-limit"
# CHECK: hip:gfx942 allows 65536
# tritonpipe: kernel {name: amd_axis, signature: {x: "*fp32:16"}, targets: hip,
#   grid: [1, 1, 65537]}
@triton.jit
def fill(x):
    tl.store(x + tl.arange(0, 8192), 1.0)
