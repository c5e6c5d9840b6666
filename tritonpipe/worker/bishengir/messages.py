"""What can be asked of bishengir-compile."""

from __future__ import annotations

from dataclasses import field

from tritonpipe.model.bundle import Value
from tritonpipe.model.message import message
from tritonpipe.worker.compile.messages import CompilerRequest, FlagReport, PassTrace, Traceable
from tritonpipe.worker.rpc.messages import Program, Reply, Request, shown_as


@message
class Programs:
    """The build of the bishengir programs that serves one chip."""

    compiler: Program
    opt: Program
    computes_in_registers: bool
    """Whether they are those for Ascend950, which differ in their flags and their IR."""


@message
class BishengirRequest(CompilerRequest[Reply]):
    code = ("worker/bishengir", *CompilerRequest.code)

    programs: Programs


@message
class CompileHivm(BishengirRequest[None], Traceable):
    """Runs every pass that comes before hivmc. The HIVM is published on an overflow too."""

    handler = "tritonpipe.worker.bishengir.stages:compile_hivm"
    traces_own_output = True

    flags: dict[str, Value]

    def trace(self, generic: bool) -> Request[PassTrace]:
        return TraceHivm(self.target, self.programs, generic)


@message
class MemoryListing:
    """What the compiler said about memory. `CompileHivm` publishes it for `PlanMemory`."""

    listings: list[str]
    overflows: list[tuple[str, int, int]]
    """Each is a memory, the bits that it needs and the bits that it has."""


@message
class PlanMemory(Request[None]):
    """Replaces the `MemoryListing` by the memory plan. It needs the MLIR bindings."""

    handler = "tritonpipe.worker.analyze.memory:plan_memory"
    code = ("worker/analyze", "worker/bishengir", "worker/compile", "ir")


@message
class CompileBinary(BishengirRequest[None]):
    """Repeats the command of `CompileHivm` with hivmc in reach.

    bishengir-compile adapts its output and hivmc's flags to the version of hivmc that it finds,
    so it must be the one to call it.
    """

    handler = "tritonpipe.worker.bishengir.stages:compile_binary"
    is_local = True

    flags: dict[str, Value]
    hivmc: str = field(metadata=shown_as("hivmc"))
    hivmc_digest: str = field(metadata=shown_as("hivmc"))


@message
class TraceHivm(BishengirRequest[PassTrace]):
    handler = "tritonpipe.worker.bishengir.trace:trace_hivm"

    generic: bool


@message
class Probe(BishengirRequest[bool]):
    """Takes a small kernel through all that tritonpipe asks of triton-ascend."""

    handler = "tritonpipe.worker.bishengir.probe:probe"

    adapter_opt: Program


@message
class CheckFlags(BishengirRequest[FlagReport]):
    handler = "tritonpipe.worker.bishengir.stages:check_flags"

    flags: dict[str, Value]
    takes_after: bool
    """Whether the stage can be tapped with `after`."""
