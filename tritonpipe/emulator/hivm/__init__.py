"""Runs the final HIVM of Ascend 910B and 910_93: the IR just before it becomes library calls.

Start at `kernel`, which launches the `cores`. A memref at run time is a `views.View`. Each module
with an `ops` table implements a family of operations.
"""

from tritonpipe.emulator.hivm.kernel import HivmKernel

__all__ = ["HivmKernel"]
