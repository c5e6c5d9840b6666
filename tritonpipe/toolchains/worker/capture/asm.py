"""A recorded kernel's `asm`, which the real compiler makes if the script reads it."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import asdict
from functools import cached_property
from pathlib import Path
from typing import Any

from ..frontend import first_module
from ..protocol import Facts, Request
from ..triton_api import IS_ASCEND, Compiler, error_words
from .chip import Chip
from .launches import Variant
from .stops import NotCompiled, WrongTriton


class Asm(Mapping[str, Any]):
    """Each stage's output, by the stage's name. No stage runs before it is needed."""

    def __init__(self, variant: Variant, chip: Chip) -> None:
        self._variant, self._chip = variant, chip
        self._outputs: dict[str, Any] = {}
        self._latest: Any = None

    def __iter__(self) -> Iterator[str]:
        return iter(self._stages)

    def __len__(self) -> int:
        return len(self._stages)

    def __contains__(self, name: object) -> bool:
        return name in self._stages

    def __getitem__(self, name: str) -> Any:
        if name not in self:
            raise KeyError(f"{self._chip.backend} makes no {name}, only {', '.join(self)}")
        try:
            while name not in self._outputs:
                self._run(self._stages[len(self._outputs)])
        except Exception as error:
            cause = error_words(error).partition("\n")[0]
            raise NotCompiled(f"asm['{name}'] could not be compiled: {cause}") from None
        return self._outputs[name]

    @cached_property
    def _compiler(self) -> Compiler:
        if (self._chip.backend == "ascend") != IS_ASCEND:
            raise WrongTriton(f"asm needs a Triton that has the {self._chip.backend} back end")
        # As in a launch, a constexpr called `num_stages` sets that option too.
        options = self._variant.launch["constexprs"] | self._variant.launch["options"]
        arguments = {"target": asdict(self._chip), "options": options}
        return Compiler(Request(arguments, Facts({}), [], Path()))

    @cached_property
    def _stages(self) -> list[str]:
        return ["source", *self._compiler.stages()]

    def _run(self, stage: str) -> None:
        kernel, constants, launch = self._variant
        if stage == "source":
            output = first_module(self._compiler, kernel, launch["signature"], constants)
        else:
            output = self._compiler.stage(stage)(self._latest)
        # The next stage changes a module in place, so it is printed now.
        self._outputs[stage] = output if isinstance(output, bytes) else str(output)
        self._latest = output
