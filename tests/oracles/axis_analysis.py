"""Prints Triton's own axis analysis of each IR file given, as JSON. Run it with Triton 3.9.

The wheel has no `-test-print-alignment`, but its library exports the analysis.
"""

import ctypes
import json
import sys

from triton._C import libtriton
from triton.backends.compiler import GPUTarget
from triton.compiler import make_backend

ANALYSIS = "_ZN4mlir6triton22ModuleAxisInfoAnalysis"
library = ctypes.CDLL(libtriton.__file__)
construct = library[f"{ANALYSIS}C2ENS_8ModuleOpEPFPNS0_16AxisInfoAnalysisEPNS_14DataFlowSolverEE"]
load_default = library[
    "_ZN4mlir6triton16AxisInfoAnalysis19loadDefaultAnalysisEPNS_14DataFlowSolverE"
]
look_up = library[f"{ANALYSIS}11getAxisInfoENS_5ValueE"]


class SmallVector(ctypes.Structure):
    _fields_ = (
        ("data", ctypes.POINTER(ctypes.c_int64)),
        ("size", ctypes.c_uint32),
        ("capacity", ctypes.c_uint32),
        ("inline", ctypes.c_int64 * 6),
    )


class AxisInfo(ctypes.Structure):
    _fields_ = (
        ("vectors", SmallVector * 3),
        ("number", ctypes.c_uint64),
        ("bits", ctypes.c_uint32),
        ("padding", ctypes.c_uint32),
        ("is_constant", ctypes.c_bool),
    )


look_up.restype = ctypes.POINTER(AxisInfo)


def operation_in(module):
    """The `Operation *` inside a nanobind instance, whose header says where its payload is."""
    payload = id(module) + ctypes.c_int32.from_address(id(module) + 16).value
    if not ctypes.c_uint32.from_address(id(module) + 20).value & 4:
        payload = ctypes.c_void_p.from_address(payload).value
    return ctypes.c_void_p.from_address(payload)


def describe(info):
    number = None
    if info.is_constant:
        number = info.number - (info.number >> info.bits - 1 << info.bits)
    return [*(vector.data[: vector.size] for vector in info.vectors), number]


def analyse(path, context):
    """A row for each result, with an operation's after those of the operations inside it."""
    module = libtriton.ir.parse_mlir_module(path, context)
    analysis = ctypes.create_string_buffer(4096)
    construct(analysis, operation_in(module), load_default)
    rows = []

    def visit(op):
        for index in range(op.get_num_results()):
            rows.append(describe(look_up(analysis, ctypes.c_void_p(op.get_result(index).id()))[0]))

    module.walk(visit)
    return rows


if __name__ == "__main__":
    context = libtriton.ir.context()
    libtriton.ir.load_dialects(context)
    for target in (GPUTarget("cuda", 90, 32), GPUTarget("hip", "gfx942", 64)):
        make_backend(target).load_dialects(context)
    json.dump([analyse(path, context) for path in sys.argv[1:]], sys.stdout)
