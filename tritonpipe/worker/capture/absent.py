"""Modules that accept anything, for imports that have no bearing on the kernels."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any


class Absent:
    """Every attribute, call and item gives itself. As a decorator it changes nothing."""

    def __getattr__(self, name: str) -> Absent:
        if name.startswith("__") and name != "__version__":
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **_: Any) -> Any:
        decorates = len(args) == 1 and callable(args[0])
        return args[0] if decorates else self

    def __mro_entries__(self, _: Any) -> tuple[type, ...]:
        return (type("Absent", (), {}),)

    def __index__(self) -> int:
        """Such as the number of devices."""
        return 1

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def _itself(self, *_: Any) -> Absent:
        return self

    __getitem__ = __or__ = __ror__ = __enter__ = _itself

    def __exit__(self, *_: Any) -> None:
        return None


class AbsentPackage:
    """Once installed, it serves the package and every module under it."""

    def __init__(self, name: str) -> None:
        self._name = name

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        if name.partition(".")[0] != self._name:
            return None
        return ModuleSpec(name, _Loader(), is_package=True)


class _Loader(Loader):
    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = Absent().__getattr__
