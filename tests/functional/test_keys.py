"""What a result depends on outside the pipeline: a pass's imports, and a toolchain's files."""

import shutil
import sys
from pathlib import Path

import pytest
from support import found, pinned, ran, write

from tritonpipe.backends import distributions
from tritonpipe.toolchains.find import Choice

HOUSE = """
    from tritonpipe.analysis import Pass

    class Loads(Pass):
        name, reads, op = "no-loads", "ttir", "tt.load"

        def run(self, unit):
            return (self.finding(op, "here") for op in unit.module.walk(self.op))

    class Stores(Loads):
        name, severity, op = "no-stores", "error", "tt.store"
"""
SAYS = """
    import importlib, json, os, pathlib
    from tritonpipe.analysis import Pass
    {at_load}

    class Says(Pass):
        name, reads = "says", "ttir"

        def run(self, unit):
            yield self.finding(unit.definition, {word})
"""


@pytest.fixture
def site(tmp_path, monkeypatch):
    """As a folder on PYTHONPATH. Its name must not pass for `site-packages`."""
    (folder := tmp_path / "my-packages").mkdir()
    monkeypatch.syspath_prepend(folder)
    return folder


def test_two_passes_of_one_package_each_have_their_own_result(project, site, session):
    write(site / "house.py", HOUSE)
    write(site / "house-1.dist-info/METADATA", "Name: house\nVersion: 1")
    entry_points = "[tritonpipe.passes]\nno-loads = house:Loads\nno-stores = house:Stores"
    write(site / "house-1.dist-info/entry_points.txt", entry_points)
    project.stages |= {name: {"uses": name, "needs": "ttir"} for name in ("no-loads", "no-stores")}
    report = project.run(session)
    assert {("no-loads", 9), ("no-stores", 9)} <= found(report.jobs[0])
    assert not report.passes()


@pytest.mark.parametrize(
    ("at_load", "word", "file"),
    [
        ("import words", "words.WORD", "words.py"),
        ("from house.words import WORD", "WORD", "house/words.py"),
        ("", "importlib.import_module('wor' + 'ds').WORD", "words.py"),
        ("", "pathlib.Path(SITE, 'words.txt').read_text()[8:-1]", "words.txt"),
    ],
    ids=["imported", "in a package", "imported as it runs", "read as data"],
)
def test_a_pass_reruns_when_a_file_that_it_uses_changes(
    project, site, session, at_load, word, file
):
    project.write("says.py", SAYS.format(at_load=f"SITE = {str(site)!r}; {at_load}", word=word))
    # The second is not the first in its worker to import the module.
    project.write("too.py", (project.folder / "says.py").read_text().replace("says", "too"))
    project.stages |= {name: {"uses": f"./{name}.py", "needs": "ttir"} for name in ("says", "too")}
    for version in ("one", "two"):
        write(site / file, f"WORD = '{version}'")
        job = project.job(session)
        assert [one.message for one in job.findings if one.rule in ("says", "too")] == [version] * 2
    assert ran(job).keys() == {"says", "too"}
    assert ran(project.job(session)) == {}


def test_a_pass_reruns_when_its_import_finds_another_module(project, site, session, monkeypatch):
    project.write("says.py", SAYS.format(at_load="", word="__import__('words').WORD"))
    project.stages["says"] = {"uses": "./says.py", "needs": "ttir"}

    def said():
        return next(one.message for one in project.job(session).findings if one.rule == "says")

    write(site / "words.py", "WORD = 'first'")
    assert said() == "first"
    monkeypatch.setattr(sys, "path", [str(site.with_name("earlier")), *sys.path])
    site.with_name("earlier").mkdir()
    assert said() == "first"
    write(site.with_name("earlier") / "words.py", "WORD = 'earlier'")
    assert said() == "earlier"


@pytest.mark.parametrize(
    "patched",
    ["backends/nvidia/bin/ptxas", "backends/nvidia/lib/libdevice.10.bc", "runtime/jit.py"],
)
def test_a_toolchain_that_is_patched_in_place_is_another(tmp_path, patched):
    original = pinned("triton")
    site = Path(original.folder).parent
    shutil.copytree(site / "triton", tmp_path / "triton", copy_function=link_or_copy(patched))
    python = write(
        tmp_path / "python", f'#!/bin/sh\nPYTHONPATH={tmp_path} exec {original.python} "$@"'
    )
    python.chmod(0o755)

    def fingerprint():
        choice = Choice(str(python), distributions())
        return choice.toolchain(choice.distributions[0]).fingerprint

    assert fingerprint() == original.fingerprint
    with (tmp_path / "triton" / patched).open("ab") as file:
        file.write(b"\n")
    assert fingerprint() != original.fingerprint


def link_or_copy(patched):
    return lambda source, copy: (
        shutil.copy(source, copy) if source.endswith(patched) else Path(copy).symlink_to(source)
    )


def test_each_file_in_a_list_of_paths_counts_by_its_content(project, session):
    """Triton reads `TRITON_PLUGIN_PATHS` so, but would refuse these files as plugins."""
    paths = [write(project.folder / name, "one") for name in ("a.so", "b.so")]
    project.pipeline["env"] = {"TRITON_EXTRA_PATHS": ":".join(map(str, paths))}
    project.job(session, until=("frontend",))
    write(paths[1], "two")
    assert ran(project.job(session, until=("frontend",))) == {
        "frontend": "TRITON_EXTRA_PATHS changed"
    }


@pytest.mark.parametrize("where", ["pipeline", "shell", "PATH"])
def test_a_ptxas_named_by_a_relative_path_is_the_one_that_runs(
    project, session, monkeypatch, where
):
    real = Path(pinned("triton").folder, "backends/nvidia/bin/ptxas")
    script = f'#!/bin/sh\n[ "$1" = --version ] && exec {real} --version\nexit 3'
    ptxas = write(project.folder / "tools" / "own-ptxas", script)
    ptxas.chmod(0o755)
    project.pipeline["targets"] = ["cuda:80"]
    if where == "pipeline":
        project.pipeline["env"] = {"TRITON_PTXAS_PATH": "tools/own-ptxas"}
    elif where == "shell":
        monkeypatch.chdir(ptxas.parent)
        monkeypatch.setenv("TRITON_PTXAS_PATH", "./own-ptxas")
    else:
        monkeypatch.setenv("PATH", str(ptxas.parent), prepend=":")
        monkeypatch.setenv("TRITON_PTXAS_PATH", "own-ptxas")
    assert "error code 3" in project.job(session).stage("cubin").failure.message
    write(ptxas, script.replace("exit 3", "exit 4"))
    assert "error code 4" in project.job(session).stage("cubin").failure.message


def test_a_file_that_an_option_names_counts_by_its_content(project, session):
    flags = write(project.folder / "flags.txt", "-O1")
    project.kernel["options"] = {"ptx_options": f"--options-file={flags}"}
    assert project.job(session).status == "ok"
    write(flags, "--no-such-flag")
    cubin = project.job(session).stage("cubin")
    assert (cubin.status, cubin.reason) == ("failed", "ptx_options changed")


def test_a_linked_library_counts_by_its_content(project, session):
    stock = Path(pinned("triton").folder, "backends/nvidia/lib/libdevice.10.bc")
    library = Path(shutil.copyfile(stock, project.folder / "libdevice.bc"))
    project.kernel["options"] = {"extern_libs": {"libdevice": str(library)}}
    project.replace("helpers.py", "values * FACTOR", "libdevice.erf(values)")
    project.replace(
        "helpers.py", "constants import FACTOR", "triton.language.extra import libdevice"
    )
    assert project.job(session, until=("llir",)).stage("llir").status == "ran"
    library.write_text("no bitcode")
    assert project.job(session, until=("llir",)).stage("llir").status == "failed"


def test_an_ir_override_is_not_passed_over_in_silence(project, session):
    def rules():
        return [finding.rule for finding in project.job(session, until=("ttir",)).findings]

    assert "not-checked" not in rules()
    project.kernel["options"] = {"ir_override": "tuned.ttgir"}
    assert "not-checked" in rules()
