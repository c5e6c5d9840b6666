"""Prepares this process, once and for good, to run a user's Python with no device."""

from __future__ import annotations

import faulthandler
import importlib
import os
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from tritonpipe.model.launch import Condition
from tritonpipe.worker.bundle.jit_api import IS_ASCEND
from tritonpipe.worker.capture import (
    benchmarks,
    compiles,
    driver,
    native,
    newer_ascend,
    npu_machine,
)
from tritonpipe.worker.capture.absent import AbsentPackage, AbsentPart
from tritonpipe.worker.capture.asserts import ASSERTS
from tritonpipe.worker.capture.imports import Importer
from tritonpipe.worker.capture.messages import SECONDS_OF_GRACE, JournalEntry, PythonRequest, Stop
from tritonpipe.worker.capture.recorder import Recorder, intercepted
from tritonpipe.worker.capture.stand_ins import StandIns
from tritonpipe.worker.capture.stops import describe, time_limit
from tritonpipe.worker.reads import Reads
from tritonpipe.worker.rpc.context import TaskContext
from tritonpipe.worker.writes.guard import flush_open_files, guard_files
from tritonpipe.worker.writes.native_reads import watching_native_code

if TYPE_CHECKING:
    from tritonpipe.worker.capture.torch_host_tensors import HostWatchingMode

# Autotuners keep their timings under these. Ours are false.
_CACHE_VARIABLES = ("XDG_CACHE_HOME", "FLAGGEMS_CACHE_DIR", "TORCHINDUCTOR_CACHE_DIR")
_VARIABLES = {
    "CUDA_VISIBLE_DEVICES": "",
    "MPLBACKEND": "agg",
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
}


class Sandbox:
    kernels_run = False
    """While they do not, the results are wrong, and the checks of them are ignored."""

    def __init__(self, request: PythonRequest, task: TaskContext) -> None:
        self.path = request.path
        self.stops: list[Stop] = []
        self.launched = False
        self._task = task
        self._host_tensors: HostWatchingMode | None = None
        self._surroundings = surroundings = request.surroundings
        self._scratch = tempfile.gettempdir()
        if not surroundings.allow_writes:
            guard_files(self._scratch, task.channel.send)
        faulthandler.enable()
        random.seed(0)
        os.chdir(surroundings.folder)
        _move_caches()
        os.environ.update(_VARIABLES)
        driver.install(surroundings.target)
        benchmarks.install(self.kernels_run)
        variables = _ChangedVariables(surroundings.variable_prefixes)
        self._recorder = Recorder(self._write_to_journal, variables)
        os.register_at_fork(after_in_child=self._recorder.forget_launches)
        compiles.install(self._recorder, surroundings.target.triton)
        self._standard_error = Path(tempfile.mkdtemp(), "stderr")
        # Inductor imports networkx. `run_python` keys a run on the NETWORKX_ variables.
        self.reads = Reads(keyed_packages=("networkx",))
        self.reads.beside_and_above(self.path, "__init__.py")
        self.importer = Importer(surroundings.overlay, self.reads, self.kernels_run)
        if surroundings.real_torch:
            self.importer.after_import("torch", self._prepare_torch)
            self.importer.after_import("torch._dynamo", self._prepare_torch_compile)
        else:
            AbsentPackage("torch").install()
        if not self.kernels_run:
            self.importer.after_import("numpy.testing", _skip_numpy_comparisons)
        self.stand_ins = StandIns(self._on_missing_result)
        AbsentPart.on_number = self.stand_ins.making_up_number
        self._recorder.more_conditions = self._conditions
        native.install(surroundings.absent_libraries, self.stand_ins)
        if surroundings.extension or surroundings.runtime.extension or IS_ASCEND:
            newer_ascend.install(surroundings.target, self.stand_ins)
        if surroundings.extension:
            npu_machine.install(surroundings.target, self.stand_ins)
            self.importer.after_import(surroundings.extension, npu_machine.prepare_extension)

    @contextmanager
    def running(self) -> Iterator[None]:
        """However the code inside ends, that is noted in `stops`."""
        sys.stderr = self._standard_error.open("w", 1, "utf-8", "backslashreplace")
        seconds = self._task.seconds - SECONDS_OF_GRACE
        watching = watching_native_code(self.reads, self._scratch)
        try:
            with watching, intercepted(self._launch), time_limit(seconds):
                yield
        except BaseException as error:
            self.stop(error)
        self._recorder.flush()
        flush_open_files()
        self._task.observed = self.reads.observed()

    def stop(self, error: BaseException) -> None:
        self.stops.append(self.describe(error))

    def describe(self, error: BaseException) -> Stop:
        return describe(error, self.path, self._standard_error, self.importer.last_sought)

    def _launch(self, _: Any, kernel: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        for hook in kernel.pre_run_hooks:
            hook(*args, **{name: kwargs[name] for name in kwargs.keys() - {"grid", "warmup"}})
        target, runtime = self._surroundings.target, self._surroundings.runtime
        specialization = self._recorder.launch(kernel, args, kwargs, runtime)
        return compiles.RecordedKernel(specialization, target.triton, self._recorder)

    def _conditions(self, arguments: dict[str, Any]) -> Iterator[Condition]:
        # A plain 1 cannot be followed, so any later launch may depend on a made-up number.
        yield from (Condition("made-up-number", name) for name in [*self.stand_ins.made_up_numbers])
        if self._host_tensors and not (driver.wants_interpreter() or ASSERTS.expects_error):
            names = self._host_tensors.left_on_host(arguments)
            yield from (Condition("host-tensor", name) for name in names)

    def _write_to_journal(self, entry: JournalEntry) -> None:
        self.launched = True
        self._task.append_to_journal(entry)

    def _prepare_torch(self) -> None:
        from tritonpipe.worker.capture import torch_devices

        torch, surroundings = importlib.import_module("torch"), self._surroundings
        runtime, has_npu = surroundings.runtime, bool(surroundings.extension)
        # On a GPU's machine, CUDA is there whatever the script imports.
        chosen = surroundings.torch_device or ("" if runtime.extension else runtime.device)
        sees_cuda = npu_machine.CudaView(self.path, chosen)
        torch_devices.install(surroundings.target, runtime, sees_cuda, self.stand_ins, has_npu)
        if surroundings.absent_libraries or has_npu:
            namespaces = None if surroundings.absent_libraries else ("npu",)
            native.add_operators(torch, namespaces, self.stand_ins)
        self._enter_torch_modes()

    def _prepare_torch_compile(self) -> None:
        from tritonpipe.worker.capture import torch_compile

        surroundings, why_eager = self._surroundings, ""
        if extension := surroundings.extension or surroundings.runtime.extension:
            why_eager = f"only {extension} generates kernels for that device"
        elif IS_ASCEND:
            why_eager = "the script needs triton-ascend"
        elif self.kernels_run:
            why_eager = "`test` does not run the kernels that Inductor generates"
        torch_compile.install(self._recorder, self.stand_ins, why_eager, self._on_tracing)

    def _on_tracing(self) -> None:
        """A move in a compiled function is traced away, since its input counts as the device's."""
        if self._host_tensors:
            self._host_tensors.give_up()

    def _enter_torch_modes(self) -> None:
        from tritonpipe.worker.capture import torch_host_tensors, torch_modes, torch_tensors

        importlib.import_module("torch").testing.assert_close = lambda *_, **__: None
        mode = torch_host_tensors.HostWatchingMode(self._surroundings.runtime.device)
        self._host_tensors = mode
        torch_modes.enter(mode, torch_tensors.SkipLargeOperations(mode))

    def _on_missing_result(self, name: str) -> None:
        """No kernel's result is right here either, so the script goes on."""


class _ChangedVariables:
    """Gives the compiler variables that have been set since it was made."""

    def __init__(self, prefixes: tuple[str, ...]) -> None:
        self._prefixes = prefixes
        self._before = self._now()

    def __call__(self) -> dict[str, str]:
        return dict(self._now().items() - self._before.items())

    def _now(self) -> dict[str, str]:
        return {name: os.environ[name] for name in os.environ if name.startswith(self._prefixes)}


def _skip_numpy_comparisons() -> None:
    """Comparing large tensors would allocate the memory that `torch_tensors` saves."""
    vars(sys.modules["numpy.testing"])["assert_allclose"] = lambda *_, **__: None


def _move_caches() -> None:
    """An autotuner that found the user's real timings would try no other config."""
    user_cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", str(user_cache / "huggingface"))
    os.environ.pop("FLAGGEMS_DB_URL", None)
    os.environ.update({name: tempfile.mkdtemp() for name in _CACHE_VARIABLES})
