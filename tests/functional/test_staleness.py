"""A load is recalled only while all that it read is as it was."""

import os
import sqlite3
import sys

import pytest
from support import pinned, ran, write
from support.loading import FILL, load_source

from tritonpipe.store.memo import installed_distributions
from tritonpipe.toolchains.environment import toolchain_folder

READS = """
    import os, sqlite3, time

    @triton.jit
    def seen(values: tl.constexpr, run: tl.constexpr):
        pass

    os.chdir(os.path.dirname(__file__))
    values = (
        open("link/value").read(),
        os.readlink("name"),
        open("link/../beside").read(),
        os.path.isdir("optional"),
        os.path.exists("going"),
        sqlite3.connect("tuning.db").execute("select max(x) from t").fetchone()[0],
        NATIVE,
    )
    seen[(1,)](str(values), time.time_ns())
"""
# An extension module's own calls of the C library, which no Python hook sees.
NATIVE = "readline.read_history_file('history') or readline.get_history_item(1)"


def insert(path, value):
    database = sqlite3.connect(path)
    database.executescript(f"create table if not exists t(x); insert into t values ({value})")
    database.close()


def repoint(link, target):
    link.unlink(missing_ok=True)
    link.symlink_to(target)


def test_each_kind_of_read_is_tracked_and_nothing_else(tmp_path, monkeypatch):
    monkeypatch.setenv("TRITONPIPE_TOOLCHAIN_DIR", str(toolchain_folder()))
    monkeypatch.setenv("HOME", str(tmp_path))
    script = write(tmp_path / "s.py", FILL, "import readline\n", READS.replace("NATIVE", NATIVE))
    for name in ("a/x/value", "b/x/value", "a/beside", "b/beside", "history"):
        write(tmp_path / name, name + "\n")
    (tmp_path / "going").mkdir()
    repoint(tmp_path / "link", "a/x")
    repoint(tmp_path / "name", "nowhere")
    insert(tmp_path / "tuning.db", 1)

    def load():
        loaded = load_source(script)
        assert loaded.notes == ()
        return loaded.kernels[0].constexprs

    last = load()
    write(tmp_path / "unrelated.py", "")
    (tmp_path / "unrelated").mkdir()
    assert load() == last
    for change in (
        lambda: repoint(tmp_path / "link", "b/x"),
        lambda: repoint(tmp_path / "name", "elsewhere"),
        lambda: write(tmp_path / "b/beside", "new"),
        (tmp_path / "optional").mkdir,
        (tmp_path / "going").rmdir,
        lambda: insert(tmp_path / "tuning.db", 2),
        lambda: write(tmp_path / "history", "new\n"),
    ):
        change()
        earlier, last = last, load()
        assert last["values"] != earlier["values"]


@pytest.mark.parametrize(
    "read", ["subprocess.run(['true'])", "os.system('true')", "ctypes.CDLL(None).getenv(b'X')"]
)
def test_a_load_with_an_untracked_input_is_not_kept(read, tmp_path):
    code = f"import ctypes, os, subprocess, time\n{read}\nfill[(1,)](pointer, 8, time.time_ns())"
    script = write(tmp_path / "s.py", FILL, code)
    assert load_source(script).kernels != load_source(script).kernels


def test_a_new_file_beside_a_test_does_not_rerun_it(tmp_path):
    code = "import time\ndef test_fill():\n    fill[(1,)](pointer, 8, time.time_ns())"
    tests = write(tmp_path / "test_s.py", FILL, code)
    write(tmp_path / "notes.txt", "")
    first = load_source(tests).kernels
    write(tmp_path / "notes.txt", "edited")
    write(tmp_path / "other.py", "")
    assert load_source(tests).kernels == first != ()


def test_a_pass_that_runs_a_program_is_not_kept(project, session):
    project.replace(
        "loads.py", "        for op", "        __import__('os').system('true')\n        for op"
    )
    project.job(session)
    assert list(ran(project.job(session))) == ["loads"]


def test_an_unrelated_package_reruns_only_the_users_passes(project, session, monkeypatch):
    site = project.folder / "site"
    site.mkdir()
    monkeypatch.syspath_prepend(site)
    project.job(session)
    write(site / "unrelated-1.0.dist-info/METADATA", "Name: unrelated\nVersion: 1.0\n")
    assert list(ran(project.job(session))) == ["loads"]


def test_the_packages_that_setuptools_carries_are_not_installed(tmp_path, monkeypatch):
    before = installed_distributions()
    write(tmp_path / "setuptools/_vendor/wheel-1.0.dist-info/METADATA", "")
    monkeypatch.setattr(sys, "path", [*sys.path, str(tmp_path / "setuptools/_vendor")])
    assert installed_distributions() == before


def test_a_failure_that_the_compiler_does_not_explain_is_tried_again(project, session, monkeypatch):
    """With no room for its log, ptxas fails and says nothing."""
    real = os.path.join(pinned("triton").folder, "backends/nvidia/bin/ptxas")
    full = write(project.folder / "full", "")
    ptxas = f'#!/bin/sh\n[ -e {full} -a "$1" != --version ] && exit 255\nexec {real} "$@"\n'
    write(project.folder / "ptxas", ptxas).chmod(0o755)
    for name in ("TRITON_PTXAS_PATH", "TRITON_PTXAS_BLACKWELL_PATH"):
        monkeypatch.setenv(name, str(project.folder / "ptxas"))
    assert project.job(session).stage("cubin").status == "failed"
    full.unlink()
    assert project.job(session).stage("cubin").status == "ran"
