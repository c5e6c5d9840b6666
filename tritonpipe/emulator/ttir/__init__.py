"""Runs ttir, the IR that says what a kernel means on any target.

Start at `kernel`, which runs programs in a `batch` where it can. Every load, store and atomic goes
through `access`. Each module with an `ops` table implements a family of operations.
"""

from tritonpipe.emulator.ttir.kernel import TtirKernel

__all__ = ["TtirKernel"]
