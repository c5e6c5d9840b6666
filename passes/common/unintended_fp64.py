import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir.gpu_loops import estimated_runs
from tritonpipe.ir.locations import user_location
from tritonpipe.ir.operations import constant
from tritonpipe.ir.value_flow import Node, ValueFlow
from tritonpipe.ir.value_groups import connected
from tritonpipe.ir.value_names import argument_name, is_argument, origin

_FP64_IN_MEMORY = re.compile(r"!tt\.(ptr|tensordesc)<(tensor<)?(\d+x)*f64\b")
_ARITHMETIC = re.compile(
    r"arith\.(add|sub|mul|div|rem|cmp|m(ax|in)(num|imum))f|math\.|tt\.(dot|clampf|precise_|\w*elementwise)"
)
# Triton gives a Python float this type if it is a normal number of it, and otherwise fp64.
_FP32_RANGE = (2.0**-126, (2 - 2.0**-23) * 2.0**127)
_MAX_RELATED = 4


@dataclass(frozen=True)
class UnintendedFp64(Pass):
    """Arithmetic in fp64, in a kernel that keeps no fp64 in memory.

    ## What it finds

    The line where fp64 enters arithmetic, once for all that follows from it. The finding names the
    way in: an fp64 scalar argument, a constant that fp32 cannot hold, such as `1e-50`, or a cast.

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
        nodes = unit.module.analysis(ValueFlow).nodes
        # Equal constants are shared, and would join computations that have nothing in common.
        wide = (node for node in nodes if _touches_fp64(node) and node.kind != "arith.constant")
        for group in connected(wide):
            work = [node for node in group if _ARITHMETIC.match(node.kind)]
            if work and not any(node.kind.endswith(".bitcast") for node in group):
                yield self._report(work, unit)

    def _report(self, work: list[Node], unit: Unit) -> Finding:
        operands = [origin(each) for each in work[0].inputs if each.type.element == "f64"]
        argument = next((_name(each, unit) for each in operands if is_argument(each)), None)
        number = _forcing_constant(operands)
        if argument:
            why, help = f"`{argument}` is an fp64 scalar", f"write `{argument}.to(tl.float32)`"
        elif number:
            why = f"the constant {number:g} does not fit in fp32"
            help = "use a constant between 1.2e-38 and 3.4e38 in size, or 0 or infinity"
        else:
            why, help = "an operand is tl.float64", "make its casts and constants tl.float32"
        places = (user_location(node.op) for node in work)
        _, *later = {place.line: place for place in places if place}.values() or [None]
        return self.finding(
            work[0].op,
            f"this arithmetic is in fp64, because {why}",
            details=[f"{len(work)} operation(s) run in fp64, and no pointer argument is to fp64"],
            help=help,
            data={"argument": argument, "constant": number, "operations": len(work)},
            related=[Related(each, "this is in fp64 too") for each in later[:_MAX_RELATED] if each],
            cost=sum(node.type.elements * estimated_runs(node.op) for node in work),
        )


def _touches_fp64(node: Node) -> bool:
    consumes = node.kind in ("arith.cmpf", "tt.bitcast", "arith.bitcast")
    return any(each.type.element == "f64" for each in (node, *(node.inputs if consumes else ())))


def _name(argument: Node, unit: Unit) -> str:
    """triton-ascend's IR has no names, but its arguments are the signature's less those equal to 1."""
    name = argument_name(argument)
    if not name.startswith("%"):
        return name
    passed = [each for each, kind in unit.signature.items() if "1" not in str(kind).split(":")]
    return passed[argument.value.arg_number] if passed else name


def _forcing_constant(operands: list[Node]) -> float | None:
    """Any other fp64 constant may just have been promoted to suit the other operand."""
    numbers = (constant(each.value) for each in operands)
    least, most = _FP32_RANGE
    return next(
        (x for x in numbers if x and math.isfinite(x) and not least <= abs(x) <= most), None
    )
