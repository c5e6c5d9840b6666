"""Ascend's counterparts of the generic and GPU `libdevice` functions, which do not work there."""

from __future__ import annotations

import importlib
import re
from typing import Any

import triton.language as tl

from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.rules import REMAPPED_LIBDEVICE
from tritonpipe.worker.bundle import cann, jit_api
from tritonpipe.worker.bundle.unavailable import Unavailable, unavailable_module

_LIBDEVICE = re.compile(r"triton\.language\.extra(\.cuda|\.hip)?\.libdevice")
_PACKAGE_ABOVE = re.compile(r"triton\.language\.extra\.(cuda|hip)")
_OWN = "cann" if cann.is_native() else "ascend"
_HOMES = (
    ("triton.language.math", "tl.math"),
    (f"triton.language.extra.{_OWN}.libdevice", f"tl.extra.{_OWN}.libdevice"),
)
_PORTABLE = re.compile("abs|ceil|cos|div_rn|erf|exp2?|floor|fma|log2?|r?sqrt|sin|sqrt_rn")
"""Every Triton has these in `tl.math`, so that spelling also works on a GPU."""
_MISSING = "libdevice.{} has no counterpart in triton-ascend"


class Remapper:
    """Leaves a finding for each call that it redirects, as the frontend reaches it."""

    def __init__(self) -> None:
        self.findings: list[Finding] = []

    def imported(self, module: str, name: str) -> Any:
        """What to use for `module:name`, or None if it has nothing to do with libdevice."""
        if _LIBDEVICE.fullmatch(module):
            return self._function(name) if name else self._libdevice()
        if _PACKAGE_ABOVE.fullmatch(module) and not name:
            package = unavailable_module(module, f"triton-ascend has no {module}.{{}}")
            vars(package)["libdevice"] = self._libdevice()
            return package
        if module == "triton.language.extra" and not name:
            return self._copy(module, libdevice=self._libdevice(), **self._gpu_packages(module))
        if module == "triton.language" and not name:
            return self._copy(module, extra=self.imported("triton.language.extra", ""))
        return None

    def _gpu_packages(self, above: str) -> dict[str, Any]:
        return {name: self.imported(f"{above}.{name}", "") for name in ("cuda", "hip")}

    def _copy(self, name: str, **replaced: Any) -> Any:
        original = importlib.import_module(name)
        copy = type(original)(name)
        vars(copy).update(vars(original), **replaced)
        return copy

    def _libdevice(self) -> Any:
        module = unavailable_module("libdevice", _MISSING)
        generic = importlib.import_module("triton.language.extra.libdevice")
        names = [name for name in vars(generic) if not name.startswith("_")]
        vars(module).update({name: self._function(name) for name in names})
        return module

    def _function(self, name: str) -> Any:
        for home, spelling in _HOMES if _PORTABLE.fullmatch(name) else reversed(_HOMES):
            if counterpart := getattr(importlib.import_module(home), name, None):
                return self._noting(counterpart, name, f"{spelling}.{name}")
        return Unavailable(_MISSING.format(name))

    def _noting(self, counterpart: Any, name: str, spelling: str) -> Any:
        def call(*args: Any, _generator: Any, **kwargs: Any) -> Any:
            self.findings.append(_note(name, spelling, jit_api.current_place(_generator)))
            return jit_api.call_from_builtin(counterpart, _generator, args, kwargs)

        return tl.core.builtin(call)


def _note(name: str, spelling: str, place: Location) -> Finding:
    return Finding(
        rule=REMAPPED_LIBDEVICE,
        severity="error",
        location=place,
        message=f"libdevice.{name} does not work under triton-ascend, "
        f"so this was checked with {spelling}",
        help=f"call {spelling} here: as written, the kernel does not compile for Ascend",
        data={"function": name, "replacement": spelling},
        caret=name,
    )
