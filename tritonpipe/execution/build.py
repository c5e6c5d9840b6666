"""One target with one choice of toolchains, and what is known of it."""

from dataclasses import dataclass, field

from tritonpipe.graph.action import TargetSetup
from tritonpipe.graph.plan import Route
from tritonpipe.sources.context import Loaded


@dataclass(frozen=True)
class Build:
    setup: TargetSetup
    route: Route
    option_names: frozenset[str]
    loaded: Loaded = field(default_factory=Loaded)
