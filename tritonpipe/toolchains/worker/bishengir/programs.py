"""Which of a toolchain's bishengir programs serve a chip."""

from __future__ import annotations

from pathlib import Path

from ..protocol import Request


def computes_in_registers(arch: str) -> bool:
    """Whether the chip is an Ascend950, which also goes by Ascend910_95."""
    return arch.startswith(("Ascend950", "Ascend910_95"))


def bishengir_program(request: Request, tool: str) -> str:
    """The path of `bishengir-compile` or `bishengir-opt`, which may not exist."""
    suffix = "-a5" if computes_in_registers(request.arguments["target"]["arch"]) else ""
    return str(Path(request.arguments["folder"], f"bishengir-{tool}{suffix}"))
