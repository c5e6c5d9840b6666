"""Loads a pass from a file or from an entry point. Built-in passes are files like any other."""

import importlib.util
import inspect
import os
import pkgutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

import msgspec

from tritonpipe.analysis.passes import Pass
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError
from tritonpipe.model.finding import Severity
from tritonpipe.model.installed import in_site_folder, in_standard_library
from tritonpipe.model.location import Location
from tritonpipe.worker.reads import Reads
from tritonpipe.worker.rpc.context import TaskContext

_STRINGS = str | tuple[str, ...]
# What each of a pass's class attributes may be, as a type and in words.
_ATTRIBUTES: dict[str, tuple[Any, str]] = {
    "name": (Annotated[str, msgspec.Meta(pattern=r"^\w[\w.-]*$")], 'a word such as "wide-load"'),
    "reads": (_STRINGS, 'a kind of IR such as "ttir", or a tuple of them'),
    "severity": (Severity, '"note", "warning" or "error"'),
    "targets": (_STRINGS, 'a tuple of patterns such as "cuda:*"'),
    "explains_failure": (bool, "True or False"),
    "rewrites": (bool, "True or False"),
}

# A compiled extension cannot be loaded twice, so its package stays. Any later pass may be using it.
_compiled_packages_files: set[str] = set()
_loaded: dict[tuple[str, str], type[Pass]] = {}


def load_pass(reference: str) -> type[Pass]:
    """`reference` is a file's path or `module:name`. Call it within `own_imports`."""
    found = _import_file(reference) if _is_file(reference) else pkgutil.resolve_name(reference)
    return _checked(found if inspect.isclass(found) else _only_pass_in(found))


def loaded_once(reference: str, version: str) -> type[Pass]:
    """`version` already covers what this reads."""
    if (reference, version) not in _loaded:
        with own_imports(reference):
            _loaded[reference, version] = load_pass(reference)
    return _loaded[reference, version]


def unload(reference: str, version: str) -> None:
    del _loaded[reference, version]


def run_method_place(pass_class: type[Pass]) -> Location:
    code = inspect.unwrap(pass_class.run).__code__
    return Location(code.co_filename, code.co_firstlineno)


@contextmanager
def own_imports(reference: str, task: TaskContext | None = None) -> Iterator[None]:
    """Lets a pass import its neighbours, and tells `task` all that it read.

    The user's modules are then forgotten. They may be edited before the next pass runs, and that
    pass must be seen to import them too.
    """
    known, path, reads = set(sys.modules), list(sys.path), Reads()
    sys.path += [os.path.dirname(reference)] if _is_file(reference) else []
    # A .pyc misses an edit that keeps the file's size and falls within the same second.
    sys.dont_write_bytecode = True
    try:
        with reads.watching():
            yield
    finally:
        sys.path[:] = path
        files = _forget(sys.modules.keys() - known, _own_package(reference))
        if task:
            observed = reads.observed()
            files = {*observed.files, *files, *_compiled_packages_files}
            task.observed = replace(observed, files=tuple(sorted(files)))


def _forget(imported: set[str], own_package: str) -> set[str]:
    """Removes the pass's own modules and the user's from `sys.modules`, and returns their files."""
    files = {name: getattr(sys.modules[name], "__file__", None) or "" for name in imported}
    packages = {_package(name) for name, file in files.items() if file and _may_be_edited(file)}
    packages = (packages | {own_package}) - {"tritonpipe"}
    compiled = {_package(name) for name, file in files.items() if file.endswith(".so")}
    files = {name: file for name, file in files.items() if _package(name) in packages}
    for name, file in files.items():
        if _package(name) not in compiled:
            del sys.modules[name]
        elif file:
            _compiled_packages_files.add(file)
    return set(filter(None, files.values()))


def _may_be_edited(file: str) -> bool:
    """The packages in `site-packages` count by their versions."""
    return not in_site_folder(file) and not in_standard_library(file)


def _own_package(reference: str) -> str:
    return f"pass_{digest(reference)}" if _is_file(reference) else _package(reference)


def _is_file(reference: str) -> bool:
    return reference.startswith("/")


def _package(name: str) -> str:
    return name.partition(":")[0].partition(".")[0]


def _import_file(path: str) -> Any:
    """An `__init__.py` becomes a package, so it can import its helpers relatively."""
    spec = importlib.util.spec_from_file_location(_own_package(path), path)
    if spec is None or spec.loader is None:
        hint = "for a pass that is a package, name its __init__.py" if Path(path).is_dir() else ""
        raise InputError("a pass is a Python file whose name ends in .py", Location(path), hint)
    # Dataclasses look their module up by name.
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _only_pass_in(module: Any) -> type:
    """The one pass that a file defines. A class that another there extends does not count."""
    classes = {cls for _, cls in inspect.getmembers(module, inspect.isclass)}
    own = [cls for cls in classes if cls.__module__ == module.__name__ and Pass in cls.__mro__]
    passes = [cls for cls in own if not any(cls in other.__mro__[1:] for other in own)]
    place = Location(module.__file__)
    if not passes:
        hint = "a pass is a subclass of tritonpipe.analysis.Pass that defines run()"
        raise InputError("this file defines no pass", place, hint)
    if len(passes) > 1:
        names = " and ".join(sorted(cls.__name__ for cls in passes))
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
    for attribute, (allowed, words) in _ATTRIBUTES.items():
        if not hasattr(found, attribute):
            raise fault(f"does not set `{attribute}`", f"set it to {words}")
        try:
            msgspec.convert(value := getattr(found, attribute), allowed)
        except msgspec.ValidationError:
            raise fault(f"sets `{attribute}` to {value!r}", f"set it to {words}") from None
    return found
