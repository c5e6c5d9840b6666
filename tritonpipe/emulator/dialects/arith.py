"""The `arith` dialect. Each function takes scalars, tensors and batches alike."""

import operator
from typing import Any

import numpy as np

from tritonpipe.emulator import dtypes
from tritonpipe.emulator.dtypes import BOOL, Array, signed, unsigned, widen
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.values import rearrange, splat
from tritonpipe.ir import mlir

ops = Registry()


@ops.pure("arith.constant")
def constant(op: Op) -> Compute:
    held, dtype = op.operation.attributes["value"], op.result.dtype
    if dtype.hasobject:
        raise op.unsupported(f"of type {op.result.text}")
    if isinstance(held, mlir.DenseElementsAttr) and held.is_splat:
        held = held.get_splat_value()
    if isinstance(held, mlir.DenseElementsAttr):
        numbers = [_number(held[at], dtype) for at in range(len(held))]
        value = np.array(numbers, dtype).reshape(op.result.shape)
    else:
        value = _number(held.value, dtype)
    return lambda: value


def _number(number: Any, dtype: dtypes.DType) -> Array:
    if dtypes.is_float(dtype):
        return np.float64(number).astype(dtype)
    return dtypes.integer(int(number), dtype)


@ops.pure("ub.poison", "llvm.mlir.undef")
def poison(op: Op) -> Compute:
    value = dtypes.poison(op.result.dtype)
    return lambda: value


def divide(left: Array, right: Array) -> Array:
    """Rounds toward zero, as C does. Division by zero gives 0."""
    quotient = left // right
    return quotient + (((left ^ right) < 0) & (quotient * right != left) & (right != 0))


def remainder(left: Array, right: Array) -> Array:
    return left - divide(left, right) * right


def _ceil_divide(left: Array, right: Array) -> Array:
    return left // right + (left % right != 0)


def multiply_high(left: Array, right: Array) -> Array:
    """The upper half of the product, with the operands read as unsigned."""
    return _multiply_high(unsigned(left), unsigned(right)).view(left.dtype)


def multiply_high_signed(left: Array, right: Array) -> Array:
    return multiply_high(left, right) - (left < 0) * right - (right < 0) * left


def _multiply_high(left: Array, right: Array) -> Array:
    bits = left.dtype.itemsize * 8
    if bits < 64:
        return (np.multiply(left, right, dtype=np.uint64) >> np.uint64(bits)).astype(left.dtype)
    half, low = np.uint64(32), np.uint64(2**32 - 1)
    middle = (left >> half) * (right & low) + ((left & low) * (right & low) >> half)
    carry = (middle & low) + (left & low) * (right >> half)
    return (left >> half) * (right >> half) + (middle >> half) + (carry >> half)


BITWISE: dict[str, Compute] = {"andi": operator.and_, "ori": operator.or_, "xori": operator.xor}
SIGNED: dict[str, Compute] = {
    "addi": operator.add,
    "subi": operator.sub,
    "muli": operator.mul,
    "divsi": divide,
    "remsi": remainder,
    "floordivsi": operator.floordiv,
    "ceildivsi": _ceil_divide,
    "maxsi": np.maximum,
    "minsi": np.minimum,
    "shli": operator.lshift,
    "shrsi": operator.rshift,
}
UNSIGNED: dict[str, Compute] = {
    "divui": operator.floordiv,
    "remui": operator.mod,
    "ceildivui": _ceil_divide,
    "maxui": np.maximum,
    "minui": np.minimum,
    "shrui": operator.rshift,
}


def _names(table: dict[str, Compute]) -> list[str]:
    return [f"arith.{name}" for name in table]


@ops.pure(*_names(BITWISE))
def bitwise(op: Op) -> Compute:
    return BITWISE[op.name.removeprefix("arith.")]


@ops.pure(*_names(SIGNED))
def signed_binary(op: Op) -> Compute:
    compute = SIGNED[op.name.removeprefix("arith.")]
    if op.result.dtype == BOOL:
        return lambda left, right: dtypes.truncate(compute(signed(left), signed(right)), BOOL)
    return compute


@ops.pure(*_names(UNSIGNED))
def unsigned_binary(op: Op) -> Compute:
    compute, dtype = UNSIGNED[op.name.removeprefix("arith.")], op.result.dtype
    return lambda left, right: compute(unsigned(left), unsigned(right)).view(dtype)


@ops.pure("arith.mului_extended", "arith.mulsi_extended")
def multiply_extended(op: Op) -> Compute:
    high = multiply_high_signed if op.name == "arith.mulsi_extended" else multiply_high
    return lambda left, right: (left * right, high(left, right))


FLOAT: dict[str, Compute] = {
    "addf": operator.add,
    "subf": operator.sub,
    "mulf": operator.mul,
    "divf": operator.truediv,
    "remf": np.fmod,
    "maximumf": np.maximum,
    "minimumf": np.minimum,
    "maxnumf": np.fmax,
    "minnumf": np.fmin,
}


@ops.pure(*_names(FLOAT))
def float_binary(op: Op) -> Compute:
    compute, dtype = FLOAT[op.name.removeprefix("arith.")], op.result.dtype
    if dtype.itemsize >= 4:
        return compute
    # f32 has over twice the digits of these types, so rounding twice gives the same result.
    return lambda left, right: compute(widen(left), widen(right)).astype(dtype)


@ops.pure("arith.negf")
def negf(op: Op) -> Compute:
    return operator.neg


_ORDERS: list[Compute] = [operator.lt, operator.le, operator.gt, operator.ge]


@ops.pure("arith.cmpi")
def cmpi(op: Op) -> Compute:
    predicate: int = op.get("predicate")
    if predicate < 2:
        return operator.ne if predicate else operator.eq
    compare = _ORDERS[(predicate - 2) % 4]
    if predicate >= 6:
        return lambda left, right: compare(unsigned(left), unsigned(right))
    if op.operands[0].dtype == BOOL:
        return lambda left, right: compare(signed(left), signed(right))
    return compare


_ORDERED: list[Compute] = [
    lambda left, right: (left < right) & False,
    operator.eq,
    operator.gt,
    operator.ge,
    operator.lt,
    operator.le,
    lambda left, right: (left < right) | (left > right),
    lambda left, right: (left == left) & (right == right),
]
"""By predicate. Each of the predicates 8 to 15 is the negation of one of these."""
_NEGATED = {8: 6, 9: 5, 10: 4, 11: 3, 12: 2, 13: 1, 14: 7, 15: 0}


@ops.pure("arith.cmpf")
def cmpf(op: Op) -> Compute:
    predicate = op.get("predicate")
    compare = _ORDERED[_NEGATED.get(predicate, predicate)]
    if predicate in _NEGATED:
        return lambda left, right: ~compare(widen(left), widen(right))
    return lambda left, right: compare(widen(left), widen(right))


@ops.pure("arith.select")
def select(op: Op) -> Compute:
    missing_axes = op.result.rank - op.operands[0].rank

    def run(condition: Array, chosen: Any, other: Any) -> Any:
        if not condition.ndim:
            return chosen if condition else other
        condition = splat(condition, missing_axes)
        return rearrange(lambda *arms: np.where(condition, *arms), chosen, other)

    return run


def _to_integer(value: Array, dtype: dtypes.DType, kind: str) -> Array:
    """MLIR leaves overflow open. As in torch, a narrow integer is the low bits of an i32."""
    if dtype.itemsize < 4:
        return dtypes.truncate(dtypes.to_integer(value, dtypes.I32), dtype)
    return dtypes.to_integer(value, np.dtype(f"{kind}{dtype.itemsize}")).view(dtype)


_CASTS: dict[str, Compute] = {
    "extsi": lambda value, dtype: signed(value).astype(dtype),
    "extui": lambda value, dtype: unsigned(value).astype(dtype),
    "trunci": dtypes.truncate,
    "index_cast": lambda value, dtype: dtypes.truncate(signed(value), dtype),
    "index_castui": lambda value, dtype: dtypes.truncate(unsigned(value), dtype),
    "extf": dtypes.to_float,
    "truncf": dtypes.to_float,
    "sitofp": lambda value, dtype: dtypes.to_float(signed(value), dtype),
    "uitofp": lambda value, dtype: dtypes.to_float(unsigned(value), dtype),
    "fptosi": lambda value, dtype: _to_integer(value, dtype, "i"),
    "fptoui": lambda value, dtype: _to_integer(value, dtype, "u"),
    "bitcast": lambda value, dtype: value.view(dtype),
}


@ops.pure(*_names(_CASTS))
def cast(op: Op) -> Compute:
    convert, dtype = _CASTS[op.name.removeprefix("arith.")], op.result.dtype
    if dtype.hasobject or op.get("roundingmode", 0):
        raise op.unsupported(f"to {op.result.text}")
    return lambda value: convert(value, dtype)
