"""How a user's modules are imported: from their text, and never from bytecode."""

from __future__ import annotations

import ast
import importlib
import importlib.util
import io
import linecache
import os
import sys
from collections.abc import Callable, Sequence
from importlib.machinery import ModuleSpec, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

from tritonpipe.worker.capture.asserts import IgnoreAsserts
from tritonpipe.worker.reads import Reads, is_users


class Importer:
    def __init__(self, overlay: dict[str, str], reads: Reads, keep_asserts: bool = False) -> None:
        self._keep_asserts = keep_asserts
        self._overlay = {os.path.realpath(path): text for path, text in overlay.items()}
        self.last_sought = ""
        """The module that was last searched for. A failed `from a import b` does not name it."""
        self._after: dict[str, Callable[[], None]] = {}
        stock = SourceFileLoader.get_code

        def get_code(loader: SourceFileLoader, name: str) -> CodeType | None:
            reads.file(loader.path)
            overlaid = overlay and os.path.realpath(loader.path) in self._overlay
            fresh = overlaid or is_users(loader.path)
            return self.compile(loader.path) if fresh else stock(loader, name)

        SourceFileLoader.get_code = get_code  # type: ignore[assignment,method-assign]
        sys.meta_path.insert(0, self)

    def compile(self, path: str) -> CodeType:
        """Bytecode goes stale within a second, and would be written to the user's folders."""
        text = self._overlay.get(os.path.realpath(path))
        if text is not None:
            text = text.removeprefix("\ufeff")
            # Triton reads a function's text through this cache, and trusts an entry with no mtime.
            linecache.cache[path] = (len(text), None, list(io.StringIO(text + "\n", None)), path)
        tree = ast.parse(Path(path).read_bytes() if text is None else text, path)
        tree = tree if self._keep_asserts else IgnoreAsserts().visit(tree)
        return compile(tree, path, "exec", dont_inherit=True)

    def after_import(self, name: str, callback: Callable[[], None]) -> None:
        self._after[name] = callback

    def find_spec(
        self, name: str, path: Sequence[str] | None = None, target: Any = None
    ) -> ModuleSpec | None:
        self.last_sought = name
        if name not in self._after:
            return None
        specs = (finder.find_spec(name, path) for finder in sys.meta_path if finder is not self)
        spec = next(filter(None, specs), None)
        if spec is not None:
            _then(spec.loader, self._after[name])
        return spec

    def import_file(self, path: str) -> ModuleType:
        """Imports it under the name that it has in its package, if it is in one."""
        package = enter_package(path)
        name = ".".join(filter(None, [package, Path(path).stem])).removesuffix(".__init__")
        if package:
            return importlib.import_module(name)
        module = _empty_module(name, path)
        sys.modules.setdefault(name, module)
        exec(self.compile(path), vars(module))
        return module

    def run_as_main(self, path: str) -> None:
        sys.path.insert(0, os.path.dirname(path))
        module = sys.modules["__main__"] = _empty_module("__main__", path)
        module.__package__ = enter_package(path)
        exec(self.compile(path), vars(module))


def enter_package(path: str) -> str:
    """Makes the file's package and its neighbours importable, and returns the package's name."""
    root, names = Path(path).parent, []
    while (root / "__init__.py").is_file() and root.name.isidentifier():
        names.append(root.name)
        root = root.parent
    sys.path.insert(0, str(root))
    sys.path += [os.path.dirname(path), os.getcwd()]
    return ".".join(reversed(names))


def _empty_module(name: str, path: str) -> ModuleType:
    loader = SourceFileLoader(name, path)
    spec = importlib.util.spec_from_file_location(name, path, loader=loader)
    assert spec is not None
    return importlib.util.module_from_spec(spec)


def _then(loader: Any, callback: Callable[[], None]) -> None:
    def exec_module(module: ModuleType) -> None:
        del loader.exec_module
        loader.exec_module(module)
        callback()

    loader.exec_module = exec_module
