"""A recorded kernel's `asm`, which the real compiler makes if the script reads it."""

from __future__ import annotations

import importlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any

from tritonpipe.model.target import TritonTarget
from tritonpipe.worker.bundle.cann import newer_feature
from tritonpipe.worker.bundle.jit_api import decorator_of
from tritonpipe.worker.bundle.unavailable import NeedsNewerRelease
from tritonpipe.worker.capture.recorder import Specialization
from tritonpipe.worker.capture.stops import NotCompiled, WrongTriton
from tritonpipe.worker.compile.frontend import first_module
from tritonpipe.worker.compile.triton_api import Compiler, error_words, has_backend
from tritonpipe.worker.rpc.context import Facts


class Asm(Mapping[str, Any]):
    """Each stage's output, by the stage's name. No stage runs before it is needed."""

    def __init__(self, specialization: Specialization, target: TritonTarget) -> None:
        self._specialization, self._target = specialization, target
        self._outputs: dict[str, Any] = {}
        self._latest: Any = None

    def __iter__(self) -> Iterator[str]:
        return iter(self._stages)

    def __len__(self) -> int:
        return len(self._stages)

    def __contains__(self, name: object) -> bool:
        return name in self._stages

    def __getitem__(self, name: str) -> Any:
        if name == "sass" and "cubin" in self:
            return importlib.import_module("triton.tools.disasm").get_sass(self["cubin"])
        if name not in self:
            raise KeyError(f"{self._target.backend} makes no {name}, only {', '.join(self)}")
        try:
            while name not in self._outputs:
                self._run(self._stages[len(self._outputs)])
        except Exception as error:
            cause = error_words(error).partition("\n")[0]
            if feature := newer_feature(cause):
                raise NeedsNewerRelease(feature) from None
            raise NotCompiled(f"asm['{name}'] could not be compiled: {cause}") from None
        return self._outputs[name]

    @cached_property
    def _compiler(self) -> Compiler:
        if not has_backend(self._target):
            raise WrongTriton(f"asm needs a Triton that has the {self._target.backend} back end")
        # As in a launch, a constexpr called `num_stages` sets that option too.
        kernel, _, variant = self._specialization
        is_gluon = decorator_of(kernel) == "gluon"
        return Compiler(self._target, variant.constexprs | variant.options, Facts({}), is_gluon)

    @cached_property
    def _stages(self) -> list[str]:
        return ["source", *self._compiler.stages()]

    def _run(self, stage: str) -> None:
        kernel, constants, variant = self._specialization
        if stage == "source":
            output = first_module(self._compiler, kernel, variant.signature, constants)
        else:
            output = self._compiler.stage(stage)(self._latest)
        # The next stage changes a module in place, so it is printed now.
        self._outputs[stage] = output if isinstance(output, bytes) else str(output)
        self._latest = output
