"""The one place that relies on how triton-ascend calls bishengir-compile.

Its own function is run with the call recorded and not made, so its options mean here what they
mean there. `tests/functional/test_ascend_stages.py` checks it.
"""

from __future__ import annotations

import subprocess
from collections import ChainMap
from collections.abc import Iterator, Mapping
from pathlib import Path
from types import FunctionType, SimpleNamespace
from typing import Any, NoReturn

from triton.backends.ascend import compiler as ascend

from tritonpipe.worker.bishengir.messages import BishengirRequest
from tritonpipe.worker.compile.triton_api import backend_for, default_options

# The function reads these for its launcher, and fails on a file from a release that lacks one.
_LAUNCHER_FALLBACKS = {"mix_mode": "aiv", "parallel_mode": "simd"}


class _Options:
    """From 3.2.1 on the function reads some options as attributes."""

    # The input is text, and the stage has its own ways to print IR.
    use_bytecode = debug = False

    def __init__(self, values: Mapping[str, Any]) -> None:
        self._values = values

    def __getattr__(self, name: str) -> Any:
        return self._values[name]


class _CompilerPath(str):
    """3.2.0 expects a path. Later releases unpack a path and an environment."""

    def __iter__(self) -> Iterator[Any]:
        return iter((str(self), None))


class _Recorded(Exception):
    """Holds the input and the flags."""


def vendor_invocation(
    ttadapter: str, request: BishengirRequest[Any], options: Mapping[str, Any]
) -> tuple[str, list[str]]:
    """The input and flags that triton-ascend would give bishengir-compile."""
    arch, backend = request.target.arch, backend_for(request.target.triton)
    family = "910_95" if request.programs.computes_in_registers else "A2_A3"
    function = getattr(ascend, f"linalg_to_bin_enable_npu_compile_{family}")
    # The real ones ask the device for its name, and run the compiler twice to read its help.
    stand_ins = {
        "NPUUtils": lambda: SimpleNamespace(get_arch=lambda: arch),
        "_check_bishengir_api_change": lambda: True,
        "_check_bishengir_is_regbased": lambda: False,
        "_get_npucompiler_path": lambda: _CompilerPath("bishengir-compile"),
        "subprocess": SimpleNamespace(**vars(subprocess) | {"run": _record}),
    }
    recording = FunctionType(function.__code__, vars(ascend) | stand_ins)
    # Not merged into one dict, which would count as reading every option.
    layers: list[Any] = [{"target": backend.target}, options, default_options(backend)]
    metadata = ChainMap(*layers)
    for name, value in _LAUNCHER_FALLBACKS.items():
        if name not in ttadapter:
            ttadapter += f'// {name} = "{value}"\n'
    try:
        recording(ttadapter, metadata, _Options(ChainMap(*layers[1:])))
    except _Recorded as call:
        source, flags = call.args
        return source, flags
    raise RuntimeError("triton-ascend did not call bishengir-compile")


def _record(command: list[str], **_: Any) -> NoReturn:
    _program, source, *flags = command
    del flags[flags.index("-o") : flags.index("-o") + 2]
    raise _Recorded(Path(source).read_text("utf-8"), flags)
