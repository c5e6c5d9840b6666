"""The manual lists the public names for passes, and the built-in passes use no others."""

import ast
import re
from importlib import import_module

import pytest
from support import ROOT

PACKAGES = (
    "tritonpipe.analysis",
    "tritonpipe.analysis.launches",
    "tritonpipe.analysis.launches.ascend",
    "tritonpipe.ir",
    "tritonpipe.ir.gpu",
    "tritonpipe.ir.ascend",
)


def imported_names(path):
    """A relative import is left out if it stays inside the folder of one rule."""
    in_rule_folder = path.parent.parent.parent == ROOT / "passes"
    for node in ast.walk(ast.parse(path.read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not (node.level == 1 and in_rule_folder):
            yield from (f"{'.' * node.level}{node.module}.{alias.name}" for alias in node.names)


@pytest.mark.parametrize("package", PACKAGES)
def test_the_manual_lists_exactly_the_public_names(package):
    page = (ROOT / "docs/writing-a-pass.md").read_text()
    section = page.partition(f"### `{package}`")[2].partition("\n#")[0]
    cells = re.findall(r"^\| (`.*?) \|", section, re.MULTILINE)
    assert sorted(re.findall(r"`(\w+)", " ".join(cells))) == sorted(import_module(package).__all__)


def test_the_built_in_passes_import_only_public_names():
    public = {f"{home}.{name}" for home in PACKAGES for name in import_module(home).__all__}
    imported = {name for path in (ROOT / "passes").rglob("*.py") for name in imported_names(path)}
    ours = {name for name in imported if name.startswith(("tritonpipe", "passes", "."))}
    assert "tritonpipe.analysis.Pass" in ours
    assert ours - public == set()
