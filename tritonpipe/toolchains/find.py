"""Which toolchain a job uses: the one that is named, this interpreter's, or a pinned one."""

import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from tritonpipe.model.errors import InputError, ToolchainError, suggest
from tritonpipe.model.location import Location
from tritonpipe.toolchains.distribution import Distribution
from tritonpipe.toolchains.environment import pinned_only
from tritonpipe.toolchains.fingerprint import files_digest, tree_digest
from tritonpipe.toolchains.install import installed_python, python_for
from tritonpipe.toolchains.toolchain import Origin, Toolchain

_REQUIREMENT = re.compile(r"([\w-]+)\s*((?:[<>=!~]=?\s*[\w.*+]+\s*,?\s*)*)")
_FIND_PACKAGES = """
import importlib.util, sys
for name in sys.argv[1:]:
    print(getattr(importlib.util.find_spec(name), "origin", None) or "")
"""


class Choice:
    """A toolchain that a pipeline or a flag names. It is installed only if a job needs it."""

    def __init__(
        self, text: str, known: Sequence[Distribution], location: Location | None = None
    ) -> None:
        self._found: dict[Distribution, Toolchain] = {}
        if requirement := _REQUIREMENT.fullmatch(text):
            by_name = {distribution.name: distribution for distribution in known}
            name = requirement[1].lower().replace("_", "-")
            if name not in by_name:
                hint = suggest(name, by_name) + " (a path to an interpreter needs a '/')"
                raise InputError(f"unknown toolchain '{text}'", location, hint)
            self.distributions = [by_name[name]]
            self._requirement = name + requirement[2].replace(" ", "")
        else:
            self._found = _at_path(Path(text), known, location)
            self.distributions = list(self._found)

    def toolchain(self, distribution: Distribution) -> Toolchain:
        return self._found.get(distribution) or _installing(distribution, self._requirement)


def find(distribution: Distribution, choices: Sequence[Choice] = ()) -> list[Toolchain]:
    """Every toolchain of this distribution to compile with, installing those that are missing."""
    offering = (choice for choice in choices if distribution in choice.distributions)
    if named := [choice.toolchain(distribution) for choice in offering]:
        return list({toolchain.fingerprint: toolchain for toolchain in named}.values())
    return [available(distribution) or pinned(distribution)]


def pinned(distribution: Distribution) -> Toolchain:
    return _installing(distribution, distribution.requirement)


def for_our_python(distribution: Distribution, newest: str) -> Toolchain:
    """One under which the user's compiled packages, such as torch, can be imported."""
    requirement = f"{distribution.name}>={_dotted(distribution.oldest)},<={newest}"
    return _managed(distribution, python_for(distribution, requirement, our_python=True))


def available(distribution: Distribution) -> Toolchain | None:
    """The default toolchain of this distribution, if using it takes no installing."""
    if (own := in_this_interpreter(distribution)) and _is_supported(distribution, own):
        return own
    python = installed_python(distribution.requirement)
    return _managed(distribution, python) if python else None


def in_this_interpreter(distribution: Distribution) -> Toolchain | None:
    spec = None if pinned_only() else importlib.util.find_spec(distribution.package)
    if spec and spec.origin and distribution.is_at(package := Path(spec.origin).parent):
        return _describe(distribution, package, sys.executable, "this interpreter")
    return None


def _installing(distribution: Distribution, requirement: str) -> Toolchain:
    return _managed(distribution, python_for(distribution, requirement))


def _managed(distribution: Distribution, python: Path) -> Toolchain:
    (site,) = python.parent.parent.glob("lib/python*/site-packages")
    if not distribution.is_at(package := site / distribution.package):
        hint = f"delete {python.parent.parent}"
        raise ToolchainError(f"{site} has lost its {distribution.name}", hint=hint)
    toolchain = _describe(distribution, package, str(python), "installed by tritonpipe")
    return _require_support(distribution, toolchain, None)


def _at_path(
    path: Path, known: Sequence[Distribution], location: Location | None
) -> dict[Distribution, Toolchain]:
    """What an interpreter, an environment, a compiler's program or its folder provides."""
    by_program = {distribution.program: distribution for distribution in known}
    by_program.pop("", None)
    inside = [path / "bin/python", *(path / at / name for name in by_program for at in ("", "bin"))]
    program = next((file.absolute() for file in (path, *inside) if file.is_file()), None)
    if program is None:
        programs = "".join(f", or a {name}" for name in by_program)
        hint = f"name a requirement such as triton==3.6.0, an interpreter{programs}"
        raise InputError(f"no toolchain at '{path}'", location, hint)
    for name, distribution in by_program.items():
        if program.name.startswith(name):
            return {distribution: _describe_programs(distribution, program, location)}
    packages = dict.fromkeys(distribution.package for distribution in known)
    origins = _output([str(program), "-c", _FIND_PACKAGES, *packages], location).splitlines()
    found = {
        distribution: _require_support(
            distribution, _describe(distribution, package, str(program), "named"), location
        )
        for package in (Path(origin).parent for origin in origins if origin)
        for distribution in known
        if distribution.is_at(package)
    }
    if not found:
        names = ", ".join(distribution.name for distribution in known)
        raise ToolchainError(f"{program} has none of {names} installed", location)
    return found


def _output(command: list[str], location: Location | None) -> str:
    import subprocess

    try:
        return subprocess.check_output(command, text=True, cwd="/", stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "strerror", "it exited with an error")
        raise ToolchainError(f"cannot run {command[0]}: {cause}", location) from None


def _describe_programs(
    distribution: Distribution, program: Path, location: Location | None
) -> Toolchain:
    """Outside a wheel, they may share their folder with many others."""
    version = re.search(r"\d+\.\d+\.\d+", _output([str(program), "--version"], location))
    folder, family = program.parent, distribution.program.partition("-")[0]
    files = [*folder.glob(f"{family}-*"), *folder.parent.glob("lib/*.bc")]
    return Toolchain(
        name=distribution.name,
        version=version[0] if version else "unknown",
        origin="named",
        python=sys.executable,
        folder=str(folder),
        fingerprint=files_digest(files, folder),
    )


def _describe(distribution: Distribution, package: Path, python: str, origin: Origin) -> Toolchain:
    """Reads a package's files, since importing it would take a third of a second."""
    wheel = next(package.parent.glob(f"{distribution.name.replace('-', '_')}-*.dist-info"), None)
    if wheel:
        version = wheel.stem.partition("-")[2]
    else:
        declared = re.search(r"__version__ = .(.+).", (package / "__init__.py").read_text("utf-8"))
        version = declared[1] if declared else "unknown"
    return Toolchain(
        name=distribution.name,
        version=version,
        origin=origin,
        python=python,
        folder=str(package / "bin" if distribution.program else package),
        fingerprint=tree_digest(package),
    )


def _is_supported(distribution: Distribution, toolchain: Toolchain) -> bool:
    return tuple(map(int, re.findall(r"\d+", toolchain.version)[:2])) >= distribution.oldest


def _require_support(
    distribution: Distribution, toolchain: Toolchain, location: Location | None
) -> Toolchain:
    if not _is_supported(distribution, toolchain):
        oldest = _dotted(distribution.oldest)
        raise ToolchainError(f"{toolchain} is too old: {oldest} is the oldest that works", location)
    return toolchain


def _dotted(release: tuple[int, ...]) -> str:
    return ".".join(map(str, release))
