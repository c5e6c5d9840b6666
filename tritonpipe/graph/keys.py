"""What one job adds to its stages' tasks, and so to their keys.

A key has two parts. Its ingredients are known beforehand. Which of the job's facts the stage
reads is known only once it has run, so those are recorded with the result.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import msgspec

from tritonpipe.graph.action import Action
from tritonpipe.graph.ingredients import INPUT, Ingredients, ingredients_of, named
from tritonpipe.graph.plan import PlannedJob
from tritonpipe.model.digest import digest
from tritonpipe.model.kernel import JOB_FACT
from tritonpipe.model.launch import largest
from tritonpipe.store.records import facts_read
from tritonpipe.toolchains.environment import OPTION_VARIABLES
from tritonpipe.toolchains.fingerprint import variables_with_content
from tritonpipe.toolchains.task import Task
from tritonpipe.worker.compile.messages import Frontend
from tritonpipe.worker.rpc.messages import Input, Request

_MOST_RECIPES = 4096
_ENCODER = msgspec.msgpack.Encoder()


class Recipe(NamedTuple):
    """The part of a key that is known beforehand."""

    ingredients: Ingredients
    digest: str


SharedRecipes = dict[Hashable, Recipe]
"""For the jobs of one plan, since a sweep's jobs have few different inputs."""


class JobKeys:
    def __init__(self, planned: PlannedJob, recipes: SharedRecipes | None = None) -> None:
        self._planned = planned
        self._recipes = {} if recipes is None else recipes

    def facts(self, action: Action) -> Mapping[str, Any]:
        """A compiler can read only the options, and a pass the rest of the job too."""
        if action.toolchains:
            return self._planned.options_for(action).resolved
        return self._facts_for_passes

    def task(self, action: Action, inputs: Sequence[Input]) -> Task[None]:
        return Task(
            request=self._request(action),
            toolchains=action.toolchains,
            env=self._planned.env,
            inputs=tuple(inputs),
            options=self._planned.options_for(action).given,
            facts=dict(self.facts(action)),
            limits=action.limits,
            follow_up=action.follow_up,
        )

    def recipe(self, action: Action, inputs: Sequence[str]) -> Recipe:
        """`inputs` are hashes of what the stages that it needs published."""
        job = self._planned.job
        is_frontend = isinstance(action.request, Frontend)
        # Many jobs share one kernel and one `env`, which the plan keeps alive. Hashing is slower.
        variant = (id(job.kernel), repr(job.constexprs)) if is_frontend else ()
        alike = (action, id(self._planned.env), *variant, *inputs)
        if alike not in self._recipes:
            if len(self._recipes) > _MOST_RECIPES:
                self._recipes.clear()
            ingredients = self._ingredients(action, inputs)
            self._recipes[alike] = Recipe(ingredients, digest(ingredients))
        return self._recipes[alike]

    def packed_facts(self, names: Sequence[str]) -> bytes:
        """All that the job adds to the keys of stages that read only these facts."""
        planned, read = self._planned, facts_read(self._facts_for_passes, names)
        return _ENCODER.encode((planned.env, planned.stage_options, read))

    def _ingredients(self, action: Action, inputs: Sequence[str]) -> Ingredients:
        ingredients = action.ingredients | {
            named(INPUT, str(position)): published for position, published in enumerate(inputs)
        }
        if action.toolchains:
            ingredients |= self._variables
        if isinstance(action.request, Frontend):
            ingredients |= ingredients_of(self._request(action))
        return ingredients

    def _request(self, action: Action) -> Request[None]:
        if not isinstance(action.request, Frontend):
            return action.request
        kernel, constexprs = self._planned.job.kernel, self._planned.job.constexprs
        bundle = kernel.bundle and replace(kernel.bundle, identity=None)
        return replace(
            action.request, bundle=bundle, signature=kernel.signature, constexprs=constexprs
        )

    @cached_property
    def _facts_for_passes(self) -> dict[str, Any]:
        job = self._planned.job
        launch = largest(job.launches)
        about_job = {
            "args": launch.args,
            "autotune_timing": job.kernel.autotune_timing,
            "constexprs": job.constexprs,
            "definition": job.kernel.location,
            "device": self._planned.device,
            "env": self._planned.env,
            "grid": launch.grid,
            "launches": job.launches,
            "omitted_launches": job.kernel.omitted_launches,
            "options": job.options,
            "signature": job.kernel.signature,
            "is_gluon": job.kernel.is_gluon,
        }
        prefixed = {JOB_FACT + name: value for name, value in about_job.items()}
        return self._planned.options.resolved | prefixed

    @cached_property
    def _variables(self) -> Ingredients:
        return {
            named("variable", name): digest(value)
            for name, value in variables_with_content(self._planned.env).items()
            if name not in OPTION_VARIABLES
        }
