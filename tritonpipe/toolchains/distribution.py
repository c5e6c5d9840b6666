"""A package on PyPI that a toolchain is an installation of. Back ends name those that they need."""

from pathlib import Path

from msgspec import Struct

from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location


class Distribution(Struct, frozen=True):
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
    product: str = ""
    """What users know it as a part of. That is also a flag, and a key of a pipeline."""
    product_releases: tuple[tuple[str, str], ...] = ()
    """Each release of the product, with the version that it holds."""

    @property
    def requirement(self) -> str:
        return f"{self.name}=={self.pinned}"

    def requirement_in(self, release: str, place: Location | None = None) -> str:
        """For the version in a release of the product, such as 9.0 or 9.0.1."""
        versions = dict(self.product_releases)
        major, minor, *_ = *release.split("."), "0"
        if version := versions.get(f"{major}.{minor}"):
            return f"{self.name}=={version}"
        hint = f"choose one of {', '.join(versions)}, or name its {self.program} as a toolchain"
        raise InputError(f"unknown {self.product} release '{release}'", place, hint)

    def release_with(self, version: str) -> str:
        """The product's name and release, if one is known to hold this version."""
        releases = (release for release, held in self.product_releases if held == version)
        return next((f"{self.product} {release}" for release in releases), "")

    def is_at(self, package: Path) -> bool:
        is_other = bool(self.lacks) and (package / self.lacks).exists()
        return package.name == self.package and (package / self.has).exists() and not is_other
