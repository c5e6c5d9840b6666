version: 1
extends: base.yaml
x-floats: &floats {x: "*fp32:16", y: "*fp32:16", out: "*fp32:16", n: "i32:16"}
kernels:
  - source: kernels.py
    function: add
    name: sum
    signature: *floats
    args: {n: 40960}
    grid: ["cdiv(n, BLOCK)"]
    matrix: {BLOCK: [512, 1024], num_warps: [2, 4]}
    exclude: [{BLOCK: 512, num_warps: 4}, {BLOCK: 1024, num_warps: 2}]
    targets: [cuda]
  - source: kernels.py
    function: bucket
    signature: {ids: "*i32:16", out: "*i32:16"}
    constexprs: {BLOCK: 1024}
    options: {num_stages: 1}
stages:
  tidy: {uses: remove-cast-chains, needs: ttir, targets: [ascend]}
  ttadapter: {needs: tidy}
  hivm: {with: {enable-auto-multi-buffer: false}}
  cse: {passes: [cse], needs: ttir}
  ttgir: {edits: [{skip: tritongpu-optimize-thread-locality}]}
  lines: {run: [wc, -l, "{input}"], needs: ttir}
  wide-load: {uses: ./wide_load.py, needs: ttir, with: {least: 1024}}
