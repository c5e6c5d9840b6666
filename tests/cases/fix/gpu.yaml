version: 1
targets: [cuda:90]
kernels:
  - source: gpu.py
    function: matmul
    signature: {a: "*fp16:16", b: "*fp16:16", c: "*fp32:16", K: "i32:16"}
    constexprs:
      BM: 64
      BN: 64
      BK: 256
    options:
      num_stages: 5  # as deep as may be
    grid: [16, 16]
  - source: gpu.py
    function: centre
    signature: {x: "*fp32:16", out: "*fp32:16"}
    constexprs: {BLOCK: 16384}
    options: {num_warps: 2}
