import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import Value, attribute, constant, next_power_of_two, producer, size, users
from tritonpipe.ir.ascend import MAX_PROGRAMS, loops_over_programs

_CASTS = ("arith.extsi", "arith.extui")
_ALL_BLOCKS = "set TRITON_ALL_BLOCKS_PARALLEL=1"


@dataclass(frozen=True)
class _Block:
    """What one program covers along an axis of the grid."""

    size: int
    least: int
    """The least power of two with which the grid is small enough."""
    names: list[str]
    """The constexprs that have its value."""


@dataclass(frozen=True)
class GridLimit(Pass):
    """A grid has more than 65535 programs, or none.

    ## What it finds

    A launch where the product of the grid's axes is past 65535 or is 0. The finding gives the
    least block that works, and its name where one constexpr multiplies `tl.program_id`. A large
    grid is not reported under `TRITON_ALL_BLOCKS_PARALLEL=1`, or with the compiler's
    `enable-auto-blockify-loop` flag.

    ## Why it matters

    The compiler never sees the grid, so the kernel builds. The launch then fails with an error
    about `coreDim`, often only on the first large input.

    ## Example

    ```python
    kernel[(triton.cdiv(2**30, 1024),)](x, 2**30, BLOCK=1024)  # 1048576 programs
    ```

    ## Fix

    Raise the block to `triton.next_power_of_2(triton.cdiv(n, 65535))`, and loop over sub-blocks
    if that overflows UB. Or set `TRITON_ALL_BLOCKS_PARALLEL=1`. Skip the launch of an empty grid.
    """

    name = "grid-limit"
    reads = ("frontend", "hivm")
    severity = "error"
    targets = ("ascend",)

    def run(self, unit: Unit) -> Iterator[Finding]:
        if (grid := unit.grid) is None:
            return
        programs = math.prod(grid)
        data: dict[str, Any] = {"grid": list(grid), "programs": programs, "limit": MAX_PROGRAMS}
        if min(grid, default=1) <= 0:
            message = f"the grid {grid} has no programs, and Ascend refuses to launch it"
            advice = "skip the launch when there is nothing to do"
            yield self.finding(unit.definition, message, help=advice, data=data)
        elif programs > MAX_PROGRAMS and not loops_over_programs(unit.inputs[1].files, unit.env):
            block = _block_to_raise(unit, grid)
            data["least_block"] = block.least if block else None
            data["block"] = block.names[0] if block and len(block.names) == 1 else None
            yield self.finding(
                unit.definition,
                f"the grid {grid} has {programs} programs, "
                f"and Ascend launches at most {MAX_PROGRAMS}",
                help=_advice(block, programs),
                details=_ub_forecast(unit, block) if block else (),
                data=data,
            )


def _advice(block: _Block | None, programs: int) -> str:
    if block is None:
        share = math.ceil(programs / MAX_PROGRAMS)
        return f"have each program loop over the work of {share} or more, or {_ALL_BLOCKS}"
    name = " or ".join(block.names) or "the block"
    return f"raise {name} from {block.size} to at least {block.least}, or {_ALL_BLOCKS}"


def _ub_forecast(unit: Unit, block: _Block) -> list[str]:
    """A warning if the larger block would overflow UB.

    Buffers grow with the block only where it is also the length of a range.
    """
    metrics = unit.inputs[1].metrics
    lengths = {op.result.type.shape[0] for op in unit.module.walk("tt.make_range")}
    needed = metrics.get("ub_bytes", 0) * block.least // block.size
    if block.size not in lengths or needed <= metrics.get("ub_limit_bytes", 0):
        return []
    return [
        f"in proportion, a block of {block.least} would take {size(needed)} of UB, which has "
        f"{size(metrics['ub_limit_bytes'])}: if it overflows, loop over sub-blocks inside it"
    ]


def _block_to_raise(unit: Unit, grid: tuple[int, ...]) -> _Block | None:
    """The block of the longest axis that, alone, can bring the grid within the limit."""
    for axis in sorted(range(len(grid)), key=lambda axis: -grid[axis]):
        allowed = MAX_PROGRAMS // (math.prod(grid) // grid[axis])
        factors = _program_id_factors(unit, axis)
        steps = [factor for factor in factors if _may_be_block(unit, grid[axis], factor)]
        steps = steps or _blocks_in_grid(unit, grid[axis])
        if allowed and steps:
            step = max(steps, key=lambda candidate: bool(_constexprs_equal_to(unit, candidate)))
            least = next_power_of_two(math.ceil(grid[axis] * step / allowed))
            return _Block(step, least, _constexprs_equal_to(unit, step))
    return None


def _program_id_factors(unit: Unit, axis: int) -> Iterator[int]:
    """The constants that this axis's program id is multiplied by."""
    if not unit.inputs[0].files:
        return
    for op in unit.module.walk("tt.get_program_id"):
        if getattr(attribute(op, "axis"), "value", None) == axis:
            yield from _multipliers(op.result)


def _multipliers(value: Value) -> Iterator[int]:
    for op in users(value):
        if op.name in _CASTS:
            yield from _multipliers(op.result)
        elif op.name == "arith.muli":
            factors = map(_integer, op.operands)
            yield from (factor for factor in factors if factor > 0)


def _integer(value: Value) -> int:
    """A constant's value, or else 0. The frontend leaves the casts of constants unfolded."""
    op = producer(value)
    if op is not None and op.name in _CASTS:
        return _integer(op.operands[0])
    return int(constant(value) or 0)


def _may_be_block(unit: Unit, programs: int, step: int) -> bool:
    """False where the grid is a count of rows, so that `step` is a row's length, not a block."""
    return programs not in unit.args.values() or _counts_blocks(unit, programs, step)


def _blocks_in_grid(unit: Unit, programs: int) -> list[int]:
    """The constexprs that the grid was divided by. For IR that shows no product."""
    values = (value for value in unit.constexprs.values() if type(value) is int and value > 1)
    return [value for value in values if _counts_blocks(unit, programs, value)]


def _counts_blocks(unit: Unit, programs: int, step: int) -> bool:
    """Whether `programs` is `cdiv(argument, step)` for some argument."""
    sizes = (value for value in unit.args.values() if isinstance(value, int))
    return any(math.ceil(extent / step) == programs for extent in sizes)


def _constexprs_equal_to(unit: Unit, step: int) -> list[str]:
    return [name for name, value in unit.constexprs.items() if type(value) is int and value == step]
