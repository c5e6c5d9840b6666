"""A stage bound to the code that runs it."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Literal

from msgspec import Struct

from tritonpipe.graph.pass_catalogue import Catalogue
from tritonpipe.model.kernel import Value
from tritonpipe.model.target import Target
from tritonpipe.model.task import Input, Limits
from tritonpipe.toolchains.toolchain import Toolchain, ToolchainKind

MLIR_KINDS = ("frontend", "ttir", "ttgir", "ttadapter", "hivm")
BINARY_KINDS = ("cubin", "hsaco", "npubin")
KINDS = (*MLIR_KINDS, "llir", "ptx", "cubin", "amdgcn", "hsaco", "npubin", "text")

RunsWhen = Literal["succeeded", "published", "failed"]


class PassDescription(Struct, frozen=True, kw_only=True):
    """What the planner knows of a pass, which only a worker may import."""

    reference: str
    version: str
    """A hash of its source and of the local modules that it imports."""
    name: str
    reads: tuple[tuple[str, ...], ...]
    targets: tuple[str, ...]
    explains_failure: bool
    rewrites: bool
    files: tuple[str, ...]


@dataclass(frozen=True)
class Setting:
    """A target with its toolchains and passes: all that `bind` has to know beside the stages."""

    target: Target
    toolchains: Mapping[ToolchainKind, Toolchain]
    passes: Mapping[str, PassDescription]
    """By the name of the stage that uses each."""
    limits: Limits
    hivmc: str | None
    catalogue: Catalogue | None = None
    """The MLIR passes, if a stage names any."""

    @property
    def triton(self) -> Toolchain:
        return self.toolchains["triton-ascend" if self.target.backend == "ascend" else "triton"]


class Action(Struct, frozen=True, kw_only=True):
    name: str
    needs: tuple[str, ...] = ()
    produces: str | None = None
    handler: str = ""
    arguments: dict[str, Any] = {}
    toolchains: tuple[Toolchain, ...] = ()
    """It runs in the first, and may call the second. With none, in tritonpipe's interpreter."""
    identity: dict[str, Value] = {}
    """What its result depends on besides its inputs and the job. A key reads as "KEY changed"."""
    options: dict[str, Value] = {}
    """Back-end options that hold for this stage alone."""
    given: Input | None = None
    """A user's file, in place of `needs`."""
    runs_when: RunsWhen = "succeeded"
    """Whether its inputs must all have succeeded, all have published IR, or any have failed."""
    skip: str = ""
    """Why it does not run at all."""
    forced: bool = False
    limits: Limits = Limits()
    files: tuple[str, ...] = ()
    """The user's files behind it, for `--watch`."""
