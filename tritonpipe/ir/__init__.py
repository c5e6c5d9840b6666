"""MLIR modules as passes read them, and the analyses that passes share.

The names here are public, as are those of `gpu` and `ascend`. The modules that define them may
change in any release.
"""

from tritonpipe.ir.axis.analysis import AxisAnalysis
from tritonpipe.ir.axis.info import AxisInfo
from tritonpipe.ir.bindings import Operation, Value, mlir
from tritonpipe.ir.blocks import blocks
from tritonpipe.ir.casts import CASTS, Cast, Shortcut, cast_shortcut
from tritonpipe.ir.integers import is_power_of_two, next_power_of_two
from tritonpipe.ir.locations import user_frames, user_location
from tritonpipe.ir.loops import LOOPS, estimated_runs, trip_count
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
from tritonpipe.ir.samples import Array, Samples, UnknownTripsError
from tritonpipe.ir.signatures import passed_arguments
from tritonpipe.ir.traversal import backward_slice, connected, solve, spread
from tritonpipe.ir.value_flow import INDUCTION, MERGE, PARAMETER, Node, ValueFlow
from tritonpipe.ir.value_types import element_bits, value_type
from tritonpipe.ir.wide_integers import i64_sources
from tritonpipe.ir.wording import dimensions
from tritonpipe.model.sizes import size

__all__ = [
    "CASTS",
    "INDUCTION",
    "LOOPS",
    "MERGE",
    "PARAMETER",
    "Array",
    "AxisAnalysis",
    "AxisInfo",
    "Cast",
    "Module",
    "Node",
    "Operation",
    "Samples",
    "Shortcut",
    "UnknownTripsError",
    "Value",
    "ValueFlow",
    "ancestors",
    "attribute",
    "backward_slice",
    "blocks",
    "cast_shortcut",
    "connected",
    "constant",
    "dimensions",
    "element_bits",
    "element_type",
    "estimated_runs",
    "i64_sources",
    "is_power_of_two",
    "mlir",
    "nested",
    "next_power_of_two",
    "passed_arguments",
    "producer",
    "shape",
    "size",
    "solve",
    "spread",
    "trip_count",
    "user_frames",
    "user_location",
    "users",
    "value_type",
]
