"""A stage bound to the request that runs it."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from msgspec import Struct

from tritonpipe.backends import backend_of
from tritonpipe.backends.contract import Backend, IrKind
from tritonpipe.graph.ingredients import Ingredients, ingredients_of, named
from tritonpipe.graph.pass_catalogue import Catalogue
from tritonpipe.model.bundle import Value
from tritonpipe.model.digest import digest
from tritonpipe.model.target import Target
from tritonpipe.toolchains.task import Limits
from tritonpipe.toolchains.toolchain import Toolchain
from tritonpipe.worker.analyze.messages import PassDeclaration, RunPass
from tritonpipe.worker.rpc.messages import Input, Request

RunsWhen = Literal["succeeded", "published", "failed"]


class PassDescription(Struct, frozen=True, kw_only=True):
    """What the planner knows of a Python pass."""

    declared: PassDeclaration
    reference: str
    version: str
    """A hash of all that loading it read."""
    files: tuple[str, ...]
    is_builtin: bool


class TargetSetup(Struct, frozen=True):
    """A target with its toolchains and passes: all that `bind` has to know beside the stages."""

    target: Target
    toolchains: tuple[Toolchain, ...]
    """In the order of the back end's `distributions`."""
    passes: Mapping[str, PassDescription] = {}
    """By the name of the stage that uses each."""
    limits: Limits = Limits()
    catalogue: Catalogue | None = None
    """The MLIR passes, if a stage names any."""

    @property
    def backend(self) -> Backend:
        return backend_of(self.target)

    @property
    def triton(self) -> Toolchain:
        return self.toolchains[0]


@dataclass(frozen=True, eq=False, kw_only=True)
class Action:
    name: str
    request: Request[None]
    follow_up: Request[None] | None = None
    toolchains: tuple[Toolchain, ...] = ()
    needs: tuple[str, ...] = ()
    optional_needs: tuple[str, ...] = ()
    """Those of `needs` without which it still runs, as when a kernel starts at a later stage."""
    produces: IrKind | None = None
    options: dict[str, Value] = field(default_factory=dict)
    """Back-end options that hold for this stage alone."""
    given: Input | None = None
    """Content that takes the place of `needs`, such as a user's file."""
    runs_when: RunsWhen = "succeeded"
    """Whether its inputs must all have succeeded, all have published IR, or any have failed."""
    skip: str = ""
    """Why it does not run at all."""
    forced: bool = False
    limits: Limits = field(default_factory=Limits)
    files: tuple[str, ...] = ()
    """The user's files behind it, for `--watch`."""

    @property
    def only_reports(self) -> bool:
        """Whether it is a Python pass that rewrites nothing."""
        return isinstance(self.request, RunPass) and self.produces is None

    @cached_property
    def ingredients(self) -> Ingredients:
        """What its result depends on, besides its job and the stages that it needs."""
        fingerprints = [toolchain.fingerprint for toolchain in self.toolchains]
        ingredients = ingredients_of(self.request)
        ingredients[named("toolchains", "the toolchain")] = digest(fingerprints)
        if self.follow_up:
            ingredients[named("follow-up", "tritonpipe")] = digest(ingredients_of(self.follow_up))
        if self.given:
            words = self.files[0].rpartition("/")[2] if self.files else "the input"
            ingredients[named("given", words)] = digest(self.given)
        return ingredients

    @cached_property
    def identity(self) -> str:
        """Actions with equal identities tend to read the same facts."""
        return digest(self.ingredients)
