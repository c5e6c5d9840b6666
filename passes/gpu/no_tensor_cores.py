from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import (
    Operation,
    Value,
    attribute,
    dimensions,
    estimated_runs,
    producer,
    value_type,
)
from tritonpipe.ir.gpu import layout

_FIRST_WITH_TF32 = 80
_IEEE = 2
_LEAST_SIDE = 16


@dataclass(frozen=True)
class NoTensorCores(Pass):
    """A `tl.dot` became scalar multiplications.

    ## What it finds

    A dot that the compiler left in a blocked layout, and so lowers to FMAs. The finding says why:
    fp32 with TF32 turned off, a type that this chip's matrix units lack, or a block that is too
    small.

    ## Why it matters

    Tensor cores multiply matrices several times as fast as FMAs do, and nothing warns that they are
    idle. The FMAs also take many registers, and long to compile.

    ## Example

    ```python
    total += tl.dot(left, right, allow_tf32=False)  # fp32 operands
    ```

    ## Fix

    `input_precision="tf32x3"` uses the tensor cores, and is nearly as exact as fp32. `"tf32"` is
    faster, and keeps 10 bits of each operand. If exact fp32 is meant, silence the finding with a
    comment.
    """

    name = "no-tensor-cores"
    reads = "ttgir"

    def run(self, unit: Unit) -> Iterator[Finding]:
        for dot in unit.module.walk("tt.dot"):
            if (own := layout(dot.results[0])) is None or own.kind != "blocked":
                continue
            *_, depth = value_type(dot.operands[0].type).shape
            result = value_type(dot.results[0].type)
            threads = unit.option("num_warps") * unit.target.triton.warp_size
            each = -(-result.elements // threads) * depth
            why, advice = _cause(unit, dot)
            yield self.finding(
                dot,
                f"this dot became {each:,} scalar multiplications in each thread, because {why}",
                details=[f"it multiplies blocks of {_blocks(dot)} with no tensor cores"],
                help=advice,
                data={"multiplications": each, "shape": [*result.shape, depth]},
                cost=result.elements * depth * estimated_runs(dot),
                caret="dot",
            )


def _blocks(dot: Operation) -> str:
    return " and ".join(dimensions(*value_type(side.type).shape) for side in dot.operands[:2])


def _cause(unit: Unit, dot: Operation) -> tuple[str, str]:
    """Why, and what to do."""
    left, result = _written(dot.operands[0]), value_type(dot.results[0].type)
    gpu = unit.target.triton
    is_nvidia = gpu.backend == "cuda"
    if is_nvidia and int(gpu.arch) < _FIRST_WITH_TF32:
        return (
            f"Triton uses no tensor cores for it on {unit.target}",
            "use a newer GPU for this kernel",
        )
    precision = getattr(attribute(dot, "inputPrecision"), "value", _IEEE)
    if is_nvidia and left.element == "f32" and precision == _IEEE:
        return (
            'its operands are fp32 with TF32 off (allow_tf32=False, or input_precision="ieee")',
            'pass input_precision="tf32x3" for nearly the same accuracy, or "tf32" for 10 bits',
        )
    if min(*result.shape[-2:], left.shape[-1]) < _LEAST_SIDE:
        return f"a side of its blocks is under {_LEAST_SIDE}", f"pad each side to {_LEAST_SIDE}"
    return (
        f"Triton has no matrix instruction for {left.element} on {unit.target}",
        "cast the operands to tl.float16 or tl.bfloat16, if that is exact enough",
    )


def _written(operand: Value) -> Any:
    """Its type before the compiler widened it for the FMAs."""
    source = producer(operand)
    is_widened = (
        source
        and source.name in ("arith.extf", "tt.fp_to_fp")
        and "dot_op" in str(source.operands[0].type)
    )
    return value_type((source.operands[0] if source and is_widened else operand).type)
