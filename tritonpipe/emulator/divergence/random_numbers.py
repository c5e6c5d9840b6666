"""Ascend's `tl.rand` multiplies with signs, so it gives other numbers than ttir's.

They are as random, and `miscompiled` notes the difference. To judge the rest of such a kernel,
ttir has to draw the same numbers.
"""

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.emulator.ttir.elementwise import mulhiui
from tritonpipe.emulator.ttir.kernel import TTIR
from tritonpipe.ir import Module, Operation
from tritonpipe.ir.ascend import provenance

_ops = Registry(TTIR)


def with_ascends_numbers(ttir: Module, hivm: Module) -> TtirKernel | None:
    """None if the HIVM draws no numbers with signs."""
    if any(map(_is_in_generator, hivm.walk("arith.mulsi_extended"))):
        return ttir.analysis(_prepared)
    return None


def _prepared(ttir: Module) -> TtirKernel:
    return TtirKernel(ttir, _ops)


def _is_in_generator(op: Operation) -> bool:
    return any(frame.file.endswith("triton/language/random.py") for frame in provenance(op))


@_ops.pure("tt.mulhiui")
def _multiply_high(op: Op) -> Compute:
    unsigned_high = mulhiui(op)

    def signed_high(left: Array, right: Array) -> Array:
        return unsigned_high(left, right) - (left < 0) * right - (right < 0) * left

    return signed_high if _is_in_generator(op.operation) else unsigned_high
