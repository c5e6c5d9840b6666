# Each needs a block of 32768 for the grid limit, and sub-blocks for UB.
version: 1
targets: [Ascend910B3]
kernels:
  - &vectors
    source: elementwise.py
    function: tutorial
    signature: {x: "*fp32:16", y: "*fp32:16", out: "*fp32:16", n: i32}
    args: {n: 1073741821}
    grid: ["cdiv(n, BLOCK)"]
    constexprs: {BLOCK: 1024}
  - {<<: *vectors, function: advanced_pointers, constexprs: {BLOCK: 1024}}
  - {<<: *vectors, function: with_helper, constexprs: {BLOCK: 1024}}
  - {<<: *vectors, function: in_place, constexprs: {BLOCK: 1024}}
  - {<<: *vectors, function: range_in_helper, constexprs: {BLOCK: 1024}}
  - {<<: *vectors, function: grid_stride, constexprs: {BLOCK: 65536}, grid: [40]}
  - {<<: *vectors, function: clipped_end, constexprs: {BLOCK: 1024}}
  - {<<: *vectors, function: hinted, constexprs: {BLOCK: 1024}}
  - {<<: *vectors, function: all_in_helper, constexprs: {BLOCK: 1024}}
  - {<<: *vectors, function: conditional_update, constexprs: {BLOCK: 1024}}
  - {<<: *vectors, function: own_sub_blocks, constexprs: {BLOCK: 1024}}
