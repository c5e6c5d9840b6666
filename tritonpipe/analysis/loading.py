"""Loads a pass from a file or from an entry point. Built-in passes are files like any other."""

import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from modulefinder import ModuleFinder
from pathlib import Path

from tritonpipe.analysis.passes import Pass
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError
from tritonpipe.model.location import Location


@cache
def load_pass(reference: str, version: str = "") -> type[Pass]:
    """`reference` is a file's path or `module:name`. Another `version` loads the file again."""
    if not _is_file(reference):
        found = pkgutil.resolve_name(reference)
        return _checked([found] if inspect.isclass(found) else _defined_in(found), reference)
    spec = importlib.util.spec_from_file_location(f"pass_{digest(reference)}", reference)
    assert spec is not None and spec.loader is not None
    # Dataclasses look their module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    with local_imports(reference):
        spec.loader.exec_module(module)
    return _checked(_defined_in(module), reference)


def source_files(reference: str) -> list[str]:
    """A pass's file and the modules beside it that it imports, or its entry point's package."""
    if not _is_file(reference):
        top = sys.modules[reference.partition(":")[0].partition(".")[0]]
        folders = getattr(top, "__path__", ())
        files = [str(path) for folder in folders for path in Path(folder).rglob("*.py")]
        return files or [str(top.__file__)]
    finder = ModuleFinder([str(Path(reference).parent)])
    finder.run_script(reference)
    return [file for module in finder.modules.values() if (file := vars(module)["__file__"])]


@contextmanager
def local_imports(reference: str) -> Iterator[None]:
    """Lets a pass import its neighbours, then forgets them: another's may have the same names."""
    folder = Path(reference).parent
    known = set(sys.modules)
    sys.path.append(str(folder))
    # A .pyc misses an edit that keeps the file's size and falls within the same second.
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path.pop()
        for name in sys.modules.keys() - known if len(sys.modules) > len(known) else ():
            top = name.partition(".")[0]
            if top != "tritonpipe" and ((folder / f"{top}.py").exists() or (folder / top).is_dir()):
                del sys.modules[name]


def _is_file(reference: str) -> bool:
    return reference.startswith("/")


def _defined_in(module: object) -> list[type]:
    classes = [each for _, each in inspect.getmembers(module, inspect.isclass)]
    return [each for each in classes if each.__module__ == getattr(module, "__name__", None)]


def _checked(classes: list[type], reference: str) -> type[Pass]:
    place = Location(reference)
    passes = [each for each in classes if issubclass(each, Pass) and not inspect.isabstract(each)]
    if len(passes) != 1:
        raise InputError(
            f"expected one pass, found {len(passes)}",
            place,
            "a pass is a subclass of tritonpipe.analysis.Pass that defines run()",
        )
    for required in ("name", "reads"):
        if not hasattr(passes[0], required):
            raise InputError(f"the pass {passes[0].__name__} does not set `{required}`", place)
    return passes[0]
