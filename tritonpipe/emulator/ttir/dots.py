"""Matrix products. Inputs are cut to the stated precision, and sums are made in f32 or wider."""

from collections.abc import Callable

import ml_dtypes
import numpy as np

from tritonpipe.emulator import dtypes
from tritonpipe.emulator.dtypes import BF16, F16, F32, F64, Array, to_float, unsigned, widen
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.values import Type, compact, dense
from tritonpipe.ir import ancestors, mlir

ops = Registry()

_TF32, _BF16X3_OR_HF32 = 0, 3
_E4M3, _E5M2, _E2M1, _BF16, _FP16 = 0, 1, 4, 5, 6
_FORMATS = {
    _E4M3: np.dtype(ml_dtypes.float8_e4m3fn),
    _E5M2: np.dtype(ml_dtypes.float8_e5m2),
    _BF16: BF16,
    _FP16: F16,
}
_E2M1_VALUES = np.array([0, 0.5, 1, 1.5, 2, 3, 4, 6, -0.0, -0.5, -1, -1.5, -2, -3, -4, -6], F32)


def _is_triton_3_2(op: Op) -> bool:
    """Later releases name each argument in its location. triton-ascend is based on 3.2."""
    function = next(outer for outer in ancestors(op.operation) if outer.name == "tt.func")
    arguments = function.regions[0].blocks[0].arguments
    return not any(isinstance(argument.location, mlir.NameLoc) for argument in arguments)


def _to_tf32(value: Array) -> Array:
    """Tensor cores ignore the low bits. They do not round."""
    return (unsigned(value) & np.uint32(0xFFFFE000)).view(F32)


def _to_two_bf16(value: Array) -> Array:
    high = value.astype(BF16).astype(F32)
    return np.where(np.isfinite(high), high + (value - high).astype(BF16).astype(F32), high)


def _input_rounding(op: Op) -> Callable[[Array], Array]:
    """tf32x3 and bf16x6 keep about all of an f32, and are computed as `ieee`."""
    precision, dtype = op.get("inputPrecision"), op.operands[0].dtype
    if not dtypes.is_float(dtype):
        return lambda value: value.astype(F64)
    if dtype == F32 and precision == _TF32:
        return _to_tf32
    if dtype == F32 and precision == _BF16X3_OR_HF32:
        return dtypes.to_hf32 if _is_triton_3_2(op) else _to_two_bf16
    return widen


def _multiply_add(left: Array, right: Array, addend: Array) -> Array:
    product = compact(np.matmul(_for_blas(left), _for_blas(right)))
    if dtypes.is_float(addend.dtype):
        return to_float(product + widen(addend), addend.dtype)
    return product.astype(np.int64).astype(addend.dtype) + addend


def _for_blas(matrices: Array) -> Array:
    return matrices if all(matrices.strides[-2:]) else matrices.copy()


@ops.pure("tt.dot")
def dot(op: Op) -> Compute:
    cut, left_shape, right_shape = _input_rounding(op), op.operands[0].shape, op.operands[1].shape
    return lambda left, right, addend: _multiply_add(
        dense(cut(left), left_shape), dense(cut(right), right_shape), addend
    )


@ops.pure("tt.dot_scaled")
def dot_scaled(op: Op) -> Compute:
    if op.get("a_elem_type") is None:
        formats, scales = [op.get("lhs_type"), op.get("rhs_type")], [3, 4][: len(op.operands) - 3]
        positions: list[int | None] = [*scales, None][:2]
    else:
        formats = [op.get("a_elem_type"), op.get("b_elem_type")]
        positions = [group[0] if group else None for group in op.groups()[3:]]
    if not set(formats) <= {*_FORMATS, _E2M1}:
        raise op.unsupported("of 6-bit floats")
    types, packs_k = op.operands, [op.get("lhs_k_pack", True), op.get("rhs_k_pack", True)]
    # triton-ascend takes a scale as a signed exponent, where the standard adds 127.
    is_signed = op.get("a_elem_type") is None

    def operand(side: int, operands: tuple[Array, ...]) -> Array:
        """With the summed axis last."""
        values = dense(operands[side], types[side].shape)
        values = _unpacked(
            values.swapaxes(-1, -2) if side else values, formats[side], packs_k[side]
        )
        if (at := positions[side]) is None:
            return values
        factors = _factors(operands[at], types[at], is_signed)
        return values * factors.repeat(values.shape[-1] // factors.shape[-1], -1)

    return lambda *operands: _multiply_add(
        operand(0, operands), operand(1, operands).swapaxes(-1, -2), operands[2]
    )


def _unpacked(values: Array, format: int, packs_k: bool) -> Array:
    if format != _E2M1:
        return widen(values.view(_FORMATS[format]))
    axis, octets, shape = -1 if packs_k else -2, unsigned(values), list(values.shape)
    shape[axis] *= 2
    return _E2M1_VALUES[np.stack([octets & 15, octets >> 4], axis).reshape(shape)]


def _factors(scales: Array, type: Type, is_signed: bool) -> Array:
    scales = dense(scales, type.shape)
    if dtypes.is_float(type.dtype):
        return widen(scales)
    if is_signed:
        return np.ldexp(np.float32(1), scales)
    return scales.view(ml_dtypes.float8_e8m0fnu).astype(F32)
