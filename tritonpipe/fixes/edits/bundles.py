"""Carries edits of a kernel's text into its bundle, so that its module is not imported again."""

import ast
import dataclasses
from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from tritonpipe.fixes.edits.functions import Function, function_at
from tritonpipe.fixes.edits.source import Source, last_line
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.model.bundle import Bundle
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location


def functions_of(workspace: Workspace, kernel: Kernel) -> Iterator[Function]:
    """The kernel's function and its helpers."""
    for definition in _function_definitions(kernel.bundle).values():
        yield function_at(workspace, Location(definition["file"], definition["line"]))


def text_of(kernel: Kernel) -> str:
    return "".join(
        definition["source"] for definition in _function_definitions(kernel.bundle).values()
    )


def rebuilt(kernel: Kernel, old: Workspace, new: Workspace) -> Kernel:
    """Updates a kernel bundled from `old` to the text of `new`. Both have the same functions."""
    if kernel.bundle is None:
        return kernel
    definitions = dict(kernel.bundle.definitions)
    for key, definition in _function_definitions(kernel.bundle).items():
        if source := new.changed.get(definition["file"]):
            before = function_at(old, Location(source.path, definition["line"]))
            node = _functions(source)[_functions(before.source).index(before.node)]
            text = "".join(source.lines[node.lineno - 1 : last_line(node)]).replace("\r\n", "\n")
            definitions[key] = definition | {"source": text, "line": node.lineno}
    line = definitions[kernel.bundle.name]["line"]
    bundle = dataclasses.replace(kernel.bundle, definitions=definitions, line=line)
    return replace(kernel, bundle=bundle, location=dataclasses.replace(kernel.location, line=line))


def _function_definitions(bundle: Bundle | None) -> dict[str, Any]:
    definitions = bundle.definitions if bundle else {}
    return {
        key: definition
        for key, definition in definitions.items()
        if definition["kind"] == "function"
    }


def _functions(source: Source) -> list[ast.FunctionDef]:
    found = (node for node in ast.walk(source.tree) if isinstance(node, ast.FunctionDef))
    return sorted(found, key=lambda node: node.lineno)
