"""What every back end that is built on Triton has: its first stages, and MLIR's and LLVM's text."""

from collections.abc import Sequence
from dataclasses import dataclass

from tritonpipe.backends.contract import CompilerStage, IrKind, Syntax, Work
from tritonpipe.model.bundle import Value
from tritonpipe.model.target import Target
from tritonpipe.toolchains.toolchain import Toolchain
from tritonpipe.worker.compile.messages import CompilePasses, CompileStage, Frontend
from tritonpipe.worker.rpc.messages import Program

MLIR = Syntax(
    locations="mlir",
    lexer="mlir",
    debug_line=r"#loc\d* = ",
    # Values, blocks, and aliases such as #blocked2, which are numbered as they come.
    local_name=r"%[\w$.-]+|\^bb\d+|#[a-z_]+\d*\b(?![.<])",
    before_kernel_name=r'(?:tt|func)\.func (?:public )?@"?|"(?:tt|func)\.func".* sym_name = "',
)
LLVM = Syntax(
    locations="llvm",
    lexer="llvm",
    comment=";",
    debug_line=r"!\d+ = (distinct )?!DI|!llvm\.dbg\.|\s*#dbg_",
    local_name=r"%[\w$.-]+|![0-9]+",
    before_kernel_name=r"define (?!internal|linkonce|private|weak)[^@\n]*@",
    parse_error=r"failed to parse (?:LLVM )?IR: (?P<message>.+?)(?:lineno:| at line) (?P<line>\d+)",
)

FRONTEND = IrKind("frontend", MLIR, (".source", ".frontend"))
TTIR = IrKind("ttir", MLIR, (".ttir",), dialect=r"\btt\.func\b")
TEXT = IrKind("text", Syntax())
"""What a command makes unless it says otherwise."""

FRONTEND_STAGE = "triton.frontend"
COMMON_LAUNCH_OPTIONS = (
    *("num_warps", "num_stages", "num_ctas", "debug", "enable_fp_fusion", "extern_libs"),
    *("launch_cooperative_grid", "sanitize_overflow", "num_threads"),
)
COMMON_RECORDED_OPTIONS = ("num_warps", "num_stages", "num_ctas", "enable_fp_fusion")


class FrontendStage(CompilerStage):
    def work(
        self, target: Target, toolchains: Sequence[Toolchain], settings: dict[str, Value]
    ) -> Work:
        return Work(Frontend(target, toolchains[0].folder), toolchains[:1])


@dataclass(frozen=True)
class TritonStage(CompilerStage):
    """One of the functions that the Triton back end registers, under the name of what it makes."""

    request: type[CompileStage] = CompilePasses
    opt: Program | None = None

    def work(
        self, target: Target, toolchains: Sequence[Toolchain], settings: dict[str, Value]
    ) -> Work:
        return Work(self.request(target, self.produces.name, self.opt), toolchains[:1])


FIRST_STAGES = {
    FRONTEND_STAGE: FrontendStage(None, FRONTEND),
    "triton.ttir": TritonStage(FRONTEND, TTIR),
}
