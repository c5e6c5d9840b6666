"""The built-in pipelines and passes, found by their file names."""

from importlib.util import find_spec
from pathlib import Path

from tritonpipe.backends import BACKENDS
from tritonpipe.backends.contract import Backend
from tritonpipe.model.rules import OWN_RULES

ENTRY_POINT_GROUP = "tritonpipe.passes"


def pass_reference(name: str, backend: Backend) -> str | None:
    """The file of a built-in pass for this back end, or else the target of an entry point."""
    for folder in backend.pass_folders:
        module = folder / name.replace("-", "_")
        for path in (Path(f"{module}.py"), module / "__init__.py"):
            if path.is_file():
                return str(path)
    return installed_passes().get(name)


def installed_passes() -> dict[str, str]:
    from importlib.metadata import entry_points

    return {entry.name: entry.value for entry in entry_points(group=ENTRY_POINT_GROUP)}


def builtin_passes() -> list[tuple[str, Path]]:
    """Each pass's name and the file that defines it, which for a folder is its `__init__.py`.

    A rule that holds for several families of back ends may have a pass for each.
    """
    folders = {folder for backend in BACKENDS.values() for folder in backend.pass_folders}
    files = {path.with_suffix(""): path for at in folders for path in at.glob("[a-z]*.py")}
    files |= {path.parent: path for at in folders for path in at.glob("[a-z]*/__init__.py")}
    return [(module.name.replace("_", "-"), path) for module, path in sorted(files.items())]


def rule_names() -> set[str]:
    return {name for name, _ in builtin_passes()} | set(OWN_RULES)


def installed_docstring(reference: str) -> str:
    module, _, name = reference.partition(":")
    spec = find_spec(module)
    return pass_docstring(Path(spec.origin), name) if spec and spec.origin else ""


def pass_docstring(path: Path, name: str = "") -> str:
    """Of the class with this name, or else of the file's pass."""
    import ast

    def is_pass(definition: ast.ClassDef) -> bool:
        return any(ast.unparse(base).endswith("Pass") for base in definition.bases)

    classes = [node for node in ast.parse(path.read_bytes()).body if isinstance(node, ast.ClassDef)]
    named = [definition for definition in classes if definition.name == name]
    return next(filter(None, map(ast.get_docstring, named or filter(is_pass, classes))), "")
