"""The requests that run a user's Python, and what comes of them."""

from __future__ import annotations

from dataclasses import field
from typing import Literal

from tritonpipe.model.bundle import ArgumentType, Bundle, Value
from tritonpipe.model.finding import Finding
from tritonpipe.model.launch import Condition, Launch, Timing
from tritonpipe.model.location import Location
from tritonpipe.model.message import message
from tritonpipe.model.target import Target
from tritonpipe.model.testing import TestResult
from tritonpipe.worker.rpc.messages import Request

SECONDS_OF_GRACE = 20
"""The worker stops the user's code this long before it would be killed, to say where it was."""

Cause = Literal[
    "import",
    "triton",  # It wants a part of Triton that this one lacks.
    "python",  # A package of the user's is built for another Python than the toolchain's.
    "absent",  # It used a result of a package that is only stood in for.
    "native",  # A native library, which `missing` names, did not load.
    "newer",  # It used a part of a later release of the target's Triton.
    "asm",  # It read a stage's output that cannot be compiled.
    "processes",  # It had started a process that has none of our stand-ins.
    "launch",  # Triton would raise this at a launch on a device too.
    "exit",
    "time",
    "system",  # Such as a crash or a refused connection.
    "other",
]


@message
class Runtime:
    """How torch and Triton's JIT behave on a machine with one back end's devices."""

    device: str = "cuda"
    """torch's name for the device."""
    extension: str = ""
    """The package that adds the device to torch, if torch lacks it."""
    torch_versions: dict[str, str | None] = field(
        default_factory=lambda: {"cuda": "12.8", "hip": None}
    )
    """Attributes of `torch.version`."""
    marks_small_buffers: bool = False
    """Whether the JIT specializes on a tensor's storage being under 2 GiB."""
    heeds_all_annotations: bool = True
    """If not, only an integer type with a width counts as a parameter's annotation."""


@message
class Stop:
    """Where and why the Python ended before its end. Each test of a test file may have one."""

    message: str
    location: Location
    cause: Cause
    missing: str = ""
    """The dotted name of the module, or of the part of Triton, that could not be found."""
    printed: tuple[str, ...] = ()
    """The last lines that it wrote to standard error before it called `exit`."""


@message
class StandIn:
    """Something that the user's Python asked for, and got only in name."""

    name: str
    effect: str
    location: Location | None
    loses_kernels: bool = False
    """Whether a device would have run kernels here. `effect` then says what went wrong."""


@message
class Ending:
    stops: tuple[Stop, ...] = ()
    bundles: dict[str, Bundle] = field(default_factory=dict)
    """The functions asked for, or those of a script that launched nothing."""
    names: tuple[str, ...] = ()
    """All the functions in a kernel file."""
    stand_ins: tuple[StandIn, ...] = ()
    failed_libraries: tuple[str, ...] = ()
    """The native libraries that did not load, whether or not the script caught that."""


@message
class Surroundings:
    """What the user's Python finds around it."""

    folder: str
    target: Target
    runtime: Runtime
    overlay: dict[str, str]
    """Text that stands in for Python files, by their absolute paths."""
    variable_prefixes: tuple[str, ...]
    """Of the variables that steer a compiler, which a launch records."""
    extension: str = ""
    """The package to stand in for, as `Runtime.extension` names it. It may be another target's."""
    torch_device: str = ""
    """The one kind of device that torch reports, if the user chose it."""
    absent_libraries: tuple[str, ...] = ()
    """The native libraries to stand in for."""
    real_torch: bool = True
    allow_writes: bool = False


@message
class PythonRequest(Request[Ending]):
    """Each needs a worker of its own, which it leaves unfit for any other."""

    code = ("worker/capture", "worker/reads.py", "worker/writes", "worker/bundle", "worker/compile")
    is_local = True

    path: str
    surroundings: Surroundings


@message
class LiftFunctions(PythonRequest):
    """Imports a file."""

    handler = "tritonpipe.worker.capture.handlers:lift_functions"

    functions: dict[str, list[str]]
    """Those to lift, each with the functions that it is passed."""


@message
class RecordLaunches(PythonRequest):
    """Runs a script or a test file. What it launches goes to the journal, as `JournalEntry`."""

    handler = "tritonpipe.worker.capture.handlers:record_launches"

    argv: tuple[str, ...]
    with_pytest: bool


@message
class Variant:
    """One way to compile a kernel, with the launches that asked for it."""

    bundle_id: int
    signature: dict[str, ArgumentType]
    constexprs: dict[str, Value]
    options: dict[str, Value]
    env: dict[str, str]
    is_refusal_expected: bool = False
    """Whether a test launched it in order to see the compiler refuse it."""
    launches: tuple[Launch, ...] = ()
    omitted_launches: int = 0
    conditions: tuple[Condition, ...] = ()
    autotune_groups: tuple[str, ...] = ()
    autotune_timing: Timing | None = None
    generated_from: tuple[Location, ...] | None = None


@message
class Emulated:
    """What came of running a variant's launches."""

    launches_run: int = 0
    findings: tuple[Finding, ...] = ()
    is_refusal_expected: bool = False
    """Whether it raised an error, and only in tests that went on to pass."""


@message
class JournalEntry:
    """One thing as it now stands. It replaces the process's last of its kind with the same id."""

    process: int
    id: int | str
    bundle: Bundle | None = None
    variant: Variant | None = None
    emulated: Emulated | None = None
    test: TestResult | None = None
