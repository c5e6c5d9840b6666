# Recorded by tritonpipe. It needs only this folder: tritonpipe run pipeline.yaml
version: 1
targets: ['cuda:90', Ascend910B3]
kernels:
  # launched at script.py:19
  - source: kernels/shrink.kernel.json
    signature: {ids: '*i32:16', out: '*i32:16', n: i32}
    constexprs: {BLOCK: 256, KIND: tl.int32}
    options: {num_warps: 2}
    args: {n: 9000}
    grid: [36]
