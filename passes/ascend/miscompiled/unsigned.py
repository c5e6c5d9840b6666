"""Operations on unsigned tensors that are compiled as the signed ones."""

from collections.abc import Iterator
from typing import NamedTuple

from tritonpipe.ir import Operation, attribute, element_type, producer, shape, users
from tritonpipe.ir.ascend import integer_bounds, provenance

from .defect import Defect, Lowering, lowered


class _Kind(NamedTuple):
    noun: str
    signed_forms: tuple[str, ...]
    help: str


_FLIP = "flip the top bit of both operands with `^`, compare them as signed, and flip it back"
_KINDS = {
    "arith.shrui": _Kind(
        "shift",
        ("hivm.hir.vshr", "arith.shrsi"),
        "shift it as signed, then clear the new bits: `(x >> k) & ((1 << (bits - k)) - 1)`",
    ),
    "arith.maxui": _Kind("maximum", ("hivm.hir.vmax", "arith.maxsi"), _FLIP),
    "arith.minui": _Kind("minimum", ("hivm.hir.vmin", "arith.minsi"), _FLIP),
    "arith.extui": _Kind(
        "cast",
        ("hivm.hir.vcast",),
        "widen it as signed, then clear the new bits: `x.to(tl.int64) & 0xFFFFFFFF`",
    ),
    # The adapter has already made `tl.umulhi` signed. Scalars are widened, then multiplied.
    "arith.mulsi_extended": _Kind(
        "product",
        ("arith.mulsi_extended", "arith.extsi"),
        "widen both to i64, clear their upper halves, multiply, and take `>> 32`",
    ),
}


def lost_unsigned(lowering: Lowering) -> Iterator[Defect]:
    for op in lowering.adapter.walk(*_KINDS):
        kind, parts = _KINDS[op.name], _with_extensions(lowered(op, lowering.hivm))
        signed = next((part.name for part in parts if _is_signed_form(part, op, kind)), None)
        if not signed or not _may_have_top_bit(op, lowering) or _drops_new_bits(op, lowering):
            continue
        if provenance(op)[0].file.endswith("triton/language/random.py"):
            yield _other_random_numbers(op)
        else:
            yield Defect(
                name="lost-unsigned",
                op=op,
                message=f"this unsigned {kind.noun} is wrong for values whose top bit is set",
                evidence=f"HIVM has the signed {signed.rpartition('.')[2]}",
                help=kind.help,
                severity="warning",
            )


def _with_extensions(parts: list[Operation]) -> list[Operation]:
    """Products of one scalar share its extension, which has the location of the first."""
    factors = (factor for part in parts if part.name == "arith.muli" for factor in part.operands)
    return parts + [op for op in map(producer, factors) if op and op.name == "arith.extsi"]


def _other_random_numbers(op: Operation) -> Defect:
    return Defect(
        name="random-numbers",
        op=op,
        message="these random numbers are not those that a GPU gives for the same seed",
        evidence="HIVM does Philox's unsigned arithmetic as signed",
        help="to compare results with another device's, pass the numbers in as a tensor",
        severity="note",
    )


def _is_signed_form(part: Operation, op: Operation, kind: _Kind) -> bool:
    """Bytes are first widened, rightly, and then the signed operation does no harm."""
    if part.name not in kind.signed_forms or "unsigned" in str(attribute(part, "cast")):
        return False
    return str(element_type(part.operands[0])) == str(element_type(op.operands[0]))


def _drops_new_bits(op: Operation, lowering: Lowering) -> bool:
    """Whether a cast or a mask cuts off all the bits that a shift brings in."""
    if op.name != "arith.shrui" or not (ends := integer_bounds(lowering.adapter, op.operands[1])):
        return False
    kept = element_type(op.results[0]).width - ends[1]
    return all(_keeps_only(kept, user, lowering) for user in users(op.results[0]))


def _keeps_only(low_bits: int, op: Operation, lowering: Lowering) -> bool:
    if op.name == "arith.trunci":
        return int(element_type(op.results[0]).width) <= low_bits
    if op.name != "arith.andi":
        return False
    masks = filter(None, (integer_bounds(lowering.adapter, side) for side in op.operands))
    return any(low >= 0 and high.bit_length() <= low_bits for low, high in masks)


def _may_have_top_bit(op: Operation, lowering: Lowering) -> bool:
    first = op.operands[0]
    is_scalar = not shape(first) and op.name != "arith.mulsi_extended"
    if is_scalar or str(element_type(first)) == "i1":
        return False
    operands = [first] if op.name == "arith.shrui" else op.operands
    bounds = (integer_bounds(lowering.adapter, operand) for operand in operands)
    return any(ends is not None and ends[0] < 0 for ends in bounds)
