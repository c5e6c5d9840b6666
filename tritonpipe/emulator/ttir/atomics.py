"""Atomics. Lanes that meet at one element take turns, in the order of programs and then lanes."""

from collections.abc import Iterator
from itertools import count

import numpy as np

from tritonpipe.emulator.dtypes import Array, is_float, unsigned
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry
from tritonpipe.emulator.ttir.access import Accessor
from tritonpipe.emulator.ttir.pointers import Pointer

ops = Registry()

_RMW_KINDS = ("and", "or", "xor", "add", "add", "max", "min", "umax", "umin", "exchange")
_COMMUTING: dict[str, np.ufunc] = {
    "and": np.bitwise_and,
    "or": np.bitwise_or,
    "xor": np.bitwise_xor,
    "add": np.add,
    "max": np.maximum,
    "min": np.minimum,
    "umax": np.maximum,
    "umin": np.minimum,
}
_POLLS_BEFORE_TIMEOUT = 64


def read_modify_write(accessor: Accessor, kind: str, *, is_read: bool) -> Compute:
    """Returns a function of the frame, the pointers, the operand and the mask."""
    combine = _COMMUTING.get(kind)
    if is_float(accessor.dtype) and kind in ("max", "min"):
        combine = np.fmax if kind == "max" else np.fmin

    def run(frame: Frame, pointer: Pointer, operand: Array, mask: Array | None = None) -> Array:
        def apply(elements: Array, indices: Array, valid: Array) -> Array:
            given, found = np.broadcast_to(operand, valid.shape)[valid], elements[indices]
            target = elements
            if kind in ("umax", "umin"):
                target, given = unsigned(elements), unsigned(given)
            if combine and not is_read:
                combine.at(target, indices, given)
                return found
            if combine and len(elements) ** 2 < len(indices):
                for at in range(len(elements)):
                    lanes = indices == at
                    steps = np.append(target[at], given[lanes])
                    held = combine.accumulate(steps, dtype=steps.dtype)
                    found[lanes], target[at] = held[:-1].view(found.dtype), held[-1]
                return found
            for lanes in _turns(indices, len(elements)):
                at = indices[lanes]
                found[lanes] = elements[at]
                target[at] = combine(target[at], given[lanes]) if combine else given[lanes]
            return found

        order = kind if combine else "store"
        return accessor.update(frame, pointer, operand, mask, apply, order, is_read=is_read)

    return run


def _turns(indices: Array, distinct: int) -> Iterator[Array]:
    """The first lane at each element, then the second, and so on."""
    if len(indices) == distinct:
        yield slice(None)
        return
    order, counts = np.argsort(indices, kind="stable"), np.bincount(indices)
    firsts = np.cumsum(counts) - counts
    for turn in range(counts.max()):
        yield order[firsts[counts > turn] + turn]


def _is_used(op: Op) -> bool:
    return bool(list(op.operation.results[0].uses))


@ops.framed("tt.atomic_rmw")
def atomic_rmw(op: Op) -> Compute:
    accessor = Accessor(op, op.result.shape, op.result.dtype)
    return read_modify_write(
        accessor, _RMW_KINDS[op.get("atomic_rmw_op") - 1], is_read=_is_used(op)
    )


@ops.framed("tt.atomic_cas")
def atomic_cas(op: Op) -> Compute:
    accessor = Accessor(op, op.result.shape, op.result.dtype)

    def run(frame: Frame, pointer: Pointer, expected: Array, desired: Array) -> Array:
        def apply(elements: Array, indices: Array, valid: Array) -> Array:
            old, new = (np.broadcast_to(side, valid.shape)[valid] for side in (expected, desired))
            found = elements[indices]
            for lanes in _turns(indices, len(elements)):
                found[lanes] = held = elements[indices[lanes]]
                matches = unsigned(held) == unsigned(old[lanes])
                elements[indices[lanes]] = np.where(matches, new[lanes], held)
            return found

        return accessor.update(frame, pointer, desired, None, apply, "store", is_read=True)

    return run


@ops.framed("tt.atomic_poll")
def atomic_poll(op: Op) -> Compute:
    """A time limit counts polls, so that the result does not depend on this machine's speed."""
    accessor = Accessor(op, op.result.shape, op.operands[0].dtype)

    def run(frame: Frame, pointer: Pointer, expected: Array, limit: Array | None = None) -> Array:
        seen: Array = np.False_
        for polls in count():
            seen = seen | (accessor.load(frame, pointer) == expected)
            is_late = limit is not None and (polls >= _POLLS_BEFORE_TIMEOUT or not limit.any())
            if seen.all() or is_late:
                break
            frame.context.check_deadline()
            frame.context.wait()
        return seen

    return run
