"""What a pass is given."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any, cast

from tritonpipe.ir.module import Module
from tritonpipe.model.failure import Failure, Outcome
from tritonpipe.model.figure import Figure
from tritonpipe.model.kernel import JOB_FACT
from tritonpipe.model.launch import Launch, Timing
from tritonpipe.model.location import Location
from tritonpipe.model.target import Device, Target

# The passes of one job reach a worker one after another, and share the parse and its analyses.
_shared_module = lru_cache(maxsize=8)(Module)


@dataclass(frozen=True)
class Artifact:
    """What one stage published."""

    kind: str
    files: Mapping[str, bytes] = field(default_factory=dict)
    """By role. `ir` is the stage's output; a compiler may add others, such as `memory`."""
    metrics: Mapping[str, int] = field(default_factory=dict)
    outcome: Outcome = ""
    """How the stage ended, such as `crashed` or `compiled-without-multi-buffer`."""
    failure: Failure | None = None
    private: bool = False
    """Whether `module` is a copy that may be changed."""
    is_mlir: bool = True

    @property
    def text(self) -> str:
        return self.files["ir"].decode("utf-8", "replace")

    @cached_property
    def module(self) -> Module:
        if not self.is_mlir:
            raise TypeError(f"{self.kind} is not MLIR, so it has no `module`; read its `text`")
        return Module(self.text) if self.private else _shared_module(self.text)


class Unit:
    """A pass's inputs, and the job that they belong to.

    What a pass reads of the job becomes part of its key, so jobs that differ only in the rest
    share its result.
    """

    def __init__(self, inputs: list[Artifact], target: Target, facts: Mapping[str, Any]) -> None:
        self.inputs = inputs
        """In the order of the pass's `reads`."""
        self.target = target
        self.figures: dict[str, Figure] = {}
        self._facts = facts

    @property
    def module(self) -> Module:
        """The IR of the first input."""
        return self.inputs[0].module

    @property
    def definition(self) -> Location:
        """The kernel's `def` line."""
        return cast(Location, self._job_fact("definition"))

    @property
    def launches(self) -> tuple[Launch, ...]:
        """Every distinct launch of the job that was recorded or stated."""
        return tuple(self._job_fact("launches"))

    @property
    def omitted_launches(self) -> int:
        """How many more were recorded. Each of their sizes lies between two in `launches`."""
        return int(self._job_fact("omitted_launches"))

    @property
    def autotune_timing(self) -> Timing | None:
        """None unless an autotuner runs the job several times over, to time it."""
        return cast(Timing | None, self._job_fact("autotune_timing"))

    @property
    def grid(self) -> tuple[int, ...] | None:
        """The grid of its largest launch, if the job has one."""
        grid = self._job_fact("grid")
        return None if grid is None else tuple(grid)

    @property
    def is_gluon(self) -> bool:
        """Whether the kernel's author chose its layouts."""
        return bool(self._job_fact("is_gluon"))

    @property
    def signature(self) -> dict[str, Any]:
        """The run-time arguments' types, such as `*fp32:16`, in the kernel's order."""
        return dict(self._job_fact("signature"))

    @property
    def constexprs(self) -> dict[str, Any]:
        return dict(self._job_fact("constexprs"))

    @property
    def args(self) -> dict[str, Any]:
        """The run-time values of its largest launch, as far as they are known."""
        return dict(self._job_fact("args"))

    @property
    def env(self) -> dict[str, str]:
        """The environment variables that the compilers were given, such as `TRITON_DEBUG`."""
        return dict(self._job_fact("env"))

    @property
    def device(self) -> Device | None:
        """The product that `--device` names, if it has this job's chip."""
        return cast(Device | None, self._job_fact("device"))

    def measure(self, name: str, value: float, limited_by: str = "") -> None:
        """Adds a figure to the job's `metrics`, and what limits it to its `limited_by`."""
        if type(value) not in (int, float) or not math.isfinite(value):
            raise TypeError(f"a figure is a finite int or float, and {name} is {value!r}")
        self.figures[str(name)] = Figure(value, str(limited_by))

    def option(self, name: str) -> Any:
        """A back-end option such as `num_warps`, or None if this back end has no such option."""
        return self._facts.get(name)

    def sets_option(self, name: str) -> bool:
        """Whether the launch or the pipeline gives this option, and does not leave the default."""
        return name in self._job_fact("options")

    def _job_fact(self, name: str) -> Any:
        return self._facts[JOB_FACT + name]
