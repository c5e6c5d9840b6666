"""Huawei's Ascend NPUs."""

import re
import shutil
from collections.abc import Mapping, Sequence
from pathlib import Path

from tritonpipe.backends.ascend_releases import NEWER_OPTIONS, beyond_3_2_0, in_users_spelling
from tritonpipe.backends.contract import (
    Backend,
    CompilerStage,
    IrKind,
    Metric,
    OptionalProgram,
    Work,
)
from tritonpipe.backends.triton import FIRST_STAGES, MLIR, TTIR, TritonStage
from tritonpipe.model.bundle import Value
from tritonpipe.model.failure import Failure
from tritonpipe.model.kernel import Job
from tritonpipe.model.target import MAX_PROGRAMS, Chip, Target, TritonTarget
from tritonpipe.toolchains.distribution import Distribution
from tritonpipe.toolchains.fingerprint import file_digest
from tritonpipe.toolchains.toolchain import Toolchain
from tritonpipe.worker.bishengir.messages import (
    CheckFlags,
    CompileBinary,
    CompileHivm,
    PlanMemory,
    Probe,
    Programs,
)
from tritonpipe.worker.capture.messages import Runtime
from tritonpipe.worker.rpc.messages import Program

TRITON_ASCEND = Distribution(
    name="triton-ascend",
    pinned="3.2.0",
    purpose="Ascend, as far as ttadapter",
    package="triton",
    pythons=range(9, 12),
    companions=("setuptools", "pybind11", "numpy"),
    has="backends/ascend",
    own_modules=(
        "triton.backends.ascend",
        "triton.language.extra.ascend",
        "triton.language.extra.cann",
        "triton.extension",
        "triton.runtime.libentry",
    ),
)
ASCENDNPU_IR = Distribution(
    name="ascendnpu-ir",
    pinned="1.2.0",
    purpose="Ascend, from ttadapter to HIVM",
    package="ascendnpuir",
    pythons=range(10, 14),
    program="bishengir-compile",
    product="CANN",
    product_releases=(("8.5", "1.0.0"), ("9.0", "1.1.0"), ("9.1", "1.2.0")),
)

# The models of each series, by their number of cube cores. Each has twice as many vector cores.
# `tests/functional/test_backends.py` checks this against the compiler's own description.
_CUBE_CORES = {
    "Ascend910B": {24: "1 2 2C", 20: "3 4 4-1"},
    "Ascend910_": {
        20: "9362 9372",
        24: "9381 9382 9391 9392",
        4: "950z",
        28: "9579 957b 957d",
        32: "9581 9589 958a 958b",
        36: "9599",
    },
    "Ascend950PR_": {
        4: "950z",
        28: "9579 957a 957b 957c 957d",
        32: "9589 958a 958b 958c 958d",
        36: "9599 959a 959b",
    },
    "Ascend950DT_": {
        8: "950x 950y",
        28: "9571 9572 9573 9574 9575 9576 9577 9578",
        32: "9581 9582 9583 9584 9585 9586 9587 9588",
        36: "9591 9592 9595 9596 95A1 95A2",
    },
}
_CHIPS = {
    (series + model).lower(): (series + model, cores)
    for series, by_cores in _CUBE_CORES.items()
    for cores, models in by_cores.items()
    for model in models.split()
}
# CUDA code that is checked for Ascend takes its path for an A100, which needs no TMA.
_CAPABILITY = (8, 0)

TTADAPTER = IrKind(
    "ttadapter", MLIR, (".ttadapter",), dialect=r"\A(?s:(?!.*\btt\.func\b).*\bfunc\.func\b)"
)
HIVM = IrKind("hivm", MLIR, (".hivm", ".npuir"), dialect=r"\bhivm\.hir\.|#hivm\.address_space")
NPUBIN = IrKind("npubin", None)

_ADAPTER_OPT = Program(TRITON_ASCEND.name, "backends/ascend/triton-adapter-opt")


def _suffix(target: Target) -> str:
    """Ascend950, which also goes by Ascend910_95, has programs of its own."""
    return "-a5" if target.matches(("Ascend950*", "Ascend910_95*")) else ""


def _programs(target: Target) -> Programs:
    compiler, opt = (
        Program(ASCENDNPU_IR.name, f"bishengir-{tool}{_suffix(target)}")
        for tool in ("compile", "opt")
    )
    return Programs(compiler, opt, computes_in_registers=bool(_suffix(target)))


class _HivmStage(CompilerStage):
    def work(
        self, target: Target, toolchains: Sequence[Toolchain], settings: dict[str, Value]
    ) -> Work:
        return Work(CompileHivm(target, _programs(target), settings), toolchains, PlanMemory())

    def flag_check(self, target: Target, settings: dict[str, Value]) -> CheckFlags:
        return CheckFlags(target, _programs(target), settings, takes_after=True)


class _BinaryStage(CompilerStage):
    def work(
        self, target: Target, toolchains: Sequence[Toolchain], settings: dict[str, Value]
    ) -> Work:
        name = f"hivmc{_suffix(target)}"
        hivmc = shutil.which(name, path=toolchains[1].folder) or shutil.which(name) or ""
        content = hivmc and file_digest(Path(hivmc))
        request = CompileBinary(target, _programs(target), settings, hivmc, content)
        skip = "" if hivmc else "hivmc was not found: it comes only with CANN"
        return Work(request, toolchains, skip=skip)

    def flag_check(self, target: Target, settings: dict[str, Value]) -> CheckFlags:
        return CheckFlags(target, _programs(target), settings, takes_after=False)


class Ascend(Backend):
    name = family = "ascend"
    family_title = "Ascend"
    example = "Ascend910B3"
    common_targets = tuple(name for name, _ in _CHIPS.values())
    distributions = (TRITON_ASCEND, ASCENDNPU_IR)
    stages = FIRST_STAGES | {
        "triton.ttadapter": TritonStage(TTIR, TTADAPTER, opt=_ADAPTER_OPT),
        "bishengir.hivm": _HivmStage(TTADAPTER, HIVM),
        "bishengir.npubin": _BinaryStage(HIVM, NPUBIN),
    }
    metrics = (
        Metric("ub_bytes", "UB"),
        Metric("l1_bytes", "L1"),
        Metric("l0c_bytes", "L0C"),
        Metric("scalar_trips", "scalar trips", is_minor=True, operations=64),
        Metric("vector_elements", "vector elements", is_minor=True, operations=1),
        Metric("moved_bytes", "moved", is_minor=True, operations=0.25),
        Metric("batches", "batches", is_minor=True),
    )
    runtime = Runtime(device="npu", extension="torch_npu", heeds_all_annotations=False)
    launch_options = ("multibuffer", "unit_flag", "sync_solver", "compile_mode", "enable_vf_fusion")
    newer_options = NEWER_OPTIONS
    recorded_options = ("multibuffer",)
    # Whatever fails after the frontend is an MLIRCompilationError.
    autotuner_skips_kinds = (TTIR.name, TTADAPTER.name, HIVM.name, NPUBIN.name)
    takes_callable_constexprs = False
    optional_programs = (
        OptionalProgram(
            "hivmc", "Ascend, from HIVM to a binary", "npubin is skipped. It comes only with CANN."
        ),
    )

    def target(self, text: str) -> Target | None:
        if (known := _CHIPS.get(re.sub("^(npu|ascend):(ascend)?", "ascend", text))) is None:
            return None
        name, cores = known
        chip = Chip(name, cores, _CAPABILITY, vector_cores=2 * cores, max_programs=MAX_PROGRAMS)
        return Target(self.name, name, name, TritonTarget("npu", name, 0), chip)

    def probe(self, target: Target) -> Probe:
        return Probe(target, _programs(target), _ADAPTER_OPT)

    def respelled(self, text: str, file: str) -> str:
        return in_users_spelling(text, file)

    def newer_release_may_take(self, job: Job, stage: str, failure: Failure) -> str:
        is_oldest = "triton-ascend 3.2.0" in job.toolchain
        return beyond_3_2_0(stage, failure, job.kernel.location.file) if is_oldest else ""

    def emulated_kinds(self, target: Target) -> Sequence[str]:
        """Ascend950's HIVM computes in registers, which the emulator does not have."""
        return (TTIR.name,) if _suffix(target) else (TTIR.name, HIVM.name)

    def opt_programs(self, target: Target) -> Mapping[str, Program]:
        return {TTADAPTER.name: _ADAPTER_OPT, HIVM.name: _programs(target).opt}
