"""Spells a launch's arguments as Triton's JIT would specialize them.

The JIT's own binder serves only the back ends of the Triton that loaded the script, which need not
be the target's. `tests/functional/test_bundles.py` checks that the two agree.
"""

from __future__ import annotations

import numbers
import os
import re
from types import SimpleNamespace
from typing import Any

import triton.language as tl
from triton.runtime.jit import mangle_type

from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.capture.absent import Absent
from tritonpipe.worker.capture.messages import Runtime

_ANNOTATED_TYPE = re.compile(r"\*k?\w+|[iu]\d+|(fp|bf)\d\w*")
_SIZED_INTEGER = re.compile(r"(?:tl\.)?(u?)int(\d+)")
_TWO_GIB = 2**31
# The JIT specializes a tuple's members, whatever the parameter asks for.
_TUPLE_MEMBER = SimpleNamespace(
    name="a tuple's member",
    annotation="",
    is_const=False,
    is_constexpr=False,
    do_not_specialize=False,
    do_not_specialize_on_alignment=False,
)


def spell(value: Any, parameter: Any, runtime: Runtime) -> Any:
    """`*fp32:16`, `constexpr` and the like, or a list of them for a tuple."""
    if parameter.is_constexpr or _is_constant(value):
        return "constexpr"
    if isinstance(value, Absent):
        raise TypeError(f"'{parameter.name}' is the result of a stand-in ({Absent.__name__})")
    if isinstance(value, tuple):
        return [spell(member, _TUPLE_MEMBER, runtime) for member in value]
    annotated = _annotated_type(parameter, runtime)
    kind = annotated or _type_of(value, parameter.is_const)
    if parameter.do_not_specialize or kind in ("u1", "i1") or kind[:2] in ("fp", "bf"):
        return kind
    if isinstance(value, int) and value == 1:
        return kind if annotated and runtime.heeds_all_annotations else f"{kind}:1"
    hints = [] if parameter.do_not_specialize_on_alignment or not _aligned(value) else ["16"]
    if runtime.marks_small_buffers and _within_two_gib(value):
        hints.append("2gb")
    return ":".join([kind, *hints])


def constants_in(value: Any, spelling: Any) -> Any:
    """The value, with None for each member of a tuple that is known only at run time."""
    if isinstance(spelling, list):
        return getattr(value, "_make", tuple)(map(constants_in, value, spelling))
    if spelling != "constexpr":
        return None
    return value.value if isinstance(value, tl.constexpr) else value


def needs_value(value: Any, spelling: Any) -> bool:
    """Whether the type leaves something unsaid: a constant, or the names of a tuple's fields."""
    if isinstance(spelling, list):
        members = value or [None] * len(spelling)
        return hasattr(value, "_fields") or any(map(needs_value, members, spelling))
    return bool(spelling == "constexpr")


def element_type(tensor: Any) -> str:
    return _type_of(tensor, const=False).lstrip("*")


def _annotated_type(parameter: Any, runtime: Runtime) -> str:
    if runtime.heeds_all_annotations or not parameter.annotation:
        return parameter.annotation if _ANNOTATED_TYPE.fullmatch(parameter.annotation) else ""
    sized = _SIZED_INTEGER.fullmatch(str(parameter._param.annotation))
    return f"{sized[1] or 'i'}{sized[2]}" if sized else ""


def _is_constant(value: Any) -> bool:
    constant = value is None or isinstance(value, (str, tl.constexpr, tl.dtype))
    return constant or jit_api.decorator_of(value) is not None


def _type_of(value: Any, const: bool) -> str:
    if isinstance(value, bool):
        return "i1"
    if isinstance(value, numbers.Real) and not isinstance(value, int):
        return "fp32"
    kind: str = re.sub(r"^\*u1$", "*i1", mangle_type(value))
    return kind.replace("*", "*k") if const else kind


def _aligned(value: Any) -> bool:
    address = value.data_ptr() if hasattr(value, "data_ptr") else value
    return isinstance(address, int) and address % 16 == 0


def _within_two_gib(value: Any) -> bool:
    if os.environ.get("AMDGCN_USE_BUFFER_OPS", "1").lower() not in ("1", "true", "on"):
        return False
    if hasattr(value, "ptr_range"):
        return bool(value.ptr_range() < _TWO_GIB)
    return hasattr(value, "untyped_storage") and value.untyped_storage().size() < _TWO_GIB
