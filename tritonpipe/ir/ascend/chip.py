"""An Ascend chip as the compiler describes it in HIVM, and how programs are launched on it."""

import json
import re
from collections.abc import Mapping
from dataclasses import dataclass

from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import attribute

ASCEND_910 = ("Ascend910B*", "Ascend910_93*")
"""Patterns for the Ascend chips that compute in UB. The later ones compute in registers."""

ALL_BLOCKS_ADVICE = (
    "set TRITON_ALL_BLOCKS_PARALLEL=1, which can deadlock if programs wait for one another"
)

_BLOCKIFY = re.compile(r"--enable-auto-blockify-loop(=(true|1)?)?", re.IGNORECASE)


@dataclass(frozen=True)
class Cores:
    """The cores that a kernel's programs run on."""

    kind: str
    """`vector`, or `AI` for a kernel that uses the cube."""
    count: int


def chip_figures(hivm: Module) -> dict[str, int]:
    """Such as `VECTOR_CORE_COUNT` and `UB_SIZE` (in bits). Empty before the compiler adds them."""
    # The bindings hold the attribute as opaque text.
    description = str(attribute(hivm.operation, "dlti.target_system_spec"))
    return {name: int(value) for name, value in re.findall(r'"(\w+)", (\d+)', description)}


def core_types(hivm: Module) -> set[str]:
    """Where its functions run: `AIC` is the cube, `AIV` a vector core, and `MIX` is both."""
    marks = (attribute(function, "hivm.func_core_type") for function in hivm.walk("func.func"))
    return {name for mark in marks for name in re.findall(r"<(\w+)>", str(mark))}


def cores(hivm: Module) -> Cores | None:
    """None in HIVM from before the compiler chose them."""
    if not (types := core_types(hivm)):
        return None
    kind = "AI" if types & {"AIC", "MIX"} else "vector"
    count = chip_figures(hivm).get(f"{kind.upper()}_CORE_COUNT")
    return Cores(kind, count) if count else None


def loops_over_programs(hivm_files: Mapping[str, bytes], env: Mapping[str, str]) -> bool:
    """Whether each core loops over its share of the grid, so that the grid may be any size.

    The compiler's flags decide. If it never ran, the variable that sets those flags does.
    """
    if "command" in hivm_files:
        return any(map(_BLOCKIFY.fullmatch, json.loads(hivm_files["command"])["flags"]))
    return env.get("TRITON_ALL_BLOCKS_PARALLEL", "").lower() in ("true", "1")
