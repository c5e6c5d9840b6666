"""What a stage's result depends on, and so why it has to run.

A key has two parts. Its ingredients are known beforehand. Which of the job's facts the stage
reads is known only once it has run, so those are recorded with the result.
"""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from tritonpipe.graph.action import Action
from tritonpipe.graph.compilers import FRONTEND_HANDLER
from tritonpipe.graph.plan import PlannedJob
from tritonpipe.model.digest import digest
from tritonpipe.model.kernel import Value
from tritonpipe.model.task import Input, Task
from tritonpipe.toolchains.fingerprint import file_digest

Ingredients = dict[str, Value]

# Triton turns this into the default of the option `ptx_options`, which only one stage reads.
_ONLY_SETS_AN_OPTION = "PTXAS_OPTIONS"
_INPUT = "<input {}>"
_CONSTEXPR = "<constexpr> "
_MAX_NAMED_CHANGES = 3


class JobKeys:
    """The parts of keys that come from one job."""

    def __init__(self, planned: PlannedJob) -> None:
        self._planned = planned
        self._job = job = planned.job
        place = job.kernel.location
        self._about_job = {
            "args": job.kernel.args,
            "constexprs": job.constexprs,
            "definition": {"file": place.file, "line": place.line, "column": place.column},
            "env": planned.env,
            "grid": job.grid,
            "signature": job.kernel.signature,
        }
        self._facts = planned.options.resolved | self._about_job

    def facts(self, action: Action) -> Mapping[str, Value]:
        own = self._planned.stage_options.get(action.name)
        return own.resolved | self._about_job if own else self._facts

    def task(self, action: Action, inputs: Sequence[Input]) -> Task:
        return Task(
            handler=action.handler,
            arguments=self._arguments(action),
            facts=dict(self.facts(action)),
            inputs=tuple(inputs),
            limits=action.limits,
        )

    def _arguments(self, action: Action) -> dict[str, Any]:
        if not action.toolchains:
            return action.arguments
        arguments = action.arguments | {"options": self._planned.options_for(action).given}
        if action.handler == FRONTEND_HANDLER:
            kernel = self._job.kernel
            arguments |= {"bundle": kernel.bundle, "signature": kernel.signature}
            arguments |= {"constexprs": self._job.constexprs}
        return arguments

    def ingredients(self, action: Action, inputs: Sequence[str]) -> Ingredients:
        """`inputs` are hashes of what the stages that it needs published."""
        ingredients = action.identity | _by_input(inputs)
        if action.toolchains:
            ingredients |= self._variables
        if action.handler == FRONTEND_HANDLER:
            kernel = self._job.kernel
            ingredients |= {_CONSTEXPR + name: each for name, each in self._job.constexprs.items()}
            ingredients |= {"the source": digest(kernel.bundle), "the signature": kernel.signature}
        return ingredients

    @cached_property
    def _variables(self) -> Ingredients:
        env = dict(self._planned.env)
        env.pop(_ONLY_SETS_AN_OPTION, None)
        return variables_with_content(env)


def variables_with_content(env: Mapping[str, str]) -> Ingredients:
    """A variable such as `TRITON_PTXAS_PATH` stands for the file that it names."""
    return {
        name: [value, file_digest(Path(value))] if name.endswith("_PATH") else value
        for name, value in env.items()
    }


def what_changed(before: Ingredients, now: Ingredients, action: Action) -> str:
    """Such as `num_warps changed`. Empty if nothing did."""
    inputs = _by_input(action.needs)
    changed = [
        inputs.get(name, name).removeprefix(_CONSTEXPR)
        for name in now | before
        if (name in before) != (name in now) or digest(before.get(name)) != digest(now.get(name))
    ]
    if "the stage" in changed or any(name.startswith("<input") for name in changed):
        return "the stage changed"
    return f"{_listed(changed)} changed" if changed else ""


def _by_input(values: Sequence[str]) -> dict[str, str]:
    return {_INPUT.format(position): value for position, value in enumerate(values)}


def _listed(names: list[str]) -> str:
    """`a`, `a and b`, or `a, b, c and 2 more`."""
    more = len(names) - _MAX_NAMED_CHANGES
    *others, last = [*names[:_MAX_NAMED_CHANGES], f"{more} more"] if more > 1 else names
    return f"{', '.join(others)} and {last}" if others else last
