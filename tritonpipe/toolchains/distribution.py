"""A package on PyPI that a toolchain is an installation of. Back ends name those that they need."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Distribution:
    name: str
    pinned: str
    """The version that is installed where the user names none."""
    purpose: str
    package: str
    """The folder that it puts in `site-packages`."""
    pythons: range
    """The minor versions of Python 3 that it has wheels for."""
    companions: tuple[str, ...] = ()
    """What it needs and does not declare."""
    oldest: tuple[int, ...] = ()
    """The first release that works."""
    has: str = ""
    """A path in the package that tells it from another distribution of the same package."""
    lacks: str = ""
    """Likewise, a path that only the other has."""
    program: str = ""
    """Its main program, if it is a folder `bin` of them. Users can name that program's path."""
    own_modules: tuple[str, ...] = ()
    """The parts of the package that no other distribution of it has."""

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.pinned}"

    def is_at(self, package: Path) -> bool:
        is_other = bool(self.lacks) and (package / self.lacks).exists()
        return package.name == self.package and (package / self.has).exists() and not is_other
