"""MLIR modules as passes read them, and the analyses that passes share.

The names here are public. The other modules of this package may change in any release.

What suits any target is at this level. `axis`, `gpu` and `ascend` build on it, `gpu` on `axis` too.
"""

from tritonpipe.ir.axis.analysis import AxisAnalysis
from tritonpipe.ir.axis.info import AxisInfo
from tritonpipe.ir.bindings import Operation, Value, mlir
from tritonpipe.ir.locations import user_frames, user_location
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import (
    ancestors,
    attribute,
    constant,
    element_type,
    nested,
    producer,
    shape,
    users,
)

__all__ = [
    "AxisAnalysis",
    "AxisInfo",
    "Module",
    "Operation",
    "Value",
    "ancestors",
    "attribute",
    "constant",
    "element_type",
    "mlir",
    "nested",
    "producer",
    "shape",
    "user_frames",
    "user_location",
    "users",
]
