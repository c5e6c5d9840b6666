"""Finds the line of host code that made a launch."""

from __future__ import annotations

import os
import sys
from typing import Any

from triton.runtime.jit import KernelInterface

from tritonpipe.model.installed import installed_package
from tritonpipe.model.location import Location
from tritonpipe.worker.reads import is_framework


def call_site() -> Location | None:
    """The innermost frame that belongs neither to Triton nor to a library's kernel wrapper."""
    frame: Any = sys._getframe()
    site = None
    while frame:
        file = frame.f_code.co_filename
        if _is_kernel_method(frame):
            site = None
        elif site is None and not (is_framework(file) or _is_generated(file) or _is_graph(frame)):
            site = Location(os.path.abspath(file), frame.f_lineno)
        frame = frame.f_back
    return site


def _is_generated(file: str) -> bool:
    """Libraries write launchers into their caches, under hidden folders of the home."""
    return file.startswith(os.path.expanduser("~/.")) and installed_package(file) is None


def _is_graph(frame: Any) -> bool:
    """`torch.compile` puts a whole graph at its function's first line. The call says more."""
    code = frame.f_code
    is_at_top = frame.f_lineno == code.co_firstlineno
    return is_at_top and any(name.startswith("__compiled_fn") for name in code.co_names)


def _is_kernel_method(frame: Any) -> bool:
    has_self = "self" in frame.f_code.co_varnames + frame.f_code.co_freevars
    return has_self and isinstance(frame.f_locals.get("self"), KernelInterface)
