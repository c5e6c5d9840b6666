"""Branches between blocks, and calls."""

from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import I8, Array
from tritonpipe.emulator.errors import AssertionFailed
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.values import with_batch_axis

ops = Registry()
ops.terminator("func.return", "tt.return")


@ops.branch("cf.br")
def br(op: Op) -> Compute:
    decision = np.int8(0), [range(len(op.operands))]
    return lambda *operands: decision


@ops.branch("cf.cond_br")
def cond_br(op: Op) -> Compute:
    passed = op.groups()[1:]
    return lambda condition, *operands: ((~condition).astype(I8), passed)


@ops.framed("func.call", "tt.call")
def call(op: Op) -> Compute:
    callee, has_one_result = op.function(op.get("callee")), len(op.results) == 1

    def run(frame: Frame, *arguments: Any) -> Any:
        results = callee(frame.context, frame.programs, arguments)
        return results[0] if has_one_result else results

    return run


@ops.framed("cf.assert", "tt.assert")
def assertion(op: Op) -> Compute:
    message, rank = op.get("message", op.get("msg")), op.operands[0].rank

    def run(frame: Frame, condition: Array) -> None:
        if not condition.all():
            by_program = with_batch_axis(condition, rank)
            first = np.argmin(by_program.reshape(len(by_program), -1).all(axis=1))
            x, y, z = frame.programs[first].tolist()
            raise AssertionFailed(message, program=(x, y, z))

    return run
