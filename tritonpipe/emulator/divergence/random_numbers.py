"""Ascend's `tl.rand` multiplies with signs, so it gives other numbers than ttir's.

They are as random, and `miscompiled` notes the difference. To judge the rest of such a kernel,
ttir has to draw the same numbers.
"""

from tritonpipe.emulator.dialects import arith
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.emulator.ttir.kernel import TTIR
from tritonpipe.ir import Module, Operation, users
from tritonpipe.ir.ascend import provenance

_ops = Registry(TTIR)


def with_ascend_random(ttir: Module, hivm: Module) -> TtirKernel | None:
    """None if the HIVM draws no numbers with signs."""
    # Scalars are widened, then multiplied.
    widened = filter(_is_multiplied, hivm.walk("arith.extsi"))
    if any(map(_is_in_generator, (*hivm.walk("arith.mulsi_extended"), *widened))):
        return ttir.analysis(_prepared)
    return None


def _prepared(ttir: Module) -> TtirKernel:
    return TtirKernel(ttir, _ops)


def _is_multiplied(op: Operation) -> bool:
    return any(user.name == "arith.muli" for user in users(op.results[0]))


def _is_in_generator(op: Operation) -> bool:
    return any(frame.file.endswith("triton/language/random.py") for frame in provenance(op))


@_ops.pure("tt.mulhiui")
def _multiply_high(op: Op) -> Compute:
    return arith.multiply_high_signed if _is_in_generator(op.operation) else arith.multiply_high
