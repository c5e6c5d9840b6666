"""Prepares this process, once and for good, to run a user's Python with no device."""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import random
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from . import compiles, driver
from .absent import AbsentPackage
from .chip import Chip
from .imports import Importer
from .launches import Recorder, intercepted
from .reads import Reads
from .stops import describe, time_limit

# Autotuners keep their timings under these, or under HOME. Ours are false.
_CACHE_VARIABLES = (
    "XDG_CACHE_HOME",
    "FLAGGEMS_CACHE_DIR",
    "FLAGGEMS_DB_URL",
    "TORCHINDUCTOR_CACHE_DIR",
)
_VARIABLES = {
    "CUDA_VISIBLE_DEVICES": "",
    "MPLBACKEND": "agg",
    "TORCH_DEVICE_BACKEND_AUTOLOAD": "0",
    "TORCHDYNAMO_DISABLE": "1",
}


class Sandbox:
    """`arguments` are those that `sources/python.py` sends."""

    def __init__(self, arguments: dict[str, Any], torch: bool = True) -> None:
        self.path: str = arguments["path"]
        self.stops: list[dict[str, Any]] = []
        self.launched = False
        self._arguments = arguments
        self._chip = Chip(**arguments["target"])
        faulthandler.enable()
        random.seed(0)
        os.chdir(arguments["folder"])
        _move_home()
        os.environ.update(_VARIABLES)
        driver.install(self._chip)
        self._recorder = Recorder(self._write_to_journal, _Changes(arguments["prefixes"]))
        compiles.install(self._recorder, self._chip)
        self._standard_error = Path(tempfile.mkdtemp(), "stderr")
        self.reads = Reads()
        self.reads.beside_and_above(self.path, "__init__.py")
        self.importer = Importer(arguments["overlay"], self.reads)
        if torch:
            self.importer.after_import("torch", self._prepare_torch)
        else:
            AbsentPackage("torch").install()
        if arguments["npu"]:
            AbsentPackage("torch_npu").install()
            self.importer.after_import("torch_npu", self._prepare_torch_npu)

    @contextmanager
    def running(self) -> Iterator[None]:
        """However the code inside ends, that is noted in `stops`."""
        sys.stderr = self._standard_error.open("w", 1, "utf-8", "backslashreplace")
        try:
            with intercepted(self._launch), time_limit(self._arguments["seconds"]):
                yield
        except BaseException as error:
            self.stop(error)

    def stop(self, error: BaseException) -> None:
        self.stops.append(describe(error, self.path, self._standard_error))

    def answer(self, **found: Any) -> dict[str, Any]:
        return {"stops": self.stops, **self.reads.summary(), **found}

    def _launch(self, _: Any, kernel: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        for hook in kernel.pre_run_hooks:
            hook(*args, **{name: kwargs[name] for name in kwargs.keys() - {"grid", "warmup"}})
        variant = self._recorder.launch(kernel, args, kwargs, self._chip.backend)
        return compiles.RecordedKernel(variant, self._chip, self._recorder)

    def _write_to_journal(self, event: dict[str, Any]) -> None:
        """Written at once, so that what was launched outlives a crash."""
        self.launched = True
        with open(self._arguments["journal"], "a", encoding="utf-8") as journal:
            journal.write(json.dumps(event) + "\n")

    def _prepare_torch(self) -> None:
        from . import torch_devices

        torch_devices.install(self._chip, npu=self._arguments["npu"])

    def _prepare_torch_npu(self) -> None:
        torch_npu: Any = importlib.import_module("torch_npu")
        torch_npu.npu = importlib.import_module("torch").npu


class _Changes:
    """Gives the compiler variables that have been set since it was made."""

    def __init__(self, prefixes: list[str]) -> None:
        self._prefixes = tuple(prefixes)
        self._before = self._now()

    def __call__(self) -> dict[str, str]:
        return dict(self._now().items() - self._before.items())

    def _now(self) -> dict[str, str]:
        return {name: os.environ[name] for name in os.environ if name.startswith(self._prefixes)}


def _move_home() -> None:
    """The new home links to the user's files, but to none of the hidden ones, where caches are."""
    real, home = Path.home(), Path(tempfile.mkdtemp(prefix="home-"))
    for entry in real.glob("[!.]*"):
        (home / entry.name).symlink_to(entry)
    os.environ.setdefault("HF_HOME", str(real / ".cache/huggingface"))
    os.environ["HOME"] = str(home)
    for name in _CACHE_VARIABLES:
        os.environ.pop(name, None)
