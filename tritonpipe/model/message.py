"""The decorator for the classes that pass between processes."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING, Any

__all__ = ["message"]

if TYPE_CHECKING:
    from dataclasses import dataclass as message
else:

    def message(cls):
        """A dataclass that nothing changes. It compares and hashes by all of its fields.

        Every process defines dozens of these as it starts. `dataclass(frozen=True)` would compile
        six methods for each, which would be a sixth of an unchanged rerun.
        """
        cls.__eq__, cls.__hash__, cls.__repr__ = _equal, _hash, _repr
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` works out a signature for it.
        return dataclasses.dataclass(cls, eq=False, repr=False)


def _values(self: Any) -> dict[str, object]:
    """Not `vars`, in which msgspec leaves out the fields that have their defaults."""
    return {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}


def _equal(self: object, other: object) -> bool:
    return type(self) is type(other) and _values(self) == _values(other)


def _hash(self: object) -> int:
    return hash(tuple(_values(self).values()))


def _repr(self: object) -> str:
    fields = ", ".join(f"{name}={value!r}" for name, value in _values(self).items())
    return f"{type(self).__name__}({fields})"
