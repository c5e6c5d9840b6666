# yaml-language-server: $schema=../schema.json
version: 1
targets: [cuda:90, hip:gfx942, Ascend910B3]

kernels:
  - source: kernels.py
    function: add
    signature: {x: "*fp32:16", y: "*fp32:16", out: "*fp32:16", n: "i32:16"}
    constexprs: {BLOCK: 1024}
    args: {n: 40960}
    grid: ["cdiv(n, BLOCK)"]

  - source: kernels.py
    function: bucket
    signature: {ids: "*i32:16", out: "*i32:16"}
    constexprs: {BLOCK: 1024}

  - source: kernels.py
    function: lookup
    signature: {table: "*fp32:16", ids: "*i32:16", out: "*fp32:16"}
    constexprs: {BLOCK: 1024}

  - source: kernels.py
    function: row_totals
    signature: {table: "*fp32:16", out: "*fp32:16"}
    constexprs: {ROWS: 256}
