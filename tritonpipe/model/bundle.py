"""A kernel's function as data, and the values that it is compiled with."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any

from tritonpipe.model.message import message

ArgumentType = Any
"""`*fp32:16` and the like, or a list of them for a tuple argument."""

Value = Any
"""A constexpr or option as JSON. A list is a tuple, and `"tl.float32"` is that dtype."""


@message
class Parameter:
    name: str
    constexpr: bool = False
    has_default: bool = False
    default: Value = None


@message
class JitIdentity:
    """What Triton's own cache knows a function by. Only `export` needs it."""

    triton: str
    """The version that made the keys."""
    keys: dict[str, str]
    """Each definition's `cache_key`, which covers its text, its line and the constants it uses."""
    unspecialized: tuple[str, ...]
    """The parameters in `do_not_specialize`."""


@dataclass(frozen=True)
class Bundle:
    """A `@triton.jit` function with all that it refers to, lifted out of its module."""

    version: int
    name: str
    file: str
    line: int
    """The line of the `def`."""
    parameters: tuple[Parameter, ...]
    definitions: dict[str, Any]
    """Source text and constants. `worker/bundle` writes and reads them."""
    options: dict[str, Value] = field(default_factory=dict)
    """Those that its decorator gives."""
    identity: JitIdentity | None = field(default=None, compare=False)

    @property
    def is_gluon(self) -> bool:
        return bool(self.definitions.get(self.name, {}).get("decorator") == "gluon")
