import re
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Artifact, Failure, Finding, Pass, Related, Unit
from tritonpipe.ir import Operation, user_location

from .constructs import CONSTRUCTS, Construct

_MAX_RELATED = 4
# The outcomes that a construct can cause. An overflow, a time-out or a kill is not among them.
_REFUSALS = ("error", "unsupported", "crashed")


@dataclass(frozen=True)
class Unsupported(Pass):
    """A kernel uses something that the Ascend compilers cannot compile.

    ## What it finds

    The cause of a failed compile, at its line, where it is one of these:

    | Cause | Write instead |
    | --- | --- |
    | fp64 or fp8 tensors | fp32, fp16 or bf16 |
    | `tl.dot` in tf32 | `input_precision="hf32"` or `"ieee"` |
    | A `libdevice` function that Ascend lacks | The same in `tl.math` functions |
    | `tl.reduce` of three tensors, or with a combiner of its own | One built-in reduction each |
    | `tl.sort` of i32 or i64, `tl.gather` of integers | The same in fp32 |
    | Unsigned `<`, `//`, `%`, `tl.max`, casts to or from float | A wider signed type |
    | A pointer chosen by `if` or `tl.where` | Choose the offset, or the loaded value |
    | Pointers used after the loop that moved them | Move an offset instead |
    | A tensor of addresses cast to pointers | One base pointer, and offsets |
    | A GPU's inline assembly, or `tl.extra.cuda` | `tl` operations |
    | A loaded bool as a mask | `tl.load(...).to(tl.int1)` |
    | A tensor descriptor from the host, or from a helper's lists | Make it in the kernel itself |
    | `a and b and c` | `(a and b) and c` |

    Any other failure is a `compile-error`, with the compiler's own words.

    ## Why it matters

    The kernel does not build, and most of these end in a stack dump that names no line.

    ## Example

    ```python
    scaled = x.to(tl.float64) * scale
    ```

    ## Fix

    Follow the table. The compiler stops at the first cause, so there may be another behind it.
    """

    name = "unsupported"
    reads = ("frontend", "ttir", "ttadapter", "hivm")
    severity = "error"
    targets = ("ascend",)
    explains_failure = True

    def run(self, unit: Unit) -> Iterator[Finding]:
        stages = {artifact.kind: artifact for artifact in unit.inputs}
        for construct in CONSTRUCTS:
            stage = stages[construct.stage]
            failure = stage.failure if stage.outcome in _REFUSALS else None
            if failure and (found := self._explain(construct, failure, stages, unit)):
                yield found
                return

    def _explain(
        self, construct: Construct, failure: Failure, stages: dict[str, Artifact], unit: Unit
    ) -> Finding | None:
        if not (said := re.search(construct.words, f"{failure.message}\n{failure.log}")):
            return None
        culprits = _culprits(construct, stages[construct.searched], failure)
        if construct.is_culprit and not culprits:
            return None
        first, *others = culprits or [failure.location or unit.definition]
        return self.finding(
            first,
            said.expand(construct.message),
            help=construct.help,
            data={"construct": construct.name, "stage": construct.stage},
            related=[
                Related(place, "and here")
                for place in map(user_location, others[:_MAX_RELATED])
                if place
            ],
        )


def _culprits(construct: Construct, searched: Artifact, failure: Failure) -> list[Operation]:
    """One for each line, starting with the line that the compiler named."""
    if construct.is_culprit is None or "ir" not in searched.files:
        return []
    by_line: dict[tuple[str, int], Operation] = {}
    for op in filter(construct.is_culprit, searched.module.walk()):
        if place := user_location(op):
            by_line.setdefault((place.file, place.line), op)
    named = failure.location and (failure.location.file, failure.location.line)
    return [by_line[line] for line in sorted(by_line, key=lambda line: line != named)]
