"""Modules that accept anything, for imports that have no bearing on the kernels."""

from __future__ import annotations

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from importlib.abc import Loader
from importlib.machinery import ModuleSpec, PathFinder
from types import ModuleType
from typing import Any, ClassVar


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


OnCall = Callable[[str, Sequence[Any]], None]
"""Is given the dotted name of what is called, and the arguments."""


class AbsentPart(Absent):
    """One that knows its name, and tells of each call."""

    on_number: ClassVar[Callable[[str], None]] = lambda _: None
    """Is given the name of any that is used as a number, which is then made up."""

    def __init__(self, name: str, on_call: OnCall) -> None:
        self.__name, self.__on_call = name, on_call

    def __getattr__(self, name: str) -> Absent:
        super().__getattr__(name)
        return AbsentPart(f"{self.__name}.{name}", self.__on_call)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        self.__on_call(self.__name, [*args, *kwargs.values()])
        return super().__call__(*args)

    def __index__(self) -> int:
        AbsentPart.on_number(self.__name)
        return super().__index__()


class AbsentPackage(Loader):
    """Once installed, it serves the package and every module under it."""

    def __init__(
        self, name: str, on_call: OnCall = lambda *_: None, members: Mapping[str, Any] = {}
    ) -> None:
        """`members` are the few that have a real value, by their dotted names."""
        self._name, self._on_call, self._members = name, on_call, members

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        is_ours = f"{name}.".startswith(f"{self._name}.")
        return ModuleSpec(name, self, is_package=True) if is_ours else None

    def exec_module(self, module: ModuleType) -> None:
        vars(module)["__getattr__"] = AbsentPart(module.__name__, self._on_call).__getattr__
        for path, value in self._members.items():
            owner, _, name = path.rpartition(".")
            if owner == module.__name__:
                setattr(module, name, value)
