"""Every environment variable that tritonpipe reads or passes on."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from tritonpipe.model.base_dir import BASE_DIR, base_variables

# Whatever starts like this may change what a compiler makes, so it is part of every key.
COMPILER_PREFIXES = (
    "ALLOW_LHS_TMEM_",
    "AMDGCN_",
    "DISABLE_FAST_REDUCTION",
    "DISABLE_LLVM_",
    "DISABLE_MMA_",
    "DISABLE_PTXAS_",
    "ENABLE_LHS_TO_TMEM",
    "ENABLE_PRINT_UB_BITS",
    "ENABLE_UNPUBLISHED_FEATURE",
    "LLVM_",
    "MLIR_",
    "NVPTX_",
    "PTXAS_",
    "STORE_TMEM_",
    "TRITON_",
    "USE_IR_LOC",
)
OPTION_VARIABLES = ("PTXAS_OPTIONS",)
"""These only set an option's default, so they are in the keys of the stages that read it."""

# These would stop a worker from compiling, or have it write to the user's own Triton folders.
_WITHHELD = frozenset({"TRITON_CACHE_DIR", "TRITON_DUMP_DIR", "TRITON_HOME", "TRITON_INTERPRET"})
# Rules tell operations apart by their lines, and read a frontend's error as a launch raises it.
# None of these changes a kernel's code, so whatever the user has set is passed over.
_FIXED = {"TRITON_DISABLE_LINE_INFO": "0", "USE_IR_LOC": "", "TRITON_FRONT_END_DEBUGGING": "0"}
# Compilers allocate many small objects. Larger caches and pages save them about a tenth.
_MALLOC_SETTINGS = ":".join(
    f"glibc.malloc.{setting}" for setting in ("tcache_count=1000", "top_pad=0x1000000", "hugetlb=1")
)


def compiler_variables() -> dict[str, str]:
    """The variables of this process that steer a compiler."""
    steering = {name: value for name, value in os.environ.items() if steers_compiler(name)}
    return with_absolute_paths(steering) | base_variables()


def steers_compiler(name: str) -> bool:
    return name.startswith(COMPILER_PREFIXES) and name not in _WITHHELD and name not in _FIXED


def names_paths(name: str) -> bool:
    return name.endswith(("_PATH", "_PATHS"))


def with_absolute_paths(variables: Mapping[str, str], folder: str = ".") -> dict[str, str]:
    """A worker has a folder of its own, and Triton silently ignores a tool that it cannot find."""
    return {
        name: os.pathsep.join(_located(path, folder) for path in value.split(os.pathsep))
        if steers_compiler(name) and names_paths(name)
        else value
        for name, value in variables.items()
    }


def _located(written: str, folder: str) -> str:
    """A bare name may be that of a program on PATH."""
    path = (os.sep not in written and shutil.which(written)) or os.path.join(folder, written)
    return os.path.abspath(path) if written and os.path.exists(path) else written


def worker_environment(variables: dict[str, str], scratch: Path) -> dict[str, str]:
    """A worker sees the compiler variables that its key covers, and no others."""
    inherited = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith((*COMPILER_PREFIXES, BASE_DIR))
    }
    own = {
        "TMPDIR": str(scratch),
        "TRITON_HOME": str(scratch),
        # Workers fill the cores already, and numpy starts a thread for each as it is imported.
        "OPENBLAS_NUM_THREADS": "1",
        # Each is given once in a process, so it would land in the log of some unrelated failure.
        "PYTHONWARNINGS": "ignore",
        # It would remove the asserts of Triton and of tests, and the docstrings of passes.
        "PYTHONOPTIMIZE": "",
        "PYTHONUTF8": "1",
        "PYTHONUNBUFFERED": "1",
    }
    return {"GLIBC_TUNABLES": _MALLOC_SETTINGS} | inherited | own | variables | _FIXED


def toolchain_folder() -> Path:
    """Where toolchains are installed, for all projects."""
    return _folder("TRITONPIPE_TOOLCHAIN_DIR", "toolchains")


def default_cache_folder() -> Path:
    return _folder("TRITONPIPE_CACHE_DIR", "store")


def base_interpreter() -> str | None:
    """The Python to install toolchains for, where uv should not choose one."""
    return os.environ.get("TRITONPIPE_PYTHON")


def pinned_only() -> bool:
    """Whether to pass over this interpreter's compilers, such as the Triton that torch brings."""
    return bool(os.environ.get("TRITONPIPE_PINNED"))


def _folder(variable: str, name: str) -> Path:
    # Importing platformdirs for this would cost every run 4 ms.
    caches = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
    return Path(os.environ.get(variable) or f"{caches}/tritonpipe/{name}").absolute()
