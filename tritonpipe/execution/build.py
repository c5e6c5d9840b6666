"""One target with one choice of toolchains, and what is known of it."""

from msgspec import Struct

from tritonpipe.graph.action import TargetSetup
from tritonpipe.graph.plan import Route
from tritonpipe.sources.context import Loaded


class Build(Struct, frozen=True):
    setup: TargetSetup
    route: Route
    option_names: frozenset[str]
    loaded: Loaded = Loaded()
