# yaml-language-server: $schema=schema.json
# The built-in pipeline for Ascend NPUs. Change it from your own file with `extends: ascend`.
version: 1
targets: [Ascend910B3]

stages:
  frontend: {uses: triton.frontend}
  ttir: {uses: triton.ttir, needs: frontend}
  ttadapter: {uses: triton.ttadapter, needs: ttir}
  hivm: {uses: bishengir.hivm, needs: ttadapter}
  npubin: {uses: bishengir.npubin, needs: hivm}  # skipped without CANN's hivmc

  cube-alignment: {uses: cube-alignment, needs: hivm}
  discrete-access: {uses: discrete-access, needs: hivm}
  dropped-combiner: {uses: dropped-combiner, needs: [ttadapter, hivm]}
  gpu-assembly: {uses: gpu-assembly, needs: ttadapter}
  grid-limit: {uses: grid-limit, needs: [frontend, hivm]}
  grid-occupancy: {uses: grid-occupancy, needs: hivm}
  inexact-division: {uses: inexact-division, needs: [ttadapter, hivm]}
  l0c-overflow: {uses: l0c-overflow, needs: hivm}
  l1-overflow: {uses: l1-overflow, needs: hivm}
  locked-atomic: {uses: locked-atomic, needs: hivm}
  miscompiled: {uses: miscompiled, needs: [ttir, ttadapter, hivm]}
  multi-buffer-disabled: {uses: multi-buffer-disabled, needs: hivm}
  scalarized-loop: {uses: scalarized-loop, needs: hivm}
  ub-overflow: {uses: ub-overflow, needs: [hivm, ttir]}
  unaligned-access: {uses: unaligned-access, needs: hivm}
  unlocked-masked-store: {uses: unlocked-masked-store, needs: hivm}
  unsupported: {uses: unsupported, needs: [frontend, ttir, ttadapter, hivm]}

  work-counts: {uses: work-counts, needs: hivm}

  cast-chain: {uses: cast-chain, needs: frontend}
  repeated-load: {uses: repeated-load, needs: ttir}
  unintended-fp64: {uses: unintended-fp64, needs: ttir}
  wide-index-division: {uses: wide-index-division, needs: ttir}

  offset-overflow: {uses: offset-overflow, needs: ttir}
  ignored-strides: {uses: ignored-strides, needs: ttir}
  out-of-bounds: {uses: out-of-bounds, needs: ttir}
  unwritten-output: {uses: unwritten-output, needs: ttir}
  write-race: {uses: write-race, needs: ttir}
  autotune-side-effect: {uses: autotune-side-effect, needs: ttir}
  unmasked-load: {uses: unmasked-load, needs: [ttir, hivm]}
