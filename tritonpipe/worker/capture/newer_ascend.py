"""Adds the modules of triton-ascend 3.2.1 and later, where Triton lacks them."""

from __future__ import annotations

import sys
from types import ModuleType
from typing import Any

import triton

from tritonpipe.model.target import Target
from tritonpipe.worker.bundle import cann, jit_api
from tritonpipe.worker.bundle.unavailable import NeedsNewerRelease
from tritonpipe.worker.capture import newer_tuner
from tritonpipe.worker.capture.absent import AbsentPackage, AbsentPart
from tritonpipe.worker.capture.benchmarks import call_once
from tritonpipe.worker.capture.stand_ins import StandIns

_TUNER = "triton.backends.ascend.runtime"
_BINDINGS = "triton._C.libtriton"


def install(target: Target, stand_ins: StandIns) -> None:
    if cann.is_native():
        return

    def imported(module: str) -> None:
        if module.count(".") == (3 if ".extra." in module else 1):
            stand_ins.note(module, "its operations are compiled as triton-ascend 3.2.0 has them")

    def lacking(name: str, _: Any) -> None:
        raise NeedsNewerRelease(name)

    cann.install(imported)
    is_950 = "Ascend950" in target.arch or "Ascend910_95" in target.arch
    members: dict[str, Any] = {
        "triton.tools.get_ascend_devices.is_compile_on_910_95": is_950,
        "triton.backends.ascend.testing.do_bench_npu": call_once,
        f"{_BINDINGS}.ascend.ir": _Dialects(f"{_BINDINGS}.ascend.ir", lacking),
        f"{_BINDINGS}.buffer_ir.load_dialects": _Dialects.load_dialects,
    }
    packages = ["triton.tools.get_ascend_devices"]
    if jit_api.IS_ASCEND:
        members[f"{_TUNER}.autotuner.autotune"] = newer_tuner.autotune
        members[f"{_TUNER}.autotuner.AutoTilingTuner"] = newer_tuner.TilingTuner
        packages += ["triton.backends.ascend.testing", _TUNER]
        # Importing the tuner's package is what turns it on.
        triton.autotune = lambda *args, **kwargs: (
            newer_tuner.autotune if _TUNER in sys.modules else triton.runtime.autotune
        )(*args, **kwargs)
    for package in packages:
        AbsentPackage(package, lacking, members).install()
    for name in (f"{_BINDINGS}.ascend", f"{_BINDINGS}.buffer_ir"):
        # Their parent is no package, so no finder would be asked for them.
        sys.modules[name] = ModuleType(name)
        AbsentPackage(name, lacking, members).exec_module(sys.modules[name])


class _Dialects(AbsentPart):
    @staticmethod
    def load_dialects(context: Any) -> None:
        """A script does this before it calls the frontend itself, and that call is recorded."""
