import math
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import (
    Node,
    ValueFlow,
    ancestors,
    connected,
    constant,
    element_type,
    estimated_runs,
    passed_arguments,
    user_location,
)

_FP64_IN_MEMORY = re.compile(r"!tt\.(ptr|tensordesc)<(tensor<)?(\d+x)*f64\b")
_ARITHMETIC = re.compile(
    r"arith\.(add|sub|mul|div|rem|neg|cmp|m(ax|in)(num|imum))f|math\."
    r"|tt\.(dot|reduce|scan|clampf|precise_|\w*elementwise)"
)
# Triton gives a Python float this type if it is a normal number of it, and otherwise fp64.
_FP32_RANGE = (2.0**-126, (2 - 2.0**-23) * 2.0**127)
_MAX_LINES = 5


class _Cause(NamedTuple):
    """How fp64 enters the arithmetic. For a cast, neither is set."""

    argument: str | None
    constant: float | None


@dataclass(frozen=True)
class UnintendedFp64(Pass):
    """Arithmetic in fp64, in a kernel that keeps no fp64 in memory.

    ## What it finds

    The line where fp64 enters arithmetic, once for all that follows from it. The finding names the
    way in: an fp64 scalar argument, a constant that fp32 cannot hold (`eps = 1e-50`), or a cast.

    It stays quiet if the kernel has a pointer to fp64, if an fp64 scalar is cast down before it is
    used, and if the value is made from its bits or taken apart into them.

    ## Why it matters

    One fp64 operand promotes the whole expression. Most GPUs have few fp64 units, each value
    takes two registers, and functions such as `exp` become long routines. Ascend 910B has no fp64.

    ## Example

    ```python
    y = 1 / (1 + tl.exp(-x * scale))  # scale is fp64
    ```

    ## Fix

    Cast it down before it meets anything else. If the precision is meant, add
    `# tritonpipe: ignore[unintended-fp64]` to the line.

    ```python
    y = 1 / (1 + tl.exp(-x * scale.to(tl.float32)))
    ```
    """

    name = "unintended-fp64"
    reads = "ttir"

    def run(self, unit: Unit) -> Iterator[Finding]:
        text = unit.inputs[0].text
        if "f64" not in text or _FP64_IN_MEMORY.search(text):
            return
        for group in connected(filter(_carries_fp64, unit.module.analysis(ValueFlow).nodes)):
            if any(node.kind.endswith(".bitcast") for node in group):
                continue
            work = [node for node in group if _ARITHMETIC.match(node.kind)]
            for cause, entry in _entries(work, unit).items():
                yield self._report(cause, entry, work)

    def _report(self, cause: _Cause, entry: Node, work: list[Node]) -> Finding:
        argument, number = cause
        if argument:
            why, help = f"`{argument}` is an fp64 scalar", f"write `{argument}.to(tl.float32)`"
        elif number:
            why = f"the constant {number:g} does not fit in fp32"
            help = "use a constant between 1.2e-38 and 3.4e38 in size, or 0 or infinity"
        else:
            why, help = "an operand is tl.float64", "make its casts and constants tl.float32"
        return self.finding(
            entry.op,
            f"this arithmetic is in fp64, because {why}",
            details=[
                f"no pointer is to fp64, yet {len(work)} of the kernel's operations are in it"
            ],
            help=help,
            data={"argument": argument, "constant": number, "operations": len(work)},
            related=_later_lines(entry, work),
            cost=sum(node.type.elements * estimated_runs(node.op) for node in work),
        )


def _carries_fp64(node: Node) -> bool:
    """Whether it is fp64, or compares or bitcasts fp64.

    Constants are left out, since unrelated work shares them. So is the inside of a combiner, for
    which its reduce stands.
    """
    consumed = node.inputs if node.kind in ("arith.cmpf", "tt.bitcast", "arith.bitcast") else []
    if not any(value.type.element == "f64" for value in (node, *consumed)):
        return False
    reductions = (op for op in ancestors(node.op) if op.name in ("tt.reduce", "tt.scan"))
    in_combiner = any(
        str(element_type(result)) == "f64" for op in reductions for result in op.results
    )
    return node.kind != "arith.constant" and not in_combiner


def _entries(work: list[Node], unit: Unit) -> dict[_Cause, Node]:
    """The first operation, and the first to use each further argument or constant."""
    entries: dict[_Cause, Node] = {}
    for node in work:
        operands = [operand.origin for operand in node.inputs if operand.type.element == "f64"]
        argument = next((_name(operand, unit) for operand in operands if operand.is_argument), None)
        cause = _Cause(argument, _forcing_constant(operands))
        if any(cause) or not entries:
            entries.setdefault(cause, node)
    return entries


def _later_lines(entry: Node, work: list[Node]) -> list[Related]:
    places = (user_location(node.op) for node in work if node.position >= entry.position)
    lines = {(place.file, place.line): place for place in places if place}
    return [Related(place, "this is in fp64 too") for place in lines.values()][1:_MAX_LINES]


def _name(argument: Node, unit: Unit) -> str:
    """triton-ascend's IR has no names, so there the signature gives it."""
    name = argument.argument_name
    if not name.startswith("%"):
        return name
    passed = passed_arguments(unit.signature)
    return passed[argument.value.arg_number] if passed else name


def _forcing_constant(operands: list[Node]) -> float | None:
    """A constant that fp32 cannot hold. Any other may just have been promoted."""
    least, most = _FP32_RANGE
    for operand in operands:
        number = constant(operand.value)
        if number and math.isfinite(number) and not least <= abs(number) <= most:
            return number
    return None
