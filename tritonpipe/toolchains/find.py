"""Which toolchain a job uses: the one that is named, this interpreter's, or a pinned one."""

import importlib.util
import re
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any, cast

from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError, ToolchainError, suggest
from tritonpipe.model.location import Location
from tritonpipe.model.target import Backend
from tritonpipe.toolchains.environment import pinned_only
from tritonpipe.toolchains.fingerprint import files_digest
from tritonpipe.toolchains.install import installed_python, python_for
from tritonpipe.toolchains.toolchain import Toolchain, ToolchainKind

PINNED: dict[ToolchainKind, str] = {
    "triton": "triton==3.9.0",
    "triton-ascend": "triton-ascend==3.2.0",
    "ascendnpu-ir": "ascendnpu-ir==1.2.0",
}
KINDS_FOR: dict[Backend, tuple[ToolchainKind, ...]] = {
    "cuda": ("triton",),
    "hip": ("triton",),
    "ascend": ("triton-ascend", "ascendnpu-ir"),
}
"""The toolchains that each back end needs. The first is the one that has `triton`."""

OLDEST_TRITON = (3, 6)

_REQUIREMENT = re.compile(r"([\w-]+)\s*((?:[<>=!~]=?\s*[\w.*+]+\s*,?\s*)*)")
_PACKAGES = ("triton", "ascendnpuir")
_PROBE = f"""
import importlib.util
for name in {_PACKAGES}:
    print(getattr(importlib.util.find_spec(name), "origin", None) or "")
"""
# A wheel's RECORD vouches for the rest. These are the files that people patch in place.
_PATCHABLE = ("backends/*/compiler.py", "compiler/*.py", "language/*.py", "knobs.py")


class Choice:
    """A toolchain that a pipeline or a flag names. It is installed only if a job needs it."""

    def __init__(self, text: str, location: Location | None = None) -> None:
        self._text = text
        self._found: dict[ToolchainKind, Toolchain] = {}
        if requirement := _REQUIREMENT.fullmatch(text):
            name = requirement[1].lower().replace("_", "-")
            if name not in PINNED:
                hint = suggest(name, PINNED) + " (a path to an interpreter needs a '/')"
                raise InputError(f"unknown toolchain '{text}'", location, hint)
            self.kinds = [cast(ToolchainKind, name)]
            self._text = name + requirement[2].replace(" ", "")
        else:
            self._found = _at_path(Path(text), location)
            self.kinds = list(self._found)

    def toolchain(self, kind: ToolchainKind) -> Toolchain:
        return self._found.get(kind) or _managed(kind, python_for(self._text))


def find(kind: ToolchainKind, choices: Sequence[Choice] = ()) -> list[Toolchain]:
    """Every toolchain of this kind to compile with, installing those that are missing."""
    if named := [choice.toolchain(kind) for choice in choices if kind in choice.kinds]:
        return list({toolchain.fingerprint: toolchain for toolchain in named}.values())
    return [available(kind) or _managed(kind, python_for(PINNED[kind]))]


def triton_for_our_python(newest: str) -> Toolchain:
    """One under which the user's compiled packages, such as torch, can be imported."""
    oldest = ".".join(map(str, OLDEST_TRITON))
    return _managed("triton", python_for(f"triton>={oldest},<={newest}", our_python=True))


def available(kind: ToolchainKind) -> Toolchain | None:
    """The default toolchain of this kind, if using it takes no installing."""
    if (own := in_this_interpreter().get(kind)) and is_supported(own):
        return own
    python = installed_python(PINNED[kind])
    return _managed(kind, python) if python else None


def in_this_interpreter() -> dict[ToolchainKind, Toolchain]:
    if pinned_only():
        return {}
    specs = filter(None, map(importlib.util.find_spec, _PACKAGES))
    folders = [Path(spec.origin).parent for spec in specs if spec.origin]
    return _toolchains_in(folders, python=sys.executable, origin="this interpreter")


def is_supported(toolchain: Toolchain) -> bool:
    release = tuple(map(int, re.findall(r"\d+", toolchain.version)[:2]))
    return toolchain.kind != "triton" or release >= OLDEST_TRITON


def _managed(kind: ToolchainKind, python: Path) -> Toolchain:
    (site,) = python.parent.parent.glob("lib/python*/site-packages")
    folders = [site / name for name in _PACKAGES if (site / name).is_dir()]
    found = _toolchains_in(folders, python=str(python), origin="installed by tritonpipe")
    if kind not in found:
        raise ToolchainError(f"{site} has lost its {kind}", hint=f"delete {python.parent.parent}")
    return _require_support(found[kind], None)


def _at_path(path: Path, location: Location | None) -> dict[ToolchainKind, Toolchain]:
    """What an interpreter, an environment, a bishengir-compile or its folder provides."""
    import subprocess

    inside = (path / "bin/python", path / "bishengir-compile", path / "bin/bishengir-compile")
    program = next((each.absolute() for each in (path, *inside) if each.is_file()), None)
    if program is None:
        hint = "name a requirement such as triton==3.6.0, an interpreter, or a bishengir-compile"
        raise InputError(f"no toolchain at '{path}'", location, hint)
    is_bishengir = program.name.startswith("bishengir-compile")
    command = [str(program), *(["--version"] if is_bishengir else ["-c", _PROBE])]
    try:
        output = subprocess.check_output(command, text=True, cwd="/", stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError) as error:
        cause = getattr(error, "strerror", "it exited with an error")
        raise ToolchainError(f"cannot run {program}: {cause}", location) from None
    if is_bishengir:
        return {"ascendnpu-ir": _bishengir(program, output)}
    folders = [Path(origin).parent for origin in output.splitlines() if origin]
    if found := _toolchains_in(folders, python=str(program), origin="named"):
        return {kind: _require_support(each, location) for kind, each in found.items()}
    raise ToolchainError(f"{program} has none of {', '.join(PINNED)} installed", location)


def _bishengir(program: Path, banner: str) -> Toolchain:
    version = re.search(r"\d+\.\d+\.\d+", banner)
    return Toolchain(
        kind="ascendnpu-ir",
        version=version[0] if version else "unknown",
        origin="named",
        python=sys.executable,
        folder=str(program.parent),
        fingerprint=files_digest(program.parent.glob("bishengir-*")),
    )


def _toolchains_in(packages: list[Path], **whose: Any) -> dict[ToolchainKind, Toolchain]:
    toolchains = [_describe(package, **whose) for package in packages]
    return {toolchain.kind: toolchain for toolchain in toolchains}


def _describe(package: Path, **whose: Any) -> Toolchain:
    """Reads a package's files, since importing it would take a third of a second."""
    kind: ToolchainKind
    if package.name == "ascendnpuir":
        kind, folder = "ascendnpu-ir", package / "bin"
    else:
        kind = "triton-ascend" if (package / "backends/ascend").is_dir() else "triton"
        folder = package
    wheel = next(package.parent.glob(f"{kind.replace('-', '_')}-*.dist-info"), None)
    patchable = [path for pattern in _PATCHABLE for path in package.glob(pattern)]
    if wheel:
        version = wheel.stem.partition("-")[2]
        content = _recorded_content(wheel / "RECORD", package.name)
    else:
        declared = re.search(r"__version__ = .(.+).", (package / "__init__.py").read_text("utf-8"))
        version = declared[1] if declared else "unknown"
        content = files_digest([*package.glob("_C/*.so"), *folder.glob("bishengir-*")])
    fingerprint = digest(content, files_digest(patchable))
    return Toolchain(
        kind=kind, version=version, folder=str(folder), fingerprint=fingerprint, **whose
    )


def _recorded_content(record: Path, package: str) -> str:
    """The hashes that the wheel shipped with, less what the installer added."""
    lines = record.read_text("utf-8").splitlines()
    return digest(sorted(x for x in lines if x.startswith(f"{package}/") and ".pyc," not in x))


def _require_support(toolchain: Toolchain, location: Location | None) -> Toolchain:
    if not is_supported(toolchain):
        oldest = ".".join(map(str, OLDEST_TRITON))
        raise ToolchainError(f"{toolchain} is too old: {oldest} is the oldest that works", location)
    return toolchain
