"""Sets up lit for a project's tests. This is a whole `lit.cfg.py`:

from tritonpipe.lit import configure
configure(config, lit_config)
"""

import atexit
import os
import shlex
import shutil
import sys
import sysconfig
import tempfile
from collections.abc import Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from lit.formats import ShTest

from tritonpipe.backends import BACKENDS, distributions, ir_kinds
from tritonpipe.backends.gpu import TRITON
from tritonpipe.backends.triton import FRONTEND
from tritonpipe.model.errors import ToolchainError, TritonpipeError
from tritonpipe.toolchains.environment import toolchain_folder
from tritonpipe.toolchains.find import available, find

__all__ = ["configure"]

_STAGES_MLIR = [name for name, kind in ir_kinds().items() if kind.is_mlir and kind is not FRONTEND]
SUFFIXES = (".py", ".test", ".mlir", *(f".{name}" for name in _STAGES_MLIR))
_PATHS = ("%s", "%S", "%t", "%T", "%p")
# What follows `%s` where it starts no longer name, and the quotes after it pair up.
_ALONE_AND_UNQUOTED = r"""(?![A-Za-z])(?=(?:[^'"]|'[^']*'|"[^"]*")*$)"""
# lit empties the environment. These say where things are, and none changes what a compiler makes.
_PASSED_ON = (
    "ASCEND_*",
    "HOME",
    "PYTHONPATH",
    "SSL_CERT_*",
    "TRITON_*_PATH",
    "TRITONPIPE_*",
    "UV_*",
    "XDG_*",
    "*_PROXY",
)


def configure(config: Any, lit_config: Any = None) -> None:
    """Fills in lit's `config`. With `lit_config`, `-D cache-dir=DIR` keeps results between runs."""
    scratch = Path(tempfile.mkdtemp(prefix="tritonpipe-lit-"))
    atexit.register(shutil.rmtree, scratch, ignore_errors=True)
    try:
        tools = {"tritonpipe": _command(), "FileCheck": _filecheck()}
    except TritonpipeError as error:
        sys.exit(f"error: {error}")
    # On PATH rather than substituted, so that the words stay as they are in a RUN line's arguments.
    for name, program in tools.items():
        (scratch / name).symlink_to(program)
    cache = lit_config and lit_config.params.get("cache-dir")

    if config.name == "<unnamed>":
        config.name = "tritonpipe"
    config.test_format = ShTest()
    config.suffixes = {*config.suffixes, *SUFFIXES}
    config.excludes = {*config.excludes, "Inputs", "lit.cfg.py", "lit.local.cfg.py"}
    config.available_features.update(_features())
    config.substitutions += [
        (f"%{name}", shlex.quote(str(program)))
        for name, program in (tools | {"python": Path(sys.executable)}).items()
    ]
    # lit puts paths in as they are, so a space in a folder's name would split them.
    config.substitutions += [(path + _ALONE_AND_UNQUOTED, f'"{path}"') for path in _PATHS]
    config.environment |= _inherited() | {
        "PATH": os.pathsep.join([str(scratch), config.environment["PATH"]]),
        "TRITONPIPE_ALL": "1",  # FileCheck must see every finding.
        "TRITONPIPE_CACHE_DIR": os.path.abspath(cache or scratch / "cache"),
        "TRITONPIPE_TOOLCHAIN_DIR": str(toolchain_folder()),
    }


def _command() -> Path:
    """The command of the package that lit imported, whether or not its environment is active."""
    name = "tritonpipe"
    found = shutil.which(name, path=sysconfig.get_path("scripts")) or shutil.which(name)
    if found is None:
        raise ToolchainError(f"cannot find the {name} command", hint="put its folder on PATH")
    return Path(found).absolute()


def _filecheck() -> Path:
    """LLVM's own. Triton's wheel has one, and Triton is installed only if PATH has none."""
    triton = available(TRITON)
    if triton and (shipped := Path(triton.folder, "FileCheck")).is_file():
        return shipped
    return Path(shutil.which("FileCheck") or Path(find(TRITON)[0].folder, "FileCheck")).absolute()


def _features() -> Iterator[str]:
    """`triton`, `triton-3.9` and `triton-3.9.0` for a toolchain, and the back ends that can run."""
    present = {wanted: found for wanted in distributions() if (found := available(wanted))}
    for toolchain in present.values():
        name, release = toolchain.name, ".".join(toolchain.version.split(".")[:2])
        yield from (name, f"{name}-{release}", f"{name}-{toolchain.version}")
    for backend in BACKENDS.values():
        if present.keys() >= set(backend.distributions):
            yield backend.name
        yield from filter(shutil.which, (program.name for program in backend.optional_programs))


def _inherited() -> dict[str, str]:
    return {
        name: value
        for name, value in os.environ.items()
        if any(fnmatchcase(name.upper(), pattern) for pattern in _PASSED_ON)
    }
