"""The decorator for the classes that pass between processes."""

from __future__ import annotations

import dataclasses
from typing import TYPE_CHECKING

__all__ = ["message"]

if TYPE_CHECKING:
    from dataclasses import dataclass as message
else:

    def message(cls):
        """A dataclass that nothing changes.

        Every process defines dozens of these as it starts. `dataclass(frozen=True)` would compile
        six methods for each, which takes a sixth of an unchanged rerun.
        """
        cls.__eq__ = lambda self, other: type(self) is type(other) and vars(self) == vars(other)
        cls.__hash__ = lambda self: hash(tuple(vars(self).values()))
        cls.__repr__ = lambda self: f"{type(self).__name__}({vars(self)})"
        cls.__doc__ = cls.__doc__ or cls.__name__  # Or `dataclass` works out a signature for it.
        return dataclasses.dataclass(cls, eq=False, repr=False)
