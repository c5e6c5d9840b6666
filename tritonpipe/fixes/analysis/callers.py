"""Finds the other code that can see a kernel or a module's constant, whether or not it ran."""

import ast
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tritonpipe.fixes.analysis.scopes import follow, is_global, is_private
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.functions import Function, callee
from tritonpipe.fixes.edits.source import Source, Unfixable, last_line
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.model.installed import is_installed
from tritonpipe.model.location import Location

_PROJECT_MARKS = ("pyproject.toml", "setup.py", ".git")


class LaunchCall(NamedTuple):
    """A `kernel[grid](...)` in host code."""

    source: Source
    call: ast.Call
    grid: ast.expr

    @property
    def place(self) -> Location:
        return self.source.place(self.call)

    @property
    def kernel(self) -> ast.expr:
        assert isinstance(self.call.func, ast.Subscript)
        return self.call.func.value

    def is_at(self, place: Location) -> bool:
        is_on_line = self.call.lineno <= place.line <= last_line(self.call)
        return is_on_line and place.file == self.source.path


def launch_calls(site: Site) -> list[LaunchCall]:
    """Every launch of the site's kernel. Raises `Unfixable` if it is used in any other way."""
    function, calls = site.function, []
    places = [launch.site for job in site.every_job for launch in job.launches if launch.site]
    paths = [function.source.path, *(place.file for place in places)]
    others = _sources_with(site.workspace, function.source, function.node.name)
    for source in dict.fromkeys([*map(site.workspace.source, paths), *others]):
        for use in _uses(site.workspace, source, function):
            match source.parents[use], source.parents.get(source.parents[use]):
                case ast.Subscript(_, grid) as launcher, ast.Call() as call if (
                    call.func is launcher
                ):
                    calls.append(LaunchCall(source, call, grid))
                case _:
                    reason = (
                        f"`{function.node.name}` is also used other than as `kernel[grid](...)`"
                    )
                    raise Unfixable(reason, source.place(use))
    for place in places:
        if not any(call.is_at(place) for call in calls):
            raise Unfixable("this launch is not written as `kernel[grid](...)`", place)
    return calls


def is_local(workspace: Workspace, source: Source, chain: list[ast.Name]) -> bool:
    """Whether no other code reads these variables, in this file or by importing it."""
    return is_private(source, chain) and not is_exported(workspace, source, chain)


def is_exported(workspace: Workspace, source: Source, names: list[ast.Name]) -> bool:
    """Whether one of these is a module's variable, and the module is more than a script."""
    if not any(is_global(source, name) for name in names):
        return False
    if workspace.scripts and os.path.realpath(source.path) not in workspace.scripts:
        return True
    stem = Path(source.path).stem
    importing = re.compile(rf"import.*\b{re.escape(stem)}\b|\b{re.escape(stem)}\s+import\b")
    return any(importing.search(other.text) for other in _sources_with(workspace, source, stem))


def _uses(workspace: Workspace, source: Source, function: Function) -> Iterator[ast.expr]:
    name = function.node.name
    imported = [node for node in ast.walk(source.tree) if isinstance(node, ast.alias)]
    names = {name, *(alias.asname for alias in imported if alias.name == name)}
    has_star = any(alias.name == "*" for alias in imported)
    for node in ast.walk(source.tree):
        match node:
            case ast.Name(used, ast.Load()) | ast.Attribute(_, used, ast.Load()) if used in names:
                # Several functions in one file may each define a kernel of this name.
                own = follow(source, node)[0]
                found = (
                    Function(source, own)
                    if isinstance(own, ast.FunctionDef)
                    else callee(workspace, source, node)
                )
                if _is_same(found, function) if found else has_star:
                    yield node


def _is_same(first: Function, second: Function) -> bool:
    is_one_file = os.path.samefile(first.source.path, second.source.path)
    return is_one_file and first.node.lineno == second.node.lineno


def _sources_with(workspace: Workspace, source: Source, word: str) -> Iterator[Source]:
    """The other files of its project that have this word and name its module or its package."""
    own = Path(source.path)
    module_names = {own.stem, *(folder.name for folder in _packages(own))}
    nearby = {path for script in workspace.scripts for path in Path(script).parent.glob("*.py")}
    seen = {own.resolve()}
    for path in sorted({*_project_files(own), *nearby}):
        with suppress(OSError, Unfixable):
            text = path.read_text("utf-8", "replace")
            is_related = own.parent in path.parents or any(
                module in text for module in module_names
            )
            if word in text and is_related and "import" in text and path.resolve() not in seen:
                seen.add(path.resolve())
                other = workspace.source(str(path))
                if _imports_from(other, module_names):
                    yield other


def _imports_from(source: Source, module_names: set[str]) -> bool:
    nodes = (
        node for node in ast.walk(source.tree) if isinstance(node, ast.Import | ast.ImportFrom)
    )
    return any(
        getattr(node, "level", 0)
        or not module_names.isdisjoint(re.findall(r"\w+", ast.unparse(node)))
        for node in nodes
    )


def _packages(path: Path) -> Iterator[Path]:
    """Those around a file, innermost first."""
    for folder in path.parents:
        if not (folder / "__init__.py").exists():
            return
        yield folder


def _project_files(path: Path) -> Iterator[Path]:
    """Those of its repository, or else of its package, or else those beside it."""
    marked = (
        folder
        for folder in path.parents
        if any((folder / mark).exists() for mark in _PROJECT_MARKS)
    )
    root = None if is_installed(os.path.realpath(path)) else next(marked, None)
    root = root or next(reversed(list(_packages(path))), None)
    if root is None:
        yield from path.parent.glob("*.py")
        return
    for folder, folders, files in os.walk(root):
        folders[:] = [] if "pyvenv.cfg" in files else [name for name in folders if name[0] != "."]
        yield from (Path(folder, name) for name in files if name.endswith(".py"))
