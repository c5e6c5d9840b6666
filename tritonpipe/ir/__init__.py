"""MLIR modules as passes read them, and the analyses that passes share.

The names here are public. The other modules of this package may change in any release.
"""

from tritonpipe.ir.axis import AxisAnalysis
from tritonpipe.ir.axis_info import AxisInfo
from tritonpipe.ir.bindings import Operation, Value, mlir
from tritonpipe.ir.locations import user_frames, user_location
from tritonpipe.ir.module import Module, nested
from tritonpipe.ir.operations import (
    ancestors,
    attribute,
    constant,
    element_type,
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
