"""The hints that a script gives `triton.compile`, as each version of Triton has spelled them."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from functools import partial
from typing import Any

from tritonpipe.worker.reads import is_users

_ATTRIBUTES = {"tt.divisibility": "16", "tt.pointer_range": "2gb"}
# Fields that hold positions. Triton 3.2 renamed the first.
_FIELDS = {"divisible_by_16": "16", "divisibility_16": "16", "equal_to_1": "1"}


class AttrsDescriptor:
    """Takes what the descriptors of Triton 2.0 to 3.2 took."""

    def __init__(
        self,
        divisible_by_16: Iterable[int] | None = None,
        equal_to_1: Iterable[int] | None = None,
        ids_of_folded_args: Any = None,
        divisible_by_8: Any = None,
    ) -> None:
        self.divisible_by_16 = list(divisible_by_16 or ())
        self.equal_to_1 = list(equal_to_1 or ())

    @classmethod
    def from_hints(cls, hints: dict[int, int]) -> AttrsDescriptor:
        return cls(*([at for at in hints if hints[at] == value] for value in (16, 1)))

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> AttrsDescriptor:
        if (properties := data.get("arg_properties")) is None:
            return cls(**data)
        return cls(properties.get("tt.divisibility"), properties.get("tt.equal_to"))


def install() -> None:
    for name in ("triton.compiler", "triton.compiler.compiler", "triton.backends.compiler"):
        vars(sys.modules[name])["__getattr__"] = partial(_removed_name, name)
    # triton-ascend still has this one, but it no longer takes positions.
    if "AttrsDescriptor" in (compiler := vars(sys.modules["triton.compiler.compiler"])):
        compiler["AttrsDescriptor"] = AttrsDescriptor


def by_position(attrs: Any) -> dict[Any, list[str]]:
    """`attrs` is today's dict, or any kind of descriptor."""
    if isinstance(attrs, dict):
        return {
            path: [_ATTRIBUTES[name] for name, _ in known if name in _ATTRIBUTES]
            for path, known in attrs.items()
        }
    return {at: [hint] for field, hint in _FIELDS.items() for at in getattr(attrs, field, ())}


def _removed_name(module: str, name: str) -> type[AttrsDescriptor]:
    """Hidden from libraries, since torch tells Triton's version by these names."""
    asker = sys._getframe(1).f_code.co_filename
    if name in ("AttrsDescriptor", "instance_descriptor") and is_users(asker):
        return AttrsDescriptor
    raise AttributeError(f"module '{module}' has no attribute '{name}'")
