"""The `affine` dialect's arithmetic."""

import operator
from collections.abc import Callable, Sequence
from typing import Any

from tritonpipe.emulator.dtypes import I64, Array
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.ir import mlir

ops = Registry()

Expression = Callable[[Sequence[Array]], Array]

_BINARY: dict[Any, Compute] = {
    mlir.AffineAddExpr: operator.add,
    mlir.AffineMulExpr: operator.mul,
    mlir.AffineModExpr: operator.mod,
    mlir.AffineFloorDivExpr: operator.floordiv,
    mlir.AffineCeilDivExpr: lambda left, right: -(-left // right),
}


def _expression(expression: Any, dimensions: int) -> Expression:
    if isinstance(expression, mlir.AffineConstantExpr):
        number = I64.type(expression.value)
        return lambda operands: number
    if isinstance(expression, mlir.AffineDimExpr):
        return operator.itemgetter(expression.position)
    if isinstance(expression, mlir.AffineSymbolExpr):
        return operator.itemgetter(dimensions + expression.position)
    combine = _BINARY[type(expression)]
    left, right = (_expression(side, dimensions) for side in (expression.lhs, expression.rhs))
    return lambda operands: combine(left(operands), right(operands))


@ops.pure("affine.apply", "affine.min", "affine.max")
def apply(op: Op) -> Compute:
    affine_map = op.operation.attributes["map"].value
    results = [_expression(result, affine_map.n_dims) for result in affine_map.results]
    if len(results) == 1:
        (only,) = results
        return lambda *operands: only(operands)
    pick = min if op.name == "affine.min" else max
    return lambda *operands: pick([result(operands) for result in results])
