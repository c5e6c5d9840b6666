"""What can be asked of Triton's compiler."""

from __future__ import annotations

from abc import ABC, abstractmethod
from dataclasses import field
from typing import ClassVar

from tritonpipe.model.bundle import ArgumentType, Bundle, Value
from tritonpipe.model.message import message
from tritonpipe.model.target import Target
from tritonpipe.worker.compile.passes.edits import Edit
from tritonpipe.worker.rpc.messages import Program, Reply, Request, shown_as

LIBRARY = "triton"
"""The name of libtriton among the tools that run passes. The others are programs."""


@message
class CompilerRequest(Request[Reply]):
    code: ClassVar[tuple[str, ...]] = ("worker/compile", "worker/bundle")

    target: Target = field(metadata=shown_as("the target"))


@message
class TracedPass:
    name: str
    options: dict[str, str]
    seconds: float
    before: int
    after: int | None
    """None if it failed."""


@message
class PassTrace:
    """Most passes change nothing, so they refer to `modules` by position."""

    passes: list[TracedPass]
    modules: list[str]


class Traceable(ABC):
    """A request for a stage that is made of MLIR passes."""

    traces_own_output: ClassVar[bool] = False
    """Whether its trace starts from what the stage published, and not from its inputs."""

    @abstractmethod
    def trace(self, generic: bool) -> Request[PassTrace]:
        """The request that runs it pass by pass. `generic` is the form of the modules."""


@message
class Frontend(CompilerRequest[None]):
    """Makes Triton's first IR. Each job fills in the last three fields."""

    handler = "tritonpipe.worker.compile.frontend:frontend"

    triton_folder: str = field(metadata=shown_as("the toolchain's path"))
    """The IR's locations hold the paths of Triton's own library."""
    bundle: Bundle | None = field(default=None, metadata=shown_as("the source"))
    signature: dict[str, ArgumentType] = field(
        default_factory=dict, metadata=shown_as("the signature")
    )
    constexprs: dict[str, Value] = field(default_factory=dict)


@message
class CompileStage(CompilerRequest[None]):
    """Runs one of the functions that a Triton back end registers in `add_stages`."""

    handler = "tritonpipe.worker.compile.stages:compile_stage"

    stage: str
    opt: Program | None = None
    """The program that reads the stage's MLIR, if libtriton cannot."""


@message
class AssemblePtx(CompileStage):
    """Also reads the figures that ptxas prints."""

    handler = "tritonpipe.worker.compile.figures:assemble_ptx"


@message
class Disassemble(CompileStage):
    handler = "tritonpipe.worker.compile.sass:disassemble"


@message
class EmitAmdgcn(CompileStage):
    """Also reads the figures in the assembly."""

    handler = "tritonpipe.worker.compile.figures:emit_amdgcn"


@message
class CompilePasses(CompileStage, Traceable):
    """A stage that is a list of MLIR passes. If it fails, the pass to blame is named."""

    handler = "tritonpipe.worker.compile.passes.stages:compile_passes"

    edits: tuple[Edit, ...] = field(default=(), metadata=shown_as("its edits"))
    start: str = field(default="", metadata=shown_as("its edits"))
    stop: str = field(default="", metadata=shown_as("its edits"))
    """The markers between which it runs, where Python passes stand in the list."""

    def trace(self, generic: bool) -> Request[PassTrace]:
        return TraceStage(self.target, self, generic)


@message
class PassGroup:
    """Passes that one tool runs in one go. With no `program`, the tool is libtriton."""

    program: Program | None
    passes: tuple[str, ...]


@message
class RunPassList(CompilerRequest[None], Traceable):
    """Runs passes by name, for `tritonpipe opt` and for stages with `passes`."""

    handler = "tritonpipe.worker.compile.passes.lists:run_list"

    groups: tuple[PassGroup, ...] = field(metadata=shown_as("its passes"))
    produces: str
    opt: Program | None = None
    """The program that reads its output, if libtriton cannot."""
    for_terminal: bool = False
    """Whether to publish `plain`, which has no locations, and the passes' `log` as well."""
    allow_unregistered: bool = False

    def trace(self, generic: bool) -> Request[PassTrace]:
        return TraceStage(self.target, self, generic)


@message
class ProgramOutput:
    status: int
    stdout: str
    stderr: str


@message
class RunProgram(CompilerRequest[ProgramOutput]):
    """For `tritonpipe opt`, where one `-opt` program has every pass."""

    handler = "tritonpipe.worker.compile.passes.whole_command:run_program"

    program: Program
    flags: tuple[str, ...]


@message
class TraceStage(CompilerRequest[PassTrace]):
    """A failure is the last pass of the trace."""

    handler = "tritonpipe.worker.compile.passes.trace:trace_stage"

    stage: CompilePasses | RunPassList
    generic: bool


@message
class Translate(CompilerRequest[None]):
    """Takes a module through the back end's own stages, with the options that its layouts fix."""

    handler = "tritonpipe.worker.compile.passes.lists:translate"

    stages: tuple[str, ...]


@message
class ImportIr(CompilerRequest[None]):
    """Has the real compiler read and verify IR that it did not make."""

    handler = "tritonpipe.worker.compile.import_ir:import_ir"

    opt: Program | None = None
    path: str | None = None
    """The user's file. With none, the input is the output of a rewriting stage."""


@message
class CacheEntry:
    """Where Triton's JIT looks for a job, and what it expects to read there."""

    folder: str
    stem: str
    """Of the names of its files."""
    metadata: str
    """JSON."""
    wheel: str
    """Such as `triton 3.6.0 (cp312, x86_64)`. Each wheel has keys of its own."""
    variables: dict[str, str]
    """Those in the key."""


@message
class DescribeEntry(CompilerRequest[CacheEntry]):
    handler = "tritonpipe.worker.compile.cache_api:describe_entry"

    bundle: Bundle
    signature: dict[str, ArgumentType]
    constexprs: dict[str, Value]
    variables: tuple[str, ...]
    """The names of those that the user set. A worker has more."""
    written: dict[str, Value]
    """What the stages added to the metadata."""


@message
class ResolvedOptions:
    """A set of options with all that follows from it, or why the back end refuses it."""

    values: dict[str, Value] = field(default_factory=dict)
    error: str = ""


@message
class ResolveOptions(CompilerRequest[list[ResolvedOptions]]):
    handler = "tritonpipe.worker.compile.options:resolve"

    option_sets: tuple[dict[str, Value], ...]


@message
class PassInfo:
    options: dict[str, str] = field(default_factory=dict)
    """What each takes: `bool`, `int`, `str`, or choices such as `shared|global`."""
    fixed: dict[str, str] = field(default_factory=dict)
    """The options that the wheel cannot set, with their values."""
    summary: str = ""


@message
class ListPasses(CompilerRequest[dict[str, PassInfo]]):
    """The passes of a program, or of libtriton. A program that is missing has none."""

    handler = "tritonpipe.worker.compile.passes.lists:list_passes"

    program: Program | None


@message
class ListStagePasses(CompilerRequest[dict[str, list[str]]]):
    """The passes that the back end runs in each stage, under its default options."""

    handler = "tritonpipe.worker.compile.passes.lists:list_stage_passes"


@message
class FlagReport:
    """What a compiler that is a program says of the flags in a stage's `with`."""

    program: str
    known: list[str]
    complaints: dict[str, str]
    """By flag, for those with a bad value."""
    unknown_passes: list[str]
    """The flags whose value should be the name of a pass, and is not."""
