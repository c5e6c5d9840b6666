# yaml-language-server: $schema=../schema.json
# A Python pass that rewrites the IR between two of the compiler's stages.
version: 1
extends: ascend

kernels:
  - source: casts.py
    function: ramp
    signature: {out: "*fp32:16"}
    constexprs: {BLOCK: 8192}

stages:
  tidy: {uses: remove-cast-chains, needs: ttir}
  ttadapter: {needs: tidy}
