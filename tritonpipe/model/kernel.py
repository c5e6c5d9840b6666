"""Kernels, and the jobs that compile them."""

from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.model.bundle import ArgumentType, Bundle, Value
from tritonpipe.model.finding import Finding
from tritonpipe.model.launch import Condition, Launch, Tensor, Timing, largest
from tritonpipe.model.location import Location
from tritonpipe.model.target import Target

JOB_FACT = "job:"
"""Among the facts that a stage can read, this prefix sets the job's apart from the options."""

Grid = tuple[int | str, ...]
"""For each axis a size, or arithmetic over args and constexprs."""


class StatedLaunch(Struct, frozen=True, kw_only=True):
    """A launch whose grid may depend on the job. What it leaves out is the kernel's own."""

    site: Location | None = None
    grid: Grid | None = None
    args: dict[str, Value] = {}
    tensors: dict[str, Tensor] = {}
    count: int = 1

    @classmethod
    def of(cls, launch: Launch) -> "StatedLaunch":
        return cls(**vars(launch))


class Kernel(Struct, frozen=True, kw_only=True):
    """One way to compile a function, or with a `matrix`, several."""

    name: str
    location: Location
    """Where findings about the whole kernel point."""
    declared: Location | None = None
    """The pipeline entry or the launch that asked for it."""
    bundle: Bundle | None = None
    """None for a kernel that exists only as IR."""
    ir: dict[str, str] = {}
    """Files that stand in for stages' outputs, by the stage's name."""
    signature: dict[str, ArgumentType] = {}
    constexprs: dict[str, Value] = {}
    options: dict[str, Value] = {}
    args: dict[str, Value] = {}
    tensors: dict[str, Tensor] = {}
    grid: Grid | None = None
    launches: tuple[StatedLaunch, ...] = ()
    """With none, `args`, `tensors` and `grid` describe the only one."""
    omitted_launches: int = 0
    """How many more were recorded. Each of their sizes lies between those of two that are kept."""
    launches_run: int | None = None
    """How many the emulator ran. None if it was not asked to."""
    is_refusal_expected: bool = False
    """Whether its launches raised an error, and only in tests that passed."""
    matrix: dict[str, list[Value]] = {}
    configs: tuple[dict[str, Value], ...] = ()
    """Values that go together. Each set is compiled with each cell of the matrix."""
    exclude: tuple[dict[str, Value], ...] = ()
    env: dict[str, str] = {}
    targets: tuple[str, ...] = ()
    """Patterns for the targets that it is meant for. Empty means all."""
    notes: tuple[Finding, ...] = ()
    """What its source has to report, such as a block size that was assumed."""
    keys: dict[str, Location] = {}
    """Where each key was written, by paths such as `options.num_warps`."""
    recorded: bool = False
    """Whether its options came from a launch. Those that a back end lacks are then dropped."""
    conditions: tuple[Condition, ...] = ()
    """Of the launches that a script made for this very target."""
    autotune_groups: tuple[str, ...] = ()
    """Names for the sets of configs that an autotuner compared it with. Empty if it has to work."""
    autotune_timing: Timing | None = None
    """None unless an autotuner times it."""
    generated_from: tuple[Location, ...] | None = None
    """The model's lines, as far as they are known. None unless `torch.compile` wrote it."""

    @property
    def swept(self) -> dict[str, list[Value]]:
        """The values of each name that the matrix or the configs set."""
        names = dict.fromkeys(name for config in self.configs for name in config)
        rows = {name: [config[name] for config in self.configs if name in config] for name in names}
        return rows | self.matrix

    @property
    def is_gluon(self) -> bool:
        return self.bundle is not None and self.bundle.is_gluon

    def place_of(self, key: str) -> Location:
        return self.keys.get(key) or self.declared or self.location


class Job(Struct, frozen=True, kw_only=True):
    """A kernel, a target, and one cell of the kernel's matrix."""

    kernel: Kernel
    target: Target
    toolchain: str
    """The compilers' names and versions."""
    cell: dict[str, Value]
    constexprs: dict[str, Value]
    options: dict[str, Value]
    launches: tuple[Launch, ...] = ()
    release: str = ""
    """The vendor's release that those compilers correspond to, such as `CANN 9.1`."""
    is_toolchain_assumed: bool = False
    """Whether its Triton is the pinned one, because the user named none and has none."""

    @property
    def grid(self) -> tuple[int, ...] | None:
        """That of its largest launch."""
        return largest(self.launches).grid

    @property
    def args(self) -> dict[str, Value]:
        """Those of its largest launch."""
        return largest(self.launches).args

    def with_only(self, launch: Launch) -> "Job":
        return replace(self, launches=(launch,))

    @property
    def name(self) -> str:
        return self.kernel.name

    @property
    def config(self) -> dict[str, Value]:
        return self.constexprs | self.options
