"""A pipeline as the rest of tritonpipe sees it: checked, with what it extends folded in."""

from typing import Any, Literal

from msgspec import Struct

from tritonpipe.model.bundle import ArgumentType, Value
from tritonpipe.model.changes import PastReport
from tritonpipe.model.finding import Severity
from tritonpipe.model.kernel import Grid, Kernel, StatedLaunch
from tritonpipe.model.launch import Tensor, Timing
from tritonpipe.model.location import Location
from tritonpipe.model.target import Device, Target
from tritonpipe.toolchains.task import Limits

FailOn = Literal["note", "warning", "error", "never"]
MAX_JOBS = 100_000


class Entry(Struct, frozen=True, kw_only=True):
    """An item of `kernels`, or a path given to `check`. Its source turns it into kernels."""

    source: str
    """An absolute path."""
    function: str | None = None
    name: str | None = None
    argv: tuple[str, ...] = ()
    """A script's arguments."""
    test: str = ""
    """The one test of the file to run, as pytest names it after `::`."""
    ir: dict[str, str] = {}
    signature: dict[str, ArgumentType] = {}
    constexprs: dict[str, Value] = {}
    options: dict[str, Value] = {}
    args: dict[str, Value] = {}
    tensors: dict[str, Tensor] = {}
    grid: Grid | None = None
    launches: tuple[StatedLaunch, ...] = ()
    omitted_launches: int = 0
    autotune_groups: tuple[str, ...] = ()
    autotune_timing: Timing | None = None
    generated_from: tuple[Location, ...] | None = None
    matrix: dict[str, list[Value]] = {}
    exclude: tuple[dict[str, Value], ...] = ()
    env: dict[str, str] = {}
    targets: tuple[str, ...] = ()
    declared: Location | None = None
    keys: dict[str, Location] = {}
    """Where each key was written, by paths such as `signature.x`."""

    def place_of(self, key: str) -> Location | None:
        return self.keys.get(key, self.declared)


class Stage(Struct, frozen=True, kw_only=True):
    """One node of a target's graph. It has `uses`, `run`, or `passes` alone."""

    name: str
    uses: str | None = None
    """A compiler's stage, a pass's name, or the absolute path of a pass's file."""
    run: tuple[str, ...] = ()
    passes: tuple[str, ...] = ()
    edits: tuple[dict[str, Any], ...] = ()
    """Changes to the back end's own list of passes."""
    inserted: tuple["Stage", ...] = ()
    """The Python passes that its edits insert."""
    needs: tuple[str, ...] = ()
    settings: dict[str, Value] = {}
    """The `with` key."""
    produces: str | None = None
    timeout: float | None = None
    memory: int | None = None
    folder: str = ""
    """Where the file that gave it its command lies."""
    declared: Location | None = None
    keys: dict[str, Location] = {}

    def place_of(self, key: str) -> Location | None:
        return self.keys.get(key, self.declared)


class Rules(Struct, frozen=True, kw_only=True):
    select: tuple[str, ...] = ()
    """Empty means all."""
    ignore: tuple[str, ...] = ()
    severity: dict[str, Severity] = {}
    keys: dict[str, Location | None] = {}
    """Where each rule was named."""


class Budget(Struct, frozen=True):
    most: float | None = None
    percent: float | None = None
    """How much the figure may grow."""


class Pipeline(Struct, frozen=True, kw_only=True):
    """Kernels, and the stages that take them to each target."""

    stages: dict[Target, tuple[Stage, ...]]
    """Each stage follows those that it needs."""
    kernels: tuple[Entry | Kernel, ...] = ()
    toolchains: dict[str, Location | None] = {}
    plugins: tuple[Stage, ...] = ()
    """Passes whose place in `stages` is known only once they are loaded."""
    rules: Rules = Rules()
    device: Device | None = None
    """The product on which to estimate times."""
    budgets: dict[str, Budget] = {}
    """By the metric's name."""
    against: PastReport | None = None
    env: dict[str, str] = {}
    limits: Limits = Limits()
    max_jobs: int = MAX_JOBS
    fail_on: FailOn = "error"
    files: tuple[str, ...] = ()
    """The pipeline file and those that it extends."""
    overlay: dict[str, str] = {}
    """Texts that stand in for source files, by path. `fix` tries its edits this way."""
    allow_writes: bool = False
    """Whether the user's Python may change real files. No pipeline file can set it."""
    torch_device: str = ""
    """The one kind of device that scripts see. By default their imports decide."""

    @property
    def targets(self) -> tuple[Target, ...]:
        return tuple(self.stages)
