version: 1
targets: [sm_90, gfx942, Ascend910B3]
timeout: 200
memory: 4096
max-jobs: 100
fail-on: error
env: {TRITON_DEFAULT_FP_FUSION: true}
budgets: {registers: 255, ub_bytes: 196608}
rules: {ignore: [grid-occupancy], severity: {wide-load: note}}
