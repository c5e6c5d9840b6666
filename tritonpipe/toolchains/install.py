"""Installs toolchains with uv, each in an environment of its own."""

import re
import sys
from pathlib import Path

from tritonpipe.model.digest import digest
from tritonpipe.model.errors import ToolchainError
from tritonpipe.toolchains.distribution import Distribution
from tritonpipe.toolchains.environment import base_interpreter, toolchain_folder

_COMPLETE = "tritonpipe-complete"


def installed_python(requirement: str, our_python: bool = False) -> Path | None:
    folder = _folder(requirement, our_python)
    python = folder / "bin/python"
    return python if (folder / _COMPLETE).exists() and python.exists() else None


def python_for(distribution: Distribution, requirement: str, our_python: bool = False) -> Path:
    """The interpreter of an environment that meets `requirement`, installed if need be."""
    if python := installed_python(requirement, our_python):
        return python
    from filelock import FileLock

    folder = _folder(requirement, our_python)
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        print(f"Installing {requirement} into {folder} (once) ...", file=sys.stderr, flush=True)
        with FileLock(f"{folder}.lock"):
            if not installed_python(requirement, our_python):
                _install(distribution, requirement, folder, our_python)
    except OSError as error:
        raise ToolchainError(
            f"cannot install {requirement} into {folder}: {error.strerror}",
            hint="set TRITONPIPE_TOOLCHAIN_DIR to a folder that you can write to",
        ) from None
    return folder / "bin/python"


def _folder(requirement: str, our_python: bool) -> Path:
    if our_python:
        requirement += f" {sys.implementation.cache_tag}"
    readable = re.sub(r"[^\w.]+", "-", requirement)
    return toolchain_folder() / f"{readable}-{digest(requirement)[:6]}"


def _install(distribution: Distribution, requirement: str, folder: Path, our_python: bool) -> None:
    import shlex
    import shutil
    import subprocess

    from uv import find_uv_bin

    from tritonpipe.toolchains import pip_settings

    packages, minors = [requirement, *distribution.companions], distribution.pythons
    # The same Python as the user's lets a kernel's module import the user's compiled packages.
    fitting = sys.executable if sys.version_info.minor in minors else None
    base = base_interpreter() or fitting or f">=3.{minors.start},<3.{minors.stop}"
    base = sys.executable if our_python else base
    env, flags = pip_settings.for_uv()
    shutil.rmtree(folder, ignore_errors=True)
    for arguments in (
        ["venv", "--no-project", "--python", base, str(folder)],
        ["pip", "install", "--compile-bytecode", "--python", str(folder), *flags, *packages],
    ):
        done = subprocess.run(
            [find_uv_bin(), "--quiet", *arguments],
            capture_output=True,
            text=True,
            cwd=folder.parent,
            env=env,
        )
        if done.returncode:
            shutil.rmtree(folder, ignore_errors=True)
            raise ToolchainError(
                f"cannot install {requirement}:\n{done.stderr.rstrip()}",
                hint=f"offline, run `pip install {shlex.join(packages)}` in a new environment with "
                f"Python 3.{minors.start} to 3.{minors.stop - 1} and pass --toolchain "
                "ENVIRONMENT/bin/python. PIP_INDEX_URL names a mirror, and TRITONPIPE_PYTHON "
                "a Python that uv did not find.",
            )
    (folder / _COMPLETE).touch()
