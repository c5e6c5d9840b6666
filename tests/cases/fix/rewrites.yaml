version: 1
targets: [Ascend910B3, cuda:90]
kernels:
  - &ascend
    source: rewrites.py
    function: lane_parity
    targets: [ascend]
    signature: {x: "*i32:16", out: "*i32:16", n: i32}
    constexprs: {BLOCK: 512}
    args: {n: 5000}
    grid: ["cdiv(n, BLOCK)"]
  - {<<: *ascend, function: loaded_remainder}
  - {<<: *ascend, function: paged, constexprs: {PAGE: 16, BLOCK: 512}}
  - {<<: *ascend, function: wide_offsets, signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
  - {<<: *ascend, function: wide_values, signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
  - {<<: *ascend, function: round_trip, signature: {x: "*fp16:16", out: "*fp16:16", n: i32}}
  - <<: *ascend
    function: scaled
    targets: [cuda]
    signature: {x: "*fp32:16", out: "*fp32:16", n: "i32:16", scale: fp64}
    args: {n: 4096, scale: 0.3}
  - {<<: *ascend, function: copy, targets: [cuda]}
  - {<<: *ascend, function: grouped}
  - <<: *ascend
    function: huge_offsets
    signature: {x: "*fp32:16", out: "*fp32:16", n: i32}
    args: {n: 1048576}
  - <<: *ascend
    function: tiny_epsilon
    targets: [cuda]
    signature: {x: "*fp32:16", out: "*fp32:16", n: "i32:16"}
    args: {n: 4096}
  - {<<: *ascend, function: round_trip_bf16, signature: {x: "*bf16:16", out: "*bf16:16", n: i32}}
  - {<<: *ascend, function: squashed, signature: {x: "*fp32:16", out: "*fp32:16", n: i32}}
