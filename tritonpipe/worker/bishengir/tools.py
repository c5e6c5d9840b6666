"""One build of the bishengir programs, and how its releases differ.

Flags are chosen by what a build lists in its help. Its version does not say: the 1.0.0 release
calls itself 0.1.0, and the Ascend950 compiler of 1.1.0 calls itself 1.0.0.
"""

from __future__ import annotations

import os
import re
import subprocess
from functools import cache
from pathlib import Path
from typing import Any

from tritonpipe.worker.bishengir.log import Log
from tritonpipe.worker.bishengir.messages import BishengirRequest
from tritonpipe.worker.compile.mlir_driver import GENERIC, LOCATIONS, ONE_THREAD, QUIET_CRASHES
from tritonpipe.worker.compile.passes.spelling import pass_and_run
from tritonpipe.worker.rpc.context import Refusal, TaskContext

FINAL = Path("module.hivm.opt.mlir")
"""What would go to hivmc, from the builds that can keep it."""

_SOURCE = Path("kernel.ttadapter.mlir")
_PLANNING = "hivm-plan-memory"
_LOWERING = "convert-hivm-to-std"
# Threads cost more than they save on one kernel, and whole modules print only without them.
_PRINTING = (ONE_THREAD, LOCATIONS)
_MODULE_TAP = "mlir-print-ir-after"
_FUNCTION_TAP = "bishengir-print-ir-after"
_SEPARATOR = "// -----\n"


class Bishengir:
    """The programs for a request's chip. They leave their files in the current directory."""

    def __init__(self, request: BishengirRequest[Any], task: TaskContext) -> None:
        self._arch = request.target.arch
        self._is_a5 = request.programs.computes_in_registers
        self._compiler = Path(task.locate(request.programs.compiler))
        self._opt = Path(task.locate(request.programs.opt))
        if not self._compiler.exists():
            folder = self._compiler.parent
            raise Refusal(
                f"{self._arch} needs {self._compiler.name}, which is not in {folder}",
                help="compile with --toolchain ascendnpu-ir==1.2.0",
                repeatable=False,
            )
        self.known_flags = _listed_flags(self._compiler)
        self.tap = _MODULE_TAP if _MODULE_TAP in self.known_flags else _FUNCTION_TAP
        """The flag that prints the IR after a pass."""

    def complaint(self, name: str, value: str) -> str:
        """What the compiler's own parser has against this value of a flag, if anything."""
        command = [str(self._compiler), f"--{name}={value}", "--version"]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=False)
        return done.stderr.partition(" option: ")[2].strip()

    def to_hivm(self, source: str, flags: list[str], after: str | None) -> tuple[Log, str | None]:
        """The log, and generic HIVM: from after a named pass, at an overflow, or else the last."""
        after, run = pass_and_run(after or "")
        if self.tap == _FUNCTION_TAP:
            return self._to_hivm_by_function(source, flags, after or "hivm-inject-sync")
        if self._is_a5 and "save-temps" not in self.known_flags:
            after = after or "inline-scope"
        taps = (
            [f"--{self.tap}={after},{_PLANNING}"]
            if after
            else [f"--mlir-print-ir-before={_LOWERING}", "--mlir-print-ir-after-failure"]
        )
        kept = [
            flag
            for flag in ("--save-temps=.", "--enable-memory-display")
            if flag_name(flag) in self.known_flags
        ]
        flags = [*_PRINTING, GENERIC, "--mlir-print-ir-module-scope", *taps, *kept, *flags]
        log = self._compile_once(source, flags)
        dumps = log.dumps_of(after or _LOWERING) or (
            log.dumps_of(_PLANNING) if log.overflows else []
        )
        chosen = dumps[run - 1 : run] if run else dumps
        return log, chosen[-1] if chosen else None

    def to_binary(self, source: str, flags: list[str], hivmc: Path) -> bytes:
        log = self._compile(source, flags, {"BISHENG_INSTALL_PATH": str(hivmc.parent)})
        # Early releases use the second name.
        for binary in map(Path, ("kernel.o", "kernel_reloc.o")):
            if log.status == 0 and binary.exists():
                return binary.read_bytes()
        raise log.refusal()

    def ordinary_forms(self, modules: list[str]) -> list[str] | None:
        """None if this build has no bishengir-opt, or it rejects a half-compiled module."""
        text = self._optimize(_SEPARATOR.join(modules), "--split-input-file")
        return text.split(_SEPARATOR) if text else None

    def _to_hivm_by_function(
        self, source: str, flags: list[str], after: str
    ) -> tuple[Log, str | None]:
        """1.0.0 prints single functions, so the module and the chip's description are put back."""
        log = self._compile_once(source, [*_PRINTING, GENERIC, f"--{self.tap}={after}", *flags])
        if not (functions := "".join(log.dumps_of(after))):
            return log, None
        module = f'"builtin.module"() ({{\n{functions}}}) : () -> ()\n'
        describe = f"--hacc-append-device-spec=target={self._arch}"
        return log, self._optimize(module, describe, GENERIC) or module

    def _compile_once(self, source: str, flags: list[str]) -> Log:
        """Stops short of hivmc, whether or not it is installed."""
        no_hivmc = hiding_hivmc()
        if not self._is_a5:
            return self._compile(source, flags, no_hivmc)
        # Outside tuning mode it starts again after any failure, even a missing hivmc. In tuning
        # mode it does not report an overflow.
        first = self._compile(source, ["--enable-tuning-mode", *flags], no_hivmc)
        if first.reached_hivmc or first.status < 0:
            return first
        log = self._compile(source, flags, no_hivmc)
        # It does not say what it gave up to succeed, but multi-buffering goes first.
        log.dropped_multi_buffer = "--enable-auto-multi-buffer=true" in map(str.lower, flags)
        return log

    def _compile(self, source: str, flags: list[str], variables: dict[str, str]) -> Log:
        _SOURCE.write_text(source, "utf-8")
        # It prints IR a word at a time, and through a pipe each word would wake this process.
        with open(os.memfd_create("stderr"), "w+b") as stderr:
            done = subprocess.run(
                [self._compiler, _SOURCE, *flags, "-o", "kernel"],
                stdout=subprocess.DEVNULL,
                stderr=stderr,
                env=os.environ | variables | QUIET_CRASHES,
                check=False,
            )
            stderr.seek(0)
            printed = stderr.read().decode("utf-8", "replace")
        # A place in the scratch copy of the input means nothing to the user.
        scratch_place = rf'loc\("[^"]*{_SOURCE}":\d+:\d+\): |{re.escape(os.getcwd())}/'
        return Log(re.sub(scratch_place, "", printed), done.returncode)

    def _optimize(self, module: str, *flags: str) -> str | None:
        if not self._opt.exists():
            return None
        command = [str(self._opt), *_PRINTING, *flags]
        done = subprocess.run(command, input=module.encode(), capture_output=True, check=False)
        return done.stdout.decode() if done.returncode == 0 else None


@cache
def hiding_hivmc() -> dict[str, str]:
    """Variables under which no hivmc is found. CANN's compiler may need the rest of PATH."""
    folders = [folder for folder in os.get_exec_path() if not any(Path(folder).glob("hivmc*"))]
    return {"BISHENG_INSTALL_PATH": "", "PATH": os.pathsep.join(folders)}


def flag_name(flag: str) -> str:
    return flag.removeprefix("--").partition("=")[0]


@cache
def _listed_flags(compiler: Path) -> frozenset[str]:
    listing = subprocess.check_output([compiler, "--help-hidden"], encoding="utf-8")
    return frozenset(re.findall(r"^  --([\w-]+)", listing, re.MULTILINE))
