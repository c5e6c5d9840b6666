"""The plan: jobs, each with the graph of actions that it goes through."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from tritonpipe.config.pipeline import Pipeline
from tritonpipe.graph.action import Action
from tritonpipe.model.bundle import Value
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job
from tritonpipe.model.target import Device
from tritonpipe.model.testing import TestResult
from tritonpipe.worker.compile.messages import Frontend

if TYPE_CHECKING:
    import networkx


@dataclass(frozen=True, eq=False)
class Route:
    """The actions of a target, each after those that it needs. Many jobs share one."""

    actions: tuple[Action, ...]

    @cached_property
    def by_name(self) -> dict[str, Action]:
        return {action.name: action for action in self.actions}

    @cached_property
    def names(self) -> tuple[str, ...]:
        return tuple(self.by_name)

    @cached_property
    def meeting_points(self) -> frozenset[int]:
        """The numbers of actions after which jobs may meet: the rest see only IR and facts."""
        numbered = list(enumerate(self.actions, 1))
        frontends = (at for at, action in numbered if isinstance(action.request, Frontend))
        first = max(frontends, default=0)
        return frozenset(at for at, action in numbered[:-1] if action.produces and at >= first)

    @cached_property
    def graph(self) -> "networkx.DiGraph[str]":
        # Importing networkx takes longer than an unchanged rerun does, which never asks for this.
        import networkx

        graph: networkx.DiGraph[str] = networkx.DiGraph()
        for action in self.actions:
            graph.add_node(action.name, action=action)
            graph.add_edges_from((need, action.name) for need in action.needs)
        return graph


class Options(Struct, frozen=True):
    """Back-end options as they were given, and with all that the back end derives from them."""

    given: dict[str, Value]
    resolved: dict[str, Value]


class PlannedJob(Struct, frozen=True, kw_only=True):
    job: Job
    route: Route
    env: dict[str, str]
    options: Options
    stage_options: Mapping[str, Options]
    """For the stages whose `with` sets options."""
    history_key: str
    """Names the job from one run to the next, whatever is edited in it."""
    device: Device | None = None

    def options_for(self, action: Action) -> Options:
        return self.stage_options.get(action.name, self.options)


@dataclass(frozen=True)
class Plan:
    pipeline: Pipeline
    jobs: tuple[PlannedJob, ...]
    notes: tuple[Finding, ...] = ()
    files: frozenset[str] = frozenset()
    """Every file of the user's that went into it."""
    tests: tuple[TestResult, ...] = ()
    ran_early: Mapping[str, str] = field(default_factory=dict)
    """The stages that ran while tests did: for each result's key, the reason."""

    @cached_property
    def graph(self) -> "networkx.DiGraph[tuple[int, str]]":
        """The whole DAG. A node is a job's position in `jobs` and a stage's name."""
        import networkx

        whole: networkx.DiGraph[tuple[int, str]] = networkx.DiGraph()
        for at, planned in enumerate(self.jobs):
            graph = planned.route.graph
            whole.add_nodes_from(((at, name), data) for name, data in graph.nodes(data=True))
            whole.add_edges_from(((at, need), (at, name)) for need, name in graph.edges)
        return whole


def distinct_actions(jobs: Iterable[PlannedJob]) -> Iterator[Action]:
    for route in dict.fromkeys(planned.route for planned in jobs):
        yield from route.actions
