"""Runs the final HIVM of Ascend 910B and 910_93: the IR just before it becomes library calls."""

from tritonpipe.emulator.hivm.kernel import HivmKernel

__all__ = ["HivmKernel"]
