"""Places in users' files."""

import os

from msgspec import Struct


class Location(Struct, frozen=True, order=True):
    """A place in a file. Lines and columns count from 1, and 0 means unknown."""

    file: str
    line: int = 0
    column: int = 0

    def __str__(self) -> str:
        numbers = (f":{number}" for number in (self.line, self.column) if number)
        return display_path(self.file) + "".join(numbers)


def display_path(path: str) -> str:
    """The path as a user would type it: relative where it lies under the working directory."""
    return path.removeprefix(os.path.join(os.getcwd(), ""))
