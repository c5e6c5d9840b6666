"""What the programs that are built on MLIR's own driver have in common. Ascend's all are."""

from __future__ import annotations

import subprocess
from pathlib import Path

GENERIC = "--mlir-print-op-generic"
LOCATIONS = "--mlir-print-debuginfo"
ONE_THREAD = "--mlir-disable-threading"
QUIET_CRASHES = {"LLVM_DISABLE_SYMBOLIZATION": "1"}


def reprint(program: str, path: Path, *flags: str) -> str:
    """IR as one of the `-opt` programs verifies and prints it."""
    command = [program, str(path), LOCATIONS, ONE_THREAD, *flags]
    return subprocess.run(command, capture_output=True, check=True).stdout.decode()
