# yaml-language-server: $schema=schema.json
# The built-in pipeline for NVIDIA GPUs. Change it from your own file with `extends: cuda`.
version: 1
targets: [cuda:90]

stages:
  frontend: {uses: triton.frontend}
  ttir: {uses: triton.ttir, needs: frontend}
  ttgir: {uses: triton.ttgir, needs: ttir}
  llir: {uses: triton.llir, needs: ttgir}
  ptx: {uses: triton.ptx, needs: llir}
  cubin: {uses: triton.cubin, needs: ptx}

  discrete-access: {uses: discrete-access, needs: ttgir}
  grid-limit: {uses: grid-limit, needs: [llir, cubin]}
  not-pipelined: {uses: not-pipelined, needs: [ttir, ttgir]}
  not-warp-specialized: {uses: not-warp-specialized, needs: [ttir, ttgir]}
  no-tensor-cores: {uses: no-tensor-cores, needs: ttgir}
  register-spill: {uses: register-spill, needs: cubin}
  scalarized-loop: {uses: scalarized-loop, needs: ttgir}
  shared-memory-overflow: {uses: shared-memory-overflow, needs: [llir, ttgir]}
  tensor-memory-overflow: {uses: tensor-memory-overflow, needs: [llir, ttgir]}
  thread-limit: {uses: thread-limit, needs: [llir, cubin]}
  unaligned-access: {uses: unaligned-access, needs: ttgir}

  occupancy: {uses: occupancy, needs: [llir, cubin]}
  estimate: {uses: estimate, needs: [ttgir, llir, cubin]}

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
