"""Stands in for a value that could not be lifted or restored, until a kernel uses it."""

from __future__ import annotations

from types import ModuleType
from typing import Any, NoReturn

from tritonpipe.worker.bundle.jit_api import BUILTIN_MARK


class NeedsNewerRelease(BaseException):
    """The code is right, for a later triton-ascend. Nothing may catch this and go another way."""

    def __init__(self, feature: str) -> None:
        super().__init__(f"{feature} needs triton-ascend 3.2.1 or later")


class Unavailable:
    def __init__(self, why: str) -> None:
        self._why = why

    def __getattr__(self, name: str) -> Any:
        if name == BUILTIN_MARK:
            self()
        if name.startswith("_"):
            raise AttributeError(name)
        # The frontend reads attributes in branches that it then leaves out.
        return self

    def __call__(self, *_: Any, **__: Any) -> NoReturn:
        raise ValueError(self._why)

    __bool__ = __index__ = __float__ = __getitem__ = __call__

    def __repr__(self) -> str:
        return f"<{self._why}>"


def unavailable_module(name: str, why: str) -> ModuleType:
    """`why` may hold `{}` for a member's name. The frontend accepts no subclass of a module."""
    module = ModuleType(name)

    def member(attribute: str) -> Unavailable:
        if attribute.startswith("__"):
            raise AttributeError(attribute)
        return Unavailable(why.format(attribute))

    vars(module)["__getattr__"] = member
    return module
