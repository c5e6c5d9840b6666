"""All that generic code may ask of a back end."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, Literal

from msgspec import Struct

from tritonpipe.model.bundle import Value
from tritonpipe.model.failure import Failure
from tritonpipe.model.kernel import Job
from tritonpipe.model.target import Chip, Device, Target
from tritonpipe.toolchains.distribution import Distribution
from tritonpipe.toolchains.fingerprint import PACKAGE_FOLDER
from tritonpipe.toolchains.toolchain import Toolchain
from tritonpipe.worker.capture.messages import Runtime
from tritonpipe.worker.compile.messages import FlagReport, ResolveOptions
from tritonpipe.worker.rpc.messages import Program, Request

# A wheel has these two inside the package, and a checkout beside it.
_HOME = PACKAGE_FOLDER if (PACKAGE_FOLDER / "passes").is_dir() else PACKAGE_FOLDER.parent
PASSES_FOLDER = _HOME / "passes"
PIPELINES_FOLDER = _HOME / "pipelines"

NEVER = "(?!)"
"""A regular expression that matches nothing."""


class Syntax(Struct, frozen=True):
    """How to read a kind of text without parsing it. Most fields are regular expressions."""

    locations: Literal["mlir", "llvm", "directives"] | None = None
    """How it records lines of source. `directives` are an assembler's `.loc` and `.file`."""
    lexer: str = "text"
    """The name that Pygments has for it."""
    comment: str = "//"
    debug_line: str = NEVER
    """Matches the start of a line that is only debug information."""
    local_name: str = NEVER
    """A name that means nothing outside the module, such as a register's."""
    before_kernel_name: str = NEVER
    parse_error: str = NEVER
    """A compiler's complaint about it, with the groups `message` and `line`."""


class IrKind(Struct, frozen=True):
    """Something that a stage can make."""

    name: str
    syntax: Syntax | None
    """None for a binary."""
    suffixes: tuple[str, ...] = ()
    """Of the files that users can give in its place."""
    dialect: str = NEVER
    """For MLIR, a regular expression for what first appears in this kind."""

    @property
    def is_mlir(self) -> bool:
        return self.syntax is not None and self.syntax.locations == "mlir"


class Metric(Struct, frozen=True):
    """A figure that the compiler gives for a job."""

    name: str
    heading: str
    limit: Callable[[Chip], int | None] = lambda _: None
    """What the chip allows. A compiler may report it instead, as `X_limit_bytes` for `X_bytes`."""
    is_minor: bool = False
    """Whether the terminal's tables leave it out while it is within its limit, unless verbose."""
    is_share: bool = False
    """From 0 to 1, and more is better."""
    tolerance: float = 0
    """The share by which it must change to count as having moved."""
    operations: float = 0
    """If it counts a launch's work: how many element operations each unit of it stands for."""


class OptionalProgram(Struct, frozen=True):
    """One that no wheel has. It is looked for on PATH."""

    name: str
    purpose: str
    if_missing: str


class Work(Struct, frozen=True):
    """How a compiler's stage runs for one target."""

    request: Request[None]
    toolchains: Sequence[Toolchain]
    follow_up: Request[None] | None = None
    skip: str = ""
    """Why it cannot run on this machine."""


@dataclass(frozen=True)
class CompilerStage(ABC):
    """What a pipeline's `uses` can name, besides a Python pass."""

    takes: IrKind | None
    produces: IrKind

    @abstractmethod
    def work(
        self, target: Target, toolchains: Sequence[Toolchain], settings: dict[str, Value]
    ) -> Work:
        """`toolchains` are in the order of `distributions`, and `settings` is its `with`."""

    def flag_check(self, target: Target, settings: dict[str, Value]) -> Request[FlagReport] | None:
        """Asks a program about the flags in `with`. None if `with` holds Triton's options."""
        return None


class Backend(ABC):
    """A family of chips, and the way to compile for them."""

    name: ClassVar[str]
    """Also the name of its built-in pipeline."""
    family: ClassVar[str]
    """Back ends of one family share their passes, and so the advice of their findings."""
    family_title: ClassVar[str]
    example: ClassVar[str]
    """A target to suggest."""
    common_targets: ClassVar[Sequence[str]]
    """Those to offer in completions and hints."""
    distributions: ClassVar[Sequence[Distribution]]
    """What it compiles with. The first is the one that has `triton`."""
    stages: ClassVar[Mapping[str, CompilerStage]]
    """By their names for `uses`, in the order in which they lower a kernel."""
    views: ClassVar[Mapping[str, CompilerStage]] = {}
    """Stages that only make text for people. They run when `show` or a pipeline asks for them."""
    metrics: ClassVar[Sequence[Metric]] = ()
    devices: ClassVar[Sequence[Device]] = ()
    """Those on which the time of a launch can be estimated."""
    exports: ClassVar[bool] = False
    """Whether `export` can write the entries that its JIT looks for."""
    runtime: ClassVar[Runtime] = Runtime()
    ir_mark: ClassVar[str] = NEVER
    """A regular expression for what shows that IR of a shared kind was made for this back end."""
    launch_options: ClassVar[Sequence[str]] = ()
    """The options of its own that people pass at a launch, in any release."""
    newer_options: ClassVar[Sequence[str]] = ()
    """Those that only releases after the pinned one have."""
    recorded_options: ClassVar[Sequence[str]] = ()
    """Those that are worth taking from the metadata beside a kernel in Triton's cache."""
    option_defaults: ClassVar[Mapping[str, int]] = {}
    """Of the options that `fix` may tune."""
    inductor_asserts: ClassVar[bool] = False
    """Whether TorchInductor compiles its kernels with `debug`, to keep their asserts."""
    autotuner_skips_kinds: ClassVar[Sequence[str]] = ()
    """Triton's autotuner goes on to the next config when a stage that makes one of these fails."""
    autotuner_skips_rules: ClassVar[Sequence[str]] = ()
    """And when a launch is refused as one of these rules finds."""
    takes_callable_constexprs: ClassVar[bool] = True
    """Whether its JIT lets a launch pass a function, or a value in `tl.constexpr`."""
    optional_programs: ClassVar[Sequence[OptionalProgram]] = ()

    @abstractmethod
    def target(self, text: str) -> Target | None:
        """The target that lower-case text names, in our spelling or the vendor's, if any."""

    def probe(self, target: Target) -> Request[Any]:
        """What the `triton` of the user's environment has to answer before it is used."""
        return ResolveOptions(target, ({},))

    def respelled(self, text: str, file: str) -> str:
        """Advice or code for the pinned release, as the release that this file is for spells it."""
        return text

    def newer_release_may_take(self, job: Job, stage: str, failure: Failure) -> str:
        """Why a stage's refusal says nothing of the release that the kernel is written for."""
        return ""

    def emulated_kinds(self, target: Target) -> Sequence[str]:
        """The kinds of IR that `test` runs. The last gives the results; the first checks them."""
        return ("ttir",)

    @property
    def pipeline(self) -> Path:
        return PIPELINES_FOLDER / f"{self.name}.yaml"

    @property
    def pass_folders(self) -> Sequence[Path]:
        """Where a pass that is named in `uses` is looked for."""
        return (PASSES_FOLDER / self.family, PASSES_FOLDER / "common")

    @property
    def opt_target(self) -> str:
        """The chip that `tritonpipe opt` assumes for IR that names none."""
        return self.example

    def remembers_chip(self, triton: Toolchain) -> bool:
        """Whether a process that has compiled for one chip is unfit for another."""
        return False

    def opt_programs(self, target: Target) -> Mapping[str, Program]:
        """By kind and in order, the programs for the MLIR that libtriton cannot read."""
        return {}

    @property
    def usable_stages(self) -> dict[str, CompilerStage]:
        return {**self.stages, **self.views}

    @property
    def kinds(self) -> list[IrKind]:
        return [stage.produces for stage in self.stages.values()]
