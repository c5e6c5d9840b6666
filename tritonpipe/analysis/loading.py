"""Loads a pass from a file or from an entry point. Built-in passes are files like any other."""

import ast
import importlib.util
import inspect
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tritonpipe.analysis.passes import Pass
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Severity
from tritonpipe.model.location import Location

_STRINGS = str | tuple[str, ...]
# What each of a pass's settings may be, as a type and in words.
_SETTINGS: dict[str, tuple[Any, str]] = {
    "name": (Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")], 'a word such as "wide-load"'),
    "reads": (_STRINGS, 'a kind of IR such as "ttir", or a tuple of them'),
    "severity": (Severity, '"note", "warning" or "error"'),
    "targets": (_STRINGS, 'a tuple of patterns such as "cuda:*"'),
    "explains_failure": (bool, "True or False"),
    "rewrites": (bool, "True or False"),
}


@cache
def load_pass(reference: str, version: str = "") -> type[Pass]:
    """`reference` is a file's path or `module:name`. Another `version` loads it again."""
    with local_imports(reference):
        found = _import_file(reference) if _is_file(reference) else _import_entry_point(reference)
        return _checked(found if inspect.isclass(found) else _only_pass_in(found))


def source_files(reference: str) -> list[str]:
    """A pass's file and the modules beside it that it imports, or its entry point's package."""
    if _is_file(reference):
        found = [Path(reference)]
        for file in found:
            found += {x for x in _imported_by(file, found[0].parent) if x.is_file()} - set(found)
        return sorted(map(str, found))
    spec = importlib.util.find_spec(_package(reference))
    assert spec is not None
    folders = spec.submodule_search_locations or ()
    files = [str(path) for folder in folders for path in Path(folder).rglob("*.py")]
    return files or [str(spec.origin)]


def _imported_by(file: Path, root: Path) -> Iterator[Path]:
    """The files that its imports may mean. `modulefinder` fails on a folder with no __init__.py."""
    for node in ast.walk(ast.parse(file.read_bytes(), file)):
        if isinstance(node, ast.Import):
            base, names = root, [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            base = file.parents[node.level - 1] if node.level else root
            names = [f"{node.module or ''}.{alias.name}" for alias in node.names]
        else:
            continue
        for name in names:
            path = base
            for part in filter(None, name.split(".")):
                path /= part
                yield from (path.with_suffix(".py"), path / "__init__.py")


def run_method_place(pass_class: type[Pass]) -> Location:
    code = inspect.unwrap(pass_class.run).__code__
    return Location(code.co_filename, code.co_firstlineno)


@contextmanager
def local_imports(reference: str) -> Iterator[None]:
    """Lets a pass import its neighbours, then forgets them: another's may have the same names."""
    folders = [Path(reference).parent] if _is_file(reference) else []
    known, path = set(sys.modules), list(sys.path)
    sys.path += map(str, folders)
    # A .pyc misses an edit that keeps the file's size and falls within the same second.
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.path[:] = path
        for name in sys.modules.keys() - known:
            if any(_holds(folder, _package(name)) for folder in folders):
                del sys.modules[name]


def _is_file(reference: str) -> bool:
    return reference.startswith("/")


def _package(name: str) -> str:
    return name.partition(":")[0].partition(".")[0]


def _holds(folder: Path, package: str) -> bool:
    is_there = (folder / package).is_dir() or (folder / f"{package}.py").exists()
    return is_there and package != "tritonpipe"


def _import_entry_point(reference: str) -> Any:
    """Afresh, since a package that is installed for editing may have changed."""
    for name in [each for each in sys.modules if _package(each) == _package(reference)]:
        if _package(name) != "tritonpipe":
            del sys.modules[name]
    return pkgutil.resolve_name(reference)


def _import_file(path: str) -> Any:
    """An `__init__.py` becomes a package, so it can import its helpers relatively."""
    spec = importlib.util.spec_from_file_location(f"pass_{digest(path)}", path)
    if spec is None or spec.loader is None:
        hint = "for a pass that is a package, name its __init__.py" if Path(path).is_dir() else ""
        raise InputError("a pass is a Python file whose name ends in .py", Location(path), hint)
    # The helpers of an earlier version may have been edited since.
    for name in [name for name in sys.modules if _package(name) == spec.name]:
        del sys.modules[name]
    # Dataclasses look their module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _only_pass_in(module: Any) -> type:
    """The one pass that a file defines. A class that another there extends does not count."""
    classes = {each for _, each in inspect.getmembers(module, inspect.isclass)}
    own = [x for x in classes if x.__module__ == module.__name__ and Pass in x.__mro__]
    passes = [each for each in own if not any(each in other.__mro__[1:] for other in own)]
    place = Location(module.__file__)
    if not passes:
        hint = "a pass is a subclass of tritonpipe.analysis.Pass that defines run()"
        raise InputError("this file defines no pass", place, hint)
    if len(passes) > 1:
        names = " and ".join(sorted(each.__name__ for each in passes))
        raise InputError(f"this file defines {names}", place, "give each pass a file of its own")
    return passes[0]


def _checked(found: type) -> type[Pass]:
    def fault(message: str, hint: str = "") -> InputError:
        place = Location(inspect.getfile(found), inspect.getsourcelines(found)[1])
        return InputError(f"{found.__name__} {message}", place, hint)

    if not issubclass(found, Pass):
        raise fault("is not a subclass of tritonpipe.analysis.Pass")
    if inspect.isabstract(found):
        raise fault("does not define run(self, unit)")
    for setting, (allowed, words) in _SETTINGS.items():
        if not hasattr(found, setting):
            raise fault(f"does not set `{setting}`", f"set it to {words}")
        try:
            msgspec.convert(value := getattr(found, setting), allowed)
        except msgspec.ValidationError:
            raise fault(f"sets `{setting}` to {value!r}", f"set it to {words}") from None
    return found
