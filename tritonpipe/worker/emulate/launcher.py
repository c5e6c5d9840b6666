"""Runs each launch on the script's tensors, as the real compilers made it."""

import os
import threading
from typing import TYPE_CHECKING

from tritonpipe.emulator.divergence import HivmTimedOut
from tritonpipe.emulator.errors import AssertionFailed, EmulationError, TimedOut
from tritonpipe.emulator.observer import Observer
from tritonpipe.model.finding import Finding
from tritonpipe.worker.capture.arguments import storages_in
from tritonpipe.worker.capture.messages import Emulated, JournalEntry
from tritonpipe.worker.capture.recorder import Recorded
from tritonpipe.worker.emulate import findings
from tritonpipe.worker.emulate.kernels import PreparedKernel
from tritonpipe.worker.emulate.messages import Compile, Refused, RunTests
from tritonpipe.worker.emulate.outcomes import (
    CannotEmulate,
    DeviceAssertion,
    OutOfTime,
    RunningTest,
)
from tritonpipe.worker.emulate.tensors import memory_of
from tritonpipe.worker.emulate.timer import Timer
from tritonpipe.worker.emulate.triton_errors import triton_error
from tritonpipe.worker.rpc.context import TaskContext

if TYPE_CHECKING:
    from tritonpipe.worker.emulate.torch_modes import PlacementMode


class Launcher:
    def __init__(
        self,
        request: RunTests,
        task: TaskContext,
        timer: Timer,
        placement: "PlacementMode",
    ) -> None:
        self._max_elements = request.emulation.max_elements
        self._task = task
        self._timer = timer
        self._placement = placement
        self._kernels: dict[str, PreparedKernel | Refused] = {}
        self._fatal_refusals: set[str] = set()
        self._reset()
        os.register_at_fork(after_in_child=self._reset)

    def _reset(self) -> None:
        self._lock = threading.RLock()
        self._emulated: dict[str, Emulated] = {}

    def launch(self, recorded: Recorded) -> None:
        """Raises what the script would meet on a device."""
        name = recorded.bundle.name
        try:
            with self._lock:
                self._compile_and_run(recorded)
        except AssertionFailed as error:
            message = f"device-side assert in program {error.program} of {name}: {error.message}"
            raise DeviceAssertion(message, error.location) from None
        except TimedOut as error:
            message = f"{name} was still running here after {self._timer.seconds:g} s"
            if isinstance(error, HivmTimedOut):
                # It is the emulator that is slow or the compiler that is wrong, and not the test.
                message = f"the HIVM of {message}, though its ttir had ended"
                raise CannotEmulate(
                    message, error.location, "use less data, or raise --timeout"
                ) from None
            raise OutOfTime(message, error.location) from None
        except EmulationError as error:
            raise CannotEmulate(error.message, error.location) from None

    def finish(self, test: RunningTest) -> None:
        """A refusal is expected if no test that met it has failed."""
        if test.outcome in ("failed", "not-run"):
            self._fatal_refusals |= test.refused
        for key in test.refused:
            self._save(key, Emulated(is_refusal_expected=key not in self._fatal_refusals))

    def _compile_and_run(self, recorded: Recorded) -> None:
        if recorded.key not in self._emulated:
            self._note(recorded, 0, [])
        kernel, launch = self._kernel(recorded), recorded.launch
        if not launch.programs:
            return
        if on_host := self._placement.left_on_host(storages_in(recorded.arguments)):
            # Triton's launchers raise this class, and their message ends in these words.
            raise ValueError(
                f"argument '{on_host[0]}' of {recorded.bundle.name} is on the host, "
                "and cannot be accessed from Triton (cpu tensor?)"
            )
        if launch.programs * kernel.block > self._max_elements:
            raise CannotEmulate(
                f"this launch has {launch.programs:,} programs of {kernel.block:,} elements, "
                f"over the limit of {self._max_elements:,} in all",
                help=f"use less data, or pass --max-elements {launch.programs * kernel.block}",
            )
        name, memory = recorded.bundle.name, memory_of(recorded, self._placement.addressed)
        observer = Observer(
            printed=lambda printed: print(printed.text),
            progress=lambda done, total: self._timer.report(name, done, total),
        )
        self._timer.report(name, 0, launch.programs)
        try:
            with self._timer.deadline() as deadline:
                kinds, found = kernel.run(launch, memory, deadline, observer)
        except EmulationError:
            self._note(recorded, 1, [findings.out_of_bounds(one, launch) for one in memory.faults])
            raise
        self._note(recorded, 1, found)
        if test := self._timer.test:
            test.launches[kinds[-1]] += 1
            test.compared += len(kinds) > 1

    def _kernel(self, recorded: Recorded) -> PreparedKernel:
        if recorded.key not in self._kernels:
            with self._timer.paused():
                compiled = self._task.channel.ask(Compile(recorded.bundle, recorded.variant))
            self._kernels[recorded.key] = compiled.refused or PreparedKernel(compiled)
        if isinstance(kernel := self._kernels[recorded.key], Refused):
            if kernel.by == "not-checked":
                raise CannotEmulate(kernel.message)
            if test := self._timer.test:
                test.refused.add(recorded.key)
            raise triton_error(kernel)
        return kernel

    def _note(self, recorded: Recorded, launches: int, found: list[Finding]) -> None:
        """Keeps the first finding of each rule on each line."""
        before = self._emulated.get(recorded.key, Emulated())
        firsts = {(one.rule, one.location): one for one in reversed([*before.findings, *found])}
        self._save(recorded.key, Emulated(before.launches_run + launches, tuple(firsts.values())))
        if test := self._timer.test:
            for finding in (finding for finding in found if finding.severity == "error"):
                test.faults.setdefault(finding.rule, recorded.bundle.name)

    def _save(self, key: str, emulated: Emulated) -> None:
        self._emulated[key] = emulated
        self._task.append_to_journal(JournalEntry(os.getpid(), key, emulated=emulated))
