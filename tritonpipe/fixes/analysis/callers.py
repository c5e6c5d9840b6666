"""Finds the other code that can see a kernel or a module's constant, whether or not it ran."""

import ast
import os
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from tritonpipe.fixes.analysis.scopes import follow, is_global, is_private
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.functions import Function, callee
from tritonpipe.fixes.edits.imports import qualified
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
    texts = _other_texts(site.workspace, function.source)
    names = _aliases(
        function.node.name, [*texts.values(), *(site.workspace.source(path).text for path in paths)]
    )
    related = [
        *map(site.workspace.source, paths),
        *_importers(site.workspace, function.source, texts, function.node.name),
    ]
    # A file may also get the kernel through a third module, and under another name.
    launching = re.compile(rf"\b({'|'.join(map(re.escape, names))})\s*\[")
    others = _parsed(site.workspace, (path for path in texts if launching.search(texts[path])))
    for source in dict.fromkeys([*related, *others]):
        for use in _uses(site.workspace, source, function, names, source in related):
            if not (call := _launch(source, use)):
                reason = f"`{function.node.name}` is also used other than as `kernel[grid](...)`"
                raise Unfixable(reason, source.place(use))
            calls.append(call)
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
    others = _importers(workspace, source, _other_texts(workspace, source), stem)
    return any(importing.search(other.text) for other in others)


def _aliases(name: str, texts: list[str]) -> set[str]:
    """This name, and those that imports give to it or to one of them."""
    names, todo = {name}, [name]
    while todo:
        renaming = re.compile(rf"\b{re.escape(todo.pop())}\s+as\s+(\w+)")
        todo += {alias for text in texts for alias in renaming.findall(text)} - names
        names.update(todo)
    return names


def _uses(
    workspace: Workspace, source: Source, function: Function, names: set[str], is_related: bool
) -> Iterator[ast.expr]:
    """`is_related` tells whether the file imports from the kernel's own module or package."""
    imported = (node for node in ast.walk(source.tree) if isinstance(node, ast.alias))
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
                if _is_same(found, function) if found else has_star and is_related:
                    yield node
                elif not found and _launch(source, node) and (has_star or qualified(source, node)):
                    reason = f"fix cannot tell whether this launches `{function.node.name}`"
                    raise Unfixable(reason, source.place(node))


def _launch(source: Source, kernel: ast.expr) -> LaunchCall | None:
    match source.parents.get(source.parents[kernel]):
        case ast.Call(ast.Subscript(launched, grid)) as call if launched is kernel:
            return LaunchCall(source, call, grid)
    return None


def _is_same(first: Function, second: Function) -> bool:
    is_one_file = os.path.samefile(first.source.path, second.source.path)
    return is_one_file and first.node.lineno == second.node.lineno


def _other_texts(workspace: Workspace, source: Source) -> dict[Path, str]:
    """The other files of its project, and those beside the scripts, that import anything."""
    own, texts = Path(source.path), {}
    nearby = {path for script in workspace.scripts for path in Path(script).parent.glob("*.py")}
    seen = {own.resolve()}
    for path in sorted({*_project_files(own), *nearby}):
        with suppress(OSError):
            if path.resolve() not in seen and "import" in (
                text := path.read_text("utf-8", "replace")
            ):
                seen.add(path.resolve())
                texts[path] = text
    return texts


def _importers(
    workspace: Workspace, source: Source, texts: dict[Path, str], word: str
) -> Iterator[Source]:
    """Those of `texts` that have this word, and import from the source's module or package."""
    own = Path(source.path)
    modules = {own.stem, *(folder.name for folder in _packages(own))}
    paths = (
        path
        for path, text in texts.items()
        if word in text and (own.parent in path.parents or any(name in text for name in modules))
    )
    return (other for other in _parsed(workspace, paths) if _imports_from(other, modules))


def _parsed(workspace: Workspace, paths: Iterable[Path]) -> Iterator[Source]:
    for path in paths:
        with suppress(OSError, Unfixable):
            yield workspace.source(str(path))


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
