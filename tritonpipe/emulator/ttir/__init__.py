"""Runs ttir, the IR that says what a kernel means on any target."""

from tritonpipe.emulator.ttir.kernel import TtirKernel

__all__ = ["TtirKernel"]
