"""Lifts a `@triton.jit` function out of its module, with its callees and the values they use."""

from __future__ import annotations

import dataclasses
import enum
import inspect
import math
import numbers
import sys
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from types import ModuleType, SimpleNamespace
from typing import Any

import triton.language as tl

from tritonpipe.model.bundle import Bundle, Parameter
from tritonpipe.worker.bundle import VERSION, gluon, jit_api
from tritonpipe.worker.bundle.names import import_path, outside_references, visible_names

_DTYPE_NAMES = {
    str(dtype): f"tl.{name}" for name, dtype in vars(tl).items() if type(dtype) is tl.dtype
}
# Following a plain function into one of these would lift the whole library.
_HOST_LIBRARIES = ("torch", "numpy")
_LIMITS = ("bits", "eps", "max", "min", "resolution", "smallest_normal", "tiny")


def lift(fn: Any, constants: Mapping[str, Any] | None = None) -> Bundle:
    """The bundle also holds whatever functions `constants` refer to."""
    lifter = Lifter(fn)
    lifter.values(constants or {})
    return lifter.bundle


class Lifter:
    """A bundle that grows as values are encoded."""

    def __init__(self, fn: Any) -> None:
        kernel = jit_api.jit_function_in(fn)
        if kernel is None:
            raise TypeError(f"{fn!r} is not a @triton.jit function")
        self._definitions: dict[str, Any] = {}
        self._keys: dict[int, str] = {}
        self._cache_keys: dict[str, str] = {}
        name = self.value(kernel)["function"]
        self.bundle = Bundle(
            version=VERSION,
            name=name,
            file=self._definitions[name]["file"],
            line=self._definitions[name]["line"],
            parameters=tuple(map(self._parameter, kernel.params)),
            definitions=self._definitions,
            options=jit_api.with_decorator_options(kernel, {}),
            identity=jit_api.identity_of(kernel, self._cache_keys),
        )

    def values(self, values: Mapping[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in values.items()}

    def value(self, value: Any) -> Any:
        if isinstance(value, enum.Enum):
            return {"member": [self.value(type(value)), value.name]}
        if value is None or isinstance(value, (bool, str, numbers.Real)):
            return _scalar(value)
        if isinstance(value, tl.constexpr):
            return {"constexpr": self.value(value.value)}
        if isinstance(value, tl.pointer_type):
            return {"pointer": self.value(value.element_ty)}
        if type(value) is tl.dtype:
            return _DTYPE_NAMES[str(value)]
        if isinstance(value, (tuple, list, set, frozenset, dict)):
            return self._collection(value)
        if path := import_path(value):
            return {"import": path}
        return self._object(value)

    def _parameter(self, parameter: Any) -> Parameter:
        default = parameter.default if parameter.has_default else None
        return Parameter(
            name=parameter.name,
            constexpr=parameter.is_constexpr,
            has_default=bool(parameter.has_default),
            default=self.value(default.value if isinstance(default, tl.constexpr) else default),
        )

    def _collection(self, value: Any) -> Any:
        if isinstance(value, dict):
            return {"dict": [self.value(item) for item in value.items()]}
        if isinstance(value, (set, frozenset)):
            return {"set": sorted(map(self.value, value), key=repr)}
        members = [self.value(member) for member in value]
        if hasattr(value, "_fields"):
            return {"instance": [self.value(type(value)), members]}
        return {"list": members} if isinstance(value, list) else members

    def _object(self, value: Any) -> Any:
        if jit_api.decorator_of(value) or _is_liftable_function(value):
            return self._define(value, self._function)
        if isinstance(value, ModuleType):
            return self._define(value, lambda _: {"kind": "module", "members": {}})
        if isinstance(value, type):
            return self._class(value)
        if layout := gluon.layout_text(value):
            return {"layout": layout}
        if dataclasses.is_dataclass(value):
            fields = [getattr(value, field.name) for field in dataclasses.fields(value)]
            return {"instance": [self.value(type(value)), list(map(self.value, fields))]}
        if isinstance(value, SimpleNamespace):
            return {"namespace": self.values(vars(value))}
        return {"unavailable": f"a value of type {type(value).__name__} cannot be used in a kernel"}

    def _class(self, value: Any) -> Any:
        if jit_api.aggregate_members(value) is not None:
            return self._define(value, self._aggregate)
        if issubclass(value, enum.Enum):
            return self._define(value, self._enum)
        if issubclass(value, tuple) and hasattr(value, "_fields"):
            return self._define(
                value, lambda of: {"kind": "namedtuple", "fields": list(of._fields)}
            )
        if dataclasses.is_dataclass(value):
            fields = [field.name for field in dataclasses.fields(value)]
            return self._define(value, lambda _: {"kind": "dataclass", "fields": fields})
        return {"unavailable": f"the class {value.__name__} cannot be used in a kernel"}

    def _define(self, value: Any, describe: Callable[[Any], dict[str, Any]]) -> dict[str, str]:
        if id(value) not in self._keys:
            name = value.__name__
            namesakes = sum(key.partition("#")[0] == name for key in self._keys.values())
            # The key comes first, since a function may refer to itself.
            key = self._keys[id(value)] = f"{name}#{namesakes + 1}" if namesakes else name
            self._definitions[key] = describe(value)
            if cache_key := jit_api.cache_key_of(value):
                self._cache_keys[key] = cache_key
        return {"function": self._keys[id(value)]}

    def _function(self, value: Any) -> dict[str, Any]:
        decorator = jit_api.decorator_of(value)
        function = value.fn if decorator else inspect.unwrap(value)
        source, line = jit_api.source_of(value)
        visible = visible_names(function)
        paths = list(outside_references(source, visible))
        used = dict.fromkeys(path[0] for path in paths)
        annotated = visible.get("__annotations__", {})
        description = {
            "kind": "function",
            "decorator": decorator or ("builtin" if tl.core.is_builtin(value) else "none"),
            "module": function.__module__,
            "qualname": function.__qualname__,
            "file": function.__code__.co_filename,
            "line": line,
            "source": source,
            "noinline": bool(getattr(value, "noinline", False)),
            "annotations": {
                parameter.name: parameter.annotation for parameter in getattr(value, "params", ())
            },
            "defaults": self.value(function.__defaults__),
            "keyword_defaults": self.values(function.__kwdefaults__ or {}),
            "names": {name: self._global(visible[name], name, paths) for name in used},
            "constexpr_names": [name for name in used if "constexpr" in str(annotated.get(name))],
        }
        for name, *attributes in paths:
            self._add_members(visible[name], attributes)
        return description

    def _global(self, value: Any, name: str, paths: list[list[str]]) -> Any:
        """Of an object that cannot be lifted, such as a `torch.finfo`, what the function reads."""
        encoded = self.value(value)
        if not (isinstance(encoded, dict) and "unavailable" in encoded):
            return encoded
        tails = [path[1:] for path in paths if path[0] == name and path[1:]]
        members = {
            attribute: self._global(getattr(value, attribute), attribute, tails)
            for attribute in dict.fromkeys(tail[0] for tail in tails)
            if hasattr(value, attribute)
        }
        return {"namespace": members} if members else encoded

    def _add_members(self, owner: Any, attributes: Iterable[str]) -> None:
        """Of a user's module, only the members that kernels name are lifted."""
        for attribute in attributes:
            if not isinstance(owner, ModuleType) or import_path(owner):
                return
            if not hasattr(owner, attribute):
                return
            members = self._definitions[self._keys[id(owner)]]["members"]
            owner = getattr(owner, attribute)
            members[attribute] = _from_torch(owner) or self.value(owner)

    def _enum(self, value: Any) -> dict[str, Any]:
        mixin = next((base for base in (int, str) if issubclass(value, base)), None)
        members = [[name, self.value(member.value)] for name, member in value.__members__.items()]
        return {"kind": "enum", "mixin": self.value(mixin), "members": members}

    def _aggregate(self, value: Any) -> dict[str, Any]:
        defaults = getattr(value, "__aggregate_defaults__", {})
        return {
            "kind": "aggregate",
            "module": value.__module__,
            "fields": [self.value(field) for field in jit_api.aggregate_fields(value).items()],
            "members": self.values({**defaults, **(jit_api.aggregate_members(value) or {})}),
        }


def _from_torch(value: Any) -> Any:
    """A kernel may read `torch.finfo(torch.float16).max`, and a compiler has no torch."""
    torch = sys.modules.get("torch")
    if not isinstance(dtype := getattr(torch, "dtype", None), type) or torch is None:
        return None
    if isinstance(value, dtype):
        return {"namespace": {"name": str(value)}}
    if value is not torch.finfo and value is not torch.iinfo:
        return None
    limits = {}
    for kind in (member for member in vars(torch).values() if isinstance(member, dtype)):
        with suppress(TypeError, RuntimeError):  # It is of the other family, or has no limits.
            info = value(kind)
            names = (name for name in _LIMITS if hasattr(info, name))
            limits[str(kind)] = {"namespace": {n: _scalar(getattr(info, n)) for n in names}}
    return {"by_dtype": limits}


def _scalar(value: Any) -> Any:
    """JSON has no infinity, and the store no integers past 64 bits."""
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, str):
        return {"str": value} if value.startswith("tl.") else value
    if isinstance(value, numbers.Integral):
        return int(value) if -(2**63) <= int(value) < 2**64 else {"int": str(value)}
    return float(value) if math.isfinite(value) else {"float": str(value)}


def _is_liftable_function(value: Any) -> bool:
    """Whether this is a plain function with a `def` that can be read."""
    function = inspect.unwrap(value) if inspect.isfunction(value) else None
    if not inspect.isfunction(function) or function.__name__ == "<lambda>":
        return False
    package = str(function.__module__).partition(".")[0]
    if package in _HOST_LIBRARIES and not tl.core.is_builtin(value):
        return False
    try:
        jit_api.source_of(function)
    except (OSError, StopIteration):
        return False
    return True
