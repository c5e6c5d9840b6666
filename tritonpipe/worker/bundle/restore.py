"""Rebuilds a bundle's functions for the running Triton, at their original files and lines."""

from __future__ import annotations

import ast
import collections
import dataclasses
import enum
import hashlib
import importlib
import json
import linecache
from collections.abc import Callable
from functools import lru_cache
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

import triton
import triton.language as tl

from tritonpipe.model.bundle import Bundle
from tritonpipe.model.finding import Finding
from tritonpipe.worker.bundle import VERSION, cann, gluon, jit_api
from tritonpipe.worker.bundle.libdevice import Remapper
from tritonpipe.worker.bundle.names import parse_function
from tritonpipe.worker.bundle.unavailable import Unavailable, unavailable_module

_TRITON = "triton-ascend" if jit_api.IS_ASCEND else f"Triton {triton.__version__}"


def restore(bundle: Bundle, findings: list[Finding] | None = None) -> Restored:
    """`findings` grows as the frontend compiles the kernel, and reaches what was remapped."""
    if bundle.version != VERSION:
        raise ValueError(f"this kernel was saved in format {bundle.version}, not {VERSION}")
    if jit_api.IS_ASCEND:
        cann.install()
    restored = _restored(bundle.name, json.dumps(bundle.definitions))
    restored.remapper.findings = [] if findings is None else findings
    return restored


@lru_cache(maxsize=64)
def _restored(name: str, definitions: str) -> Restored:
    return Restored(name, definitions)


class Restored:
    """`function` is the kernel."""

    def __init__(self, name: str, definitions: str) -> None:
        self._definitions = json.loads(definitions)
        self._identity = _digest(definitions)
        self.remapper = Remapper()
        self._built: dict[str, Any] = {}
        self._scopes: dict[str, dict[str, Any]] = {}
        self.function = self._definition(name)
        self._fill_scopes()
        if isinstance(self.function, Unavailable):
            self.function()

    def value(self, encoded: Any) -> Any:
        if isinstance(encoded, (list, tuple)):
            return tuple(map(self.value, encoded))
        if isinstance(encoded, str) and encoded.startswith("tl."):
            return getattr(tl, encoded[3:], Unavailable(f"{_TRITON} has no {encoded}"))
        if not isinstance(encoded, dict):
            return encoded
        decoders: dict[str, Callable[[Any], Any]] = {
            "function": self._definition,
            "import": self._imported,
            "unavailable": Unavailable,
            "layout": _layout,
            "str": str,
            "int": int,
            "float": float,
            "constexpr": lambda content: tl.constexpr(self.value(content)),
            "pointer": lambda content: tl.pointer_type(self.value(content)),
            "list": lambda content: list(self.value(content)),
            "set": lambda content: set(self.value(content)),
            "dict": lambda content: dict(self.value(content)),
            "namespace": lambda content: SimpleNamespace(**self._values(content)),
            "by_dtype": lambda content: lambda dtype: self.value(content[dtype.name]),
            "member": lambda content: getattr(self.value(content[0]), content[1]),
            "instance": lambda content: self.value(content[0])(*self.value(content[1])),
        }
        if len(encoded) != 1 or not encoded.keys() <= decoders.keys():
            raise ValueError(f"{encoded} is no constexpr; name a function as {{function: NAME}}")
        ((tag, content),) = encoded.items()
        return decoders[tag](content)

    def _values(self, encoded: dict[str, Any]) -> dict[str, Any]:
        return {name: self.value(value) for name, value in encoded.items()}

    def _imported(self, path: str) -> Any:
        module, _, name = path.partition(":")
        if jit_api.IS_ASCEND and (remapped := self.remapper.imported(module, name)) is not None:
            return remapped
        try:
            found = importlib.import_module(module)
            return getattr(found, name) if name else found
        except (ImportError, AttributeError):
            why = f"{_TRITON} has no {module}.{{}}"
            return Unavailable(why.format(name)) if name else unavailable_module(module, why)

    def _definition(self, key: str) -> Any:
        if key not in self._definitions:
            raise ValueError(f"the kernel's file defines no function '{key}'")
        if key not in self._built:
            try:
                self._built[key] = self._build(key, self._definitions[key])
            except NotImplementedError as error:
                self._built[key] = Unavailable(str(error))
        return self._built[key]

    def _build(self, key: str, definition: dict[str, Any]) -> Any:
        """Functions and modules start empty, since they may refer to each other."""
        name, kind = key.partition("#")[0], definition["kind"]
        if kind == "function":
            return self._function(key, definition)
        if kind == "module":
            module = ModuleType(name)
            self._scopes[key] = vars(module)
            return module
        if kind == "enum":
            members = list(self.value(definition["members"]))
            return enum.Enum(name, members, type=self.value(definition["mixin"]))
        if kind == "namedtuple":
            return collections.namedtuple(name, definition["fields"])
        if kind == "dataclass":
            return dataclasses.make_dataclass(name, definition["fields"], frozen=True)
        body = {
            "__module__": definition["module"],
            "__annotations__": dict(self.value(definition["fields"])),
        }
        return jit_api.aggregate(type(name, (), body | self._values(definition["members"])))

    def _function(self, key: str, definition: dict[str, Any]) -> Any:
        annotated = dict.fromkeys(definition["constexpr_names"], "constexpr")
        scope = self._scopes[key] = {"__name__": definition["module"], "__annotations__": annotated}
        code = _code(definition)
        # Triton takes the file's name from the function, and its text from what that wraps.
        function, wrapped = FunctionType(code, scope), FunctionType(_readable(code, definition), {})
        for copy in (function, wrapped):
            copy.__qualname__ = definition["qualname"]
            copy.__annotations__ = definition["annotations"]
            copy.__defaults__ = self.value(definition["defaults"])
            copy.__kwdefaults__ = self._values(definition["keyword_defaults"])
        vars(function)["__wrapped__"] = wrapped
        identity = _digest(self._identity + key)
        return jit_api.decorate(function, definition["decorator"], definition["noinline"], identity)

    def _fill_scopes(self) -> None:
        by_file: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        for key in self._definitions:
            self._definition(key)
        for key, scope in self._scopes.items():
            definition = self._definitions[key]
            if definition["kind"] == "module":
                scope.update(self._values(definition["members"]))
            else:
                scope.update(self._values(definition["names"]))
                by_file[definition["file"]].update(scope)
        # Looking for early returns, triton-ascend resolves a callee's names in its caller's scope.
        for key, scope in self._scopes.items():
            scope.update(by_file[self._definitions[key].get("file")] | scope)


def _layout(text: str) -> Any:
    try:
        return gluon.parse_layout(text)
    except ImportError:
        return Unavailable(f"{_TRITON} has no Gluon")


def _code(definition: dict[str, Any]) -> CodeType:
    """The function's body alone: running its `def` would need names that the bundle lacks."""
    node = ast.increment_lineno(parse_function(definition["source"]), definition["line"] - 2)
    module = compile(ast.Module([node], []), definition["file"], "exec")
    codes = (constant for constant in module.co_consts if isinstance(constant, CodeType))
    return next(code for code in codes if code.co_name == node.name)


def _readable(code: CodeType, definition: dict[str, Any]) -> CodeType:
    """A copy whose source `inspect` finds with no file, whatever other bundles say of that file."""
    text = "\n" * (definition["line"] - 1) + definition["source"]
    name = f"<bundle {_digest(text)}>"
    linecache.cache[name] = (len(text), None, [line + "\n" for line in text.split("\n")], name)
    return code.replace(co_filename=name)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
