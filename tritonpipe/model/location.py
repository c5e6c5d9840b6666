"""Places in users' files."""

from __future__ import annotations

import os
import re
from dataclasses import dataclass

_LIBRARY = re.compile(r"/triton/(triton_patch/)?(language|runtime|tools)/|/_inductor/runtime/")


@dataclass(frozen=True, order=True)
class Location:
    """A place in a file. Lines and columns count from 1, and 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    @property
    def in_library(self) -> bool:
        """Whether this is in Triton's own code, or in the helpers that Inductor's kernels call."""
        return _LIBRARY.search(self.file) is not None

    def __str__(self) -> str:
        numbers = (f":{number}" for number in (self.line, self.column) if number)
        return display_path(self.file) + "".join(numbers)


def display_path(path: str) -> str:
    """The path as a user would type it: relative where it lies under the working directory."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))
