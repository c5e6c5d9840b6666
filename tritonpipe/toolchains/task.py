"""A request with all that it needs to run."""

from collections.abc import Callable, Mapping
from typing import Any, Generic

from msgspec import Struct, field

from tritonpipe.model.base_dir import base_variables
from tritonpipe.model.bundle import Value
from tritonpipe.toolchains.toolchain import Toolchain
from tritonpipe.worker.rpc.messages import Input, Question, Reply, Request

Answerers = Mapping[type[Question[Any]], Callable[[Any], object]]
"""For each kind of question that a task may ask, the function that answers it."""


class Limits(Struct, frozen=True):
    seconds: float = 300
    memory_mib: int = 8192


class Task(Struct, Generic[Reply], frozen=True):
    request: Request[Reply]
    toolchains: tuple[Toolchain, ...] = ()
    """It runs in the first, and may call the others' programs. With none, in our own Python."""
    env: dict[str, str] = field(default_factory=base_variables)
    """The compiler variables."""
    inputs: tuple[Input, ...] = ()
    options: dict[str, Value] = {}
    facts: dict[str, Any] = {}
    """Resolved options and the like. Only those that the handler reads become part of its key."""
    limits: Limits = Limits()
    follow_up: Request[None] | None = None
    """Runs in our own Python on what the request published, and adds to its files and metrics."""
