"""Numeric casts, and when two in a row can be one."""

from typing import NamedTuple

from tritonpipe.ir.bindings import Operation
from tritonpipe.ir.operations import element_type, users
from tritonpipe.ir.value_types import element_bits

CASTS = tuple(
    f"arith.{name}"
    for name in (
        "extf",
        "truncf",
        "extsi",
        "extui",
        "trunci",
        "sitofp",
        "uitofp",
        "fptosi",
        "fptoui",
    )
)
_HALVES = ("f16", "bf16")
_SIGNIFICAND_BITS = {"bf16": 8, "f16": 11, "f32": 24, "f64": 53}


class Cast(NamedTuple):
    name: str
    """The `arith` operation without its dialect, such as `extf`. Empty if nothing is left to do."""
    source: str
    target: str

    @classmethod
    def of(cls, op: Operation) -> "Cast":
        source, target = element_type(op.operands[0]), element_type(op.result)
        return cls(op.name.removeprefix("arith."), str(source), str(target))

    @property
    def is_from_half(self) -> bool:
        return self.source in _HALVES

    @property
    def keeps_value(self) -> bool:
        if self.name in ("sitofp", "uitofp"):
            return element_bits(self.source) <= _SIGNIFICAND_BITS.get(self.target, 0)
        return self.name.startswith("ext")


class Shortcut(NamedTuple):
    """What can stand in for two casts."""

    cast: Cast
    exact_bits: int | None = None
    """If set, it gives the same result only for integers of at most this many bits."""

    @property
    def exact(self) -> bool:
        return self.exact_bits is None


def cast_shortcut(first: Operation, second: Operation) -> Shortcut | None:
    """What can replace two casts in a row, or None if both are needed."""
    if _is_marked(first) or _is_marked(second):
        return None
    return shortcut(Cast.of(first), Cast.of(second))


def shortcut(first: Cast, second: Cast) -> Shortcut | None:
    """None where the type between them has a purpose, such as to round, wrap or saturate."""
    name = _direct_name(first, second)
    if name is None:
        return None
    direct = Cast(name, first.source, second.target)
    # An integer that is too large to be exact in fp32 overflows fp16, with or without fp32.
    if first.keeps_value or first.name == "trunci" or second.target == "f16":
        return Shortcut(direct)
    return Shortcut(direct, _SIGNIFICAND_BITS[first.target])


def _is_marked(op: Operation) -> bool:
    """triton-ascend attaches hints, such as a cast's `overflow_mode`, to its result."""
    return any(user.name == "annotation.mark" for user in users(op.result))


def _direct_name(first: Cast, second: Cast) -> str | None:
    """The one cast that does both: empty if none is needed, and None if both are."""
    growth = element_bits(second.target) - element_bits(first.source)
    match first.name, second.name:
        case "extf", _ if first.source == second.target:
            return ""
        case "extf", _ if first.is_from_half or first.source not in _SIGNIFICAND_BITS:
            return None  # Triton itself converts these by way of fp32.
        case ("extf", _) | ("trunci", "trunci"):
            return second.name
        case "extsi" | "extui", "trunci":
            if growth == 0:
                return ""
            return first.name if growth > 0 else "trunci"
        case ("extsi", "extsi" | "sitofp") | ("extui", "extui" | "uitofp"):
            return second.name
        # After `extui` the sign bit is clear, so a signed cast does what the unsigned one would.
        case "extui", "extsi":
            return "extui"
        case "extui", "sitofp":
            return "uitofp"
        case "sitofp" | "uitofp", "extf" if first.keeps_value:
            return first.name
        case "sitofp" | "uitofp", _ if first.target in ("f32", "f64"):
            return _from_integer(first, second, growth)
    return None


def _from_integer(first: Cast, second: Cast, growth: int) -> str | None:
    """The same, for an integer that becomes fp32 or fp64 on its way to another type."""
    match first.name, second.name:
        case _, "truncf":
            return first.name
        case ("sitofp", "fptosi") | ("uitofp", "fptoui") if growth == 0:
            return ""
        case "sitofp", "fptosi" if growth > 0:
            return "extsi"
        case "uitofp", "fptosi" | "fptoui" if growth > 0:
            return "extui"
    return None
