import re
from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import user_location

# Such as PTX's `shl.b32` and AMD's `v_add_f32`. Ascend's instructions are in capitals: `ADD.s64`.
_GPU_INSTRUCTION = re.compile(r"(?<![\w.])([a-z][\w.:]*\.(bf|[bfsu])\d+|[sv]_[a-z])\w*")


@dataclass(frozen=True)
class GpuAssembly(Pass):
    """Inline assembly for a GPU, in a kernel for Ascend.

    ## What it finds

    A `tl.inline_asm_elementwise` with an instruction of PTX or of AMD's GPUs, which the adapter has
    passed on. One that the adapter refuses is reported as `unsupported`.

    ## Why it matters

    Only CANN's last step reads the text, so every stage before it succeeds. That step knows only
    Ascend's instructions.

    ## Example

    ```python
    y = tl.inline_asm_elementwise("shl.b32 $0, $1, 3;", "=r,r", [x], tl.int32, True, 1)
    ```

    ## Fix

    Write it with `tl` operations: here, `y = x << 3`.
    """

    name = "gpu-assembly"
    reads = "ttadapter"
    severity = "error"
    targets = ("ascend",)

    def run(self, unit: Unit) -> Iterator[Finding]:
        # The adapter repeats it for each element.
        calls = {user_location(op): op for op in unit.module.walk() if op.name == "llvm.inline_asm"}
        for op in calls.values():
            if instruction := _GPU_INSTRUCTION.search(op.attributes["asm_string"].value):
                yield self.finding(
                    op,
                    f"`{instruction[0]}` is a GPU's instruction, which Ascend does not have",
                    help="write it with tl operations",
                    caret="inline_asm_elementwise",
                )
