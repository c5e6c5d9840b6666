"""Edits keep every other byte, and writing never destroys anything."""

import ast
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tritonpipe.fixes.edits.source import Source
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.model.errors import InputError


def workspace_of(*paths):
    """Turns each file's first number into 2, and adds a line above it."""
    workspace = Workspace()
    for path in paths:
        source = workspace.source(str(path))
        number = source.tree.body[0].value
        above = source.insert_lines(number.lineno, "", "# new")
        workspace = workspace.edited([above, source.replace(number, "2")])
    return workspace


def saved(path, content=b"x = 1\n"):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)
    return path


SAVED_AS = {
    "BOM and CRLF": "\ufeff# 块\r\né = 1  # ü\r\n\r\ny = '\f'".encode(),
    "Latin-1": "# coding: latin-1\né = 1\n".encode("latin-1"),
}


@pytest.mark.parametrize("content", SAVED_AS.values(), ids=SAVED_AS)
def test_file_is_kept_as_it_was_saved(tmp_path, content):
    real = saved(tmp_path / "my files/real.py", content)
    real.chmod(0o750)
    (link := tmp_path / "link.py").symlink_to(real)
    workspace_of(link).write()
    first, ending, rest = content.partition(b"\r\n" if b"\r" in content else b"\n")
    assert real.read_bytes() == first + ending + b"# new" + ending + rest.replace(b"= 1", b"= 2")
    assert link.is_symlink()
    assert real.stat().st_mode & 0o777 == 0o750


def test_diff_applies_to_a_file_with_a_bom_and_crlf(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    path = saved(tmp_path / "k.py", SAVED_AS["BOM and CRLF"])
    workspace = workspace_of(path)
    subprocess.run(["git", "apply", "-p0"], input=workspace.diff().encode(), check=True)
    assert path.read_bytes() == workspace.source(str(path)).content


def test_nothing_is_written_if_one_file_has_changed(tmp_path):
    first, second = saved(tmp_path / "a.py"), saved(tmp_path / "b.py")
    workspace = workspace_of(first, second)
    second.write_text("x = 3\n")
    with pytest.raises(InputError, match=r"b\.py: nothing was written: this file changed"):
        workspace.write()
    assert (first.read_text(), second.read_text()) == ("x = 1\n", "x = 3\n")


@pytest.mark.parametrize("folder", ["lib/site-packages", "vendored"])
def test_installed_package_is_not_written_even_through_a_link(tmp_path, folder):
    saved(tmp_path / "vendored/ops-1.0.dist-info/RECORD", b"ops/k.py,sha256=0,6\n")
    path = saved(tmp_path / folder / "ops/k.py")
    (link := tmp_path / "link.py").symlink_to(path)
    with pytest.raises(InputError, match="in an installed package"):
        workspace_of(link).write()
    assert path.read_text() == "x = 1\n"


def test_own_file_beside_an_installed_package_is_written(tmp_path):
    saved(tmp_path / "ops-1.0.dist-info/RECORD", b"ops/k.py,sha256=0,6\n")
    workspace_of(path := saved(tmp_path / "k.py")).write()
    assert path.read_text() == "# new\nx = 2\n"


@settings(derandomize=True, max_examples=60, deadline=None)
@given(
    st.lists(st.text("aé块🙂 \t\f\u2028#", max_size=4), min_size=1, max_size=4),
    st.sampled_from(["\n", "\r\n"]),
)
def test_an_edit_lands_on_its_node(strings, ending):
    source = Source("k.py", ending.join(f"f('{string}', 1)  # {string}" for string in strings))
    numbers = [
        node for node in ast.walk(source.tree) if isinstance(node, ast.Constant) and node.value == 1
    ]
    after = source.edited(source.replace(number, "22") for number in numbers)
    assert after.text == source.text.replace("1", "22")
