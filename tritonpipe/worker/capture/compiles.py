"""Records calls of `triton.compile`, in today's spelling or an older one."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import triton
from triton.compiler.compiler import ASTSource

from tritonpipe.model.target import TritonTarget
from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.capture import hints
from tritonpipe.worker.capture.asm import Asm
from tritonpipe.worker.capture.recorder import Recorder, Specialization


class RecordedKernel:
    """What a launch or `triton.compile` returns. Host code sizes grids by these figures."""

    n_regs, n_spills, n_max_threads, function, module = 32, 0, 1024, 0, 0

    def __init__(
        self, specialization: Specialization, target: TritonTarget, recorder: Recorder
    ) -> None:
        self.name = specialization.kernel.__name__
        self.asm = Asm(specialization, target)
        self._variant, self._recorder = specialization.variant, recorder
        self._parameters = specialization.kernel.arg_names
        typical = {"num_warps": 4, "num_stages": 3, "num_ctas": 1, "shared": 1024}
        self.metadata = SimpleNamespace(**typical | self._variant.options | {"name": self.name})

    def _init_handles(self) -> None:
        """Triton's tutorials call this to load the binary."""

    def __getitem__(self, grid: Any) -> Callable[..., None]:
        return lambda *args, **_: self._recorder.add(self._variant, grid, self._by_name(args))

    def _by_name(self, args: tuple[Any, ...]) -> dict[str, Any]:
        """Newer launchers take every argument, and older ones no constexprs."""
        at_run_time = [name for name in self._parameters if name in self._variant.signature]
        fitting = (names for names in (self._parameters, at_run_time) if len(names) == len(args))
        return dict(zip(next(fitting, ()), args))


class Source:
    """Takes the place of `ASTSource`."""

    def __init__(
        self,
        fn: Any,
        signature: Any,
        constexprs: Any = None,
        attrs: Any = None,
        constants: Any = None,
    ) -> None:
        self.fn = jit_api.jit_function_in(fn)
        if self.fn is None:
            raise TypeError(f"{fn!r} is not a @triton.jit function")
        self._given = (fn, signature, constexprs, attrs)
        self.name = self.fn.__name__
        self.constants = self._by_name(constexprs or constants or {})
        if isinstance(signature, str):
            unknown = [name for name in self.fn.arg_names if name not in self.constants]
            kinds = [kind.strip() for kind in signature.split(",")]
            signature = dict(
                zip(unknown if len(kinds) == len(unknown) else self.fn.arg_names, kinds)
            )
        self.signature = self._by_name(signature)
        self.hints = self._by_name(hints.by_position(attrs or {}))

    def make_ir(self, target: Any, options: Any, codegen: Any, modules: Any, context: Any) -> Any:
        """`torch.compile` reads from the IR which arguments a user's kernel writes to."""
        return ASTSource(*self._given).make_ir(target, options, codegen, modules, context)

    def spelled(self) -> dict[str, Any]:
        known = dict.fromkeys(self.constants, "constexpr")
        typed = {
            name: ":".join([kind, *self.hints.get(name, ())])
            if isinstance(kind, str)
            else list(kind)
            for name, kind in self.signature.items()
        }
        return typed | known

    def _by_name(self, values: dict[Any, Any]) -> dict[str, Any]:
        """Keys are names, positions, or tuples that hold one position."""
        positions = {key: key[0] if isinstance(key, tuple) else key for key in values}
        return {
            self.fn.arg_names[at] if isinstance(at, int) else at: values[key]
            for key, at in positions.items()
        }


def install(recorder: Recorder, own_target: TritonTarget) -> None:
    def compile(src: Any, target: Any = None, options: Any = None, **older: Any) -> RecordedKernel:
        if jit_api.jit_function_in(src):
            attrs, *_ = older.pop("configs", None) or [None]
            src = Source(src, older.pop("signature"), older.pop("constants", None), attrs)
        if not isinstance(src, Source):
            raise TypeError("only an ASTSource is recorded; give an IR file to tritonpipe itself")
        if capability := older.pop("cc", None):
            target = ("cuda", capability)
        options = older | (options or {})
        specialization = recorder.specialize(src.fn, src.spelled(), src.constants, options)
        recorder.add(specialization.variant, None, {})
        return RecordedKernel(specialization, _named(target) if target else own_target, recorder)

    triton.compile = compile
    for name in ("triton.compiler", "triton.compiler.compiler"):
        vars(importlib.import_module(name)).update(compile=compile, ASTSource=Source)
    hints.install()
    _record_frontend_calls(compile)


def _record_frontend_calls(compile: Callable[..., RecordedKernel]) -> None:
    """Tests of a language extension call `ast_to_ttir`, and read the text of its result."""
    frontend: Any = importlib.import_module("triton.compiler.code_generator")
    stock = frontend.ast_to_ttir

    def ast_to_ttir(fn: Any, src: Any, *args: Any, **kwargs: Any) -> Any:
        if isinstance(src, Source):
            return compile(src).asm["ttir"]
        return stock(fn, src, *args, **kwargs)

    frontend.ast_to_ttir = ast_to_ttir


def _named(target: Any) -> TritonTarget:
    """A target was a tuple before it was a `GPUTarget`, and at first had no warp size."""
    if not isinstance(target, tuple):
        return TritonTarget(target.backend, target.arch, target.warp_size)
    backend, arch, warp_size, *_ = *target, 64 if str(target[1]).startswith("gfx9") else 32
    return TritonTarget(backend, arch, warp_size)
