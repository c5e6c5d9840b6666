"""Compiles kernels with the real compilers, and runs their ttir on numpy arrays.

kernels = Kernels(session, "kernels.py", tmp_path)
memory = kernels.add[(4,)](x, y, out, 1000, BLOCK=256)
"""

import ast
import pickle
import subprocess
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import yaml

import tritonpipe
from support import ROOT, pinned
from tritonpipe.emulator.dtypes import SIGNATURE_DTYPES
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.ir import Module
from tritonpipe.model.launch import Launch, Tensor

SPELLINGS = {
    dtype: name for name, dtype in SIGNATURE_DTYPES.items() if name not in ("u1", "fp8e4b15")
}


@dataclass
class Descriptor:
    """A tensor descriptor that the host makes."""

    array: np.ndarray
    block: tuple[int, ...]


class Arguments:
    """What a launch passes. A `Tensor` in place of an array is made on demand."""

    def __init__(self, grid, values):
        self.storages, self._names = {}, {}
        self.launch = Launch(grid=tuple(grid))
        self.signature = {name: self._add(name, value) for name, value in values.items()}

    def memory(self, **options):
        return Memory(self.launch.tensors, self.storages, **options)

    def _add(self, name, value):
        if isinstance(value, tuple):
            return [self._add(f"{name}.{at}", member) for at, member in enumerate(value)]
        if isinstance(value, Descriptor):
            return f"tensordesc<{self._add(name, value.array)[1:]}{list(value.block)}>"
        if isinstance(value, np.ndarray):
            value = self._tensor(name, value)
        if isinstance(value, Tensor):
            self.launch.tensors[name] = value
            return f"*{value.dtype}"
        self.launch.args[name] = value.item() if isinstance(value, np.generic) else value
        if isinstance(value, np.generic):
            return SPELLINGS[value.dtype]
        return {bool: "i1", float: "fp32", int: "i32:1" if value == 1 else "i32"}[type(value)]

    def _tensor(self, name, array):
        owner = array.base if isinstance(array.base, np.ndarray) else array
        storage = self._names.setdefault(id(owner), name)
        self.storages[storage] = owner.ravel("K").view(np.uint8)
        strides = tuple(stride // array.itemsize for stride in array.strides)
        offset = (array.ctypes.data - owner.ctypes.data) // array.itemsize
        return Tensor(SPELLINGS[array.dtype], array.shape, strides, offset, storage, owner.nbytes)


class Kernels:
    """The kernels of a file, launched as Triton's are. A launch returns its `Memory`."""

    def __init__(self, session, path, folder, target="cuda:90", toolchain=None):
        self.path, self._session, self._folder = Path(path), session, Path(folder)
        self._settings = {"targets": [target]} | ({"toolchains": [toolchain]} if toolchain else {})
        functions = ast.parse(self.path.read_text()).body
        self._parameters = {
            f.name: f.args.args for f in functions if isinstance(f, ast.FunctionDef)
        }
        self._compiled = {}

    def __getattr__(self, function):
        return _Launcher(partial(self.launch, function))

    def line_of(self, text):
        lines = self.path.read_text().splitlines()
        (number,) = (number for number, line in enumerate(lines, 1) if text in line)
        return number

    def compile(self, function, signature, constexprs, until="ttir"):
        """The `JobResult`."""
        entry = {"source": str(self.path), "function": function, "options": {"debug": True}}
        entry |= {"signature": signature, "constexprs": constexprs}
        entry["options"]["sanitize_overflow"] = False
        text = yaml.safe_dump(self._settings | {"kernels": [entry]}, sort_keys=False)
        if (text, until) not in self._compiled:
            (self._folder / "emulated.yaml").write_text(text)
            pipeline = tritonpipe.load(self._folder / "emulated.yaml")
            plan = self._session.plan(pipeline, tritonpipe.Selection(until=(until,)))
            (job,) = self._session.run(plan).jobs
            assert job.status == "ok", [stage.failure for stage in job.stages]
            self._compiled[text, until] = job
        return self._compiled[text, until]

    def prepare(self, function, grid, *values, **constexprs):
        """The `TtirKernel` and the `Arguments`. Constexprs are given by name."""
        names = [p.arg for p in self._parameters[function] if p.arg not in constexprs]
        arguments = Arguments(grid, dict(zip(names, values, strict=False)))
        job = self.compile(function, arguments.signature, constexprs)
        module = Module(Path(job.stage("ttir").files["ir"]).read_text())
        return TtirKernel(module), arguments

    def launch(self, function, grid, *values, memory=None, batch_size=None, **keywords):
        """`memory` holds keywords for `Memory`."""
        options = {
            k: keywords.pop(k) for k in ("programs", "deadline", "observer") if k in keywords
        }
        kernel, arguments = self.prepare(function, grid, *values, **keywords)
        kernel.batch_size = batch_size or kernel.batch_size
        made = arguments.memory(**memory or {})
        kernel.run(arguments.launch, arguments.signature, made, **options)
        return made

    def interpret(self, launches):
        """Runs (function, grid, values, constexprs) launches in Triton's own interpreter.

        Returns copies of each one's values as it left them, and its CPU seconds.
        """
        exchange = self._folder / "launches.pickle"
        exchange.write_bytes(pickle.dumps(launches))
        oracle = ROOT / "tests/oracles/interpreter.py"
        subprocess.run([pinned("triton").python, "-B", oracle, self.path, exchange], check=True)
        return pickle.loads(exchange.read_bytes())


class _Launcher:
    def __init__(self, launch):
        self._launch = launch

    def __getitem__(self, grid):
        return partial(self._launch, grid if isinstance(grid, tuple) else (grid,))
