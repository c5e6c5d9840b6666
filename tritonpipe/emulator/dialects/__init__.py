"""MLIR's own dialects, which both ttir and HIVM use."""

from tritonpipe.emulator.dialects import arith, cf, math, scf
from tritonpipe.emulator.registry import Registry

UPSTREAM = Registry(arith.ops, cf.ops, math.ops, scf.ops)
