"""No command changes the user's files, and the report says what a script would have written."""

import json
import os
import subprocess
from functools import partial
from pathlib import Path

import pytest
from support import TRITONPIPE, guarding, write
from support.loading import FILL, load_source

import tritonpipe
from tritonpipe.toolchains.environment import toolchain_folder

SAVES = """
    import os, pathlib, subprocess
    unclosed = open("log.txt", "a")
    unclosed.write(" and more")
    pathlib.Path("~/runs").expanduser().mkdir()
    pathlib.Path("~/runs/best").expanduser().write_text("zeros")
    os.replace(os.path.expanduser("~/.old"), "moved")
    fill[(1,)](pointer, 8, 16 * len(os.listdir(os.path.expanduser("~"))))
"""
CHANGES = {
    ("../home/.old", "removed"),
    ("../home/runs", "created"),
    ("../home/runs/best", "created"),
    ("log.txt", "changed"),
    ("moved", "created"),
}
CHECK = ("check", "s.py", "-t", "cuda:90", "--until", "frontend")


@pytest.fixture
def user(tmp_path, monkeypatch):
    """A project and a home."""
    write(tmp_path / "user/project/s.py", FILL, SAVES)
    write(tmp_path / "user/project/log.txt", "real")
    write(tmp_path / "user/home/.old", "old")
    monkeypatch.setenv("TRITONPIPE_TOOLCHAIN_DIR", str(toolchain_folder()))
    monkeypatch.setenv("HOME", str(tmp_path / "user/home"))
    monkeypatch.chdir(tmp_path / "user/project")
    return tmp_path / "user"


def diverted(report):
    (note,) = (note for note in report["notes"] if note["rule"] == "diverted-writes")
    return {os.path.relpath(file["path"]): file for file in note["data"]["files"]}


def test_writes_are_listed_and_kept_on_a_cached_run_too(user, tmp_path, cli):
    before = guarding.snapshot(user)
    run = partial(cli, cwd=user / "project", cache=tmp_path / "cache")
    first = run(*CHECK, "-t", "hip:gfx942", "--format", "json")
    assert {(path, file["change"]) for path, file in diverted(first.report).items()} == CHANGES
    assert (first.status, first.jobs[0]["config"]["B"]) == (0, 16)

    second = run(*CHECK, "--out", tmp_path / "out")
    assert "would have changed log.txt" in second.stdout
    kept = diverted(json.loads((tmp_path / "out/report.json").read_text()))
    assert kept["log.txt"]["copy"] == str(tmp_path / "out/diverted/log.txt")
    assert Path(kept["log.txt"]["copy"]).read_text() == "real and more"

    run("cache", "prune", "--max-age", "1d")
    run(*CHECK, "--out", tmp_path / "again")
    assert [path.read_text() for path in (tmp_path / "again").rglob("runs/best")] == ["zeros"]
    assert guarding.snapshot(user) == before


def test_no_command_writes(user, tmp_path, cli):
    kernel = {"source": "s.py", "function": "fill", "constexprs": {"B": 8}}
    kernel["signature"] = {"out": "*fp32", "n": "i32"}
    write(user / "project/p.yaml", json.dumps({"targets": "cuda:90", "kernels": [kernel]}))
    before = guarding.snapshot(user)
    for command in (
        (*CHECK, "--dry-run"),
        ("fix", "s.py", "-t", "cuda:90"),
        ("capture", "s.py", "-t", "cuda:90", "-o", tmp_path / "captured"),
        ("run", "p.yaml", "--until", "frontend"),
    ):
        done = cli(*command, cwd=user / "project")
        assert done.status == 0
        assert "would have changed log.txt" in done.stdout + done.stderr
    assert guarding.snapshot(user) == before


def test_allowed_writes_happen_every_time(user, cli, session):
    write(user / "project/s.py", FILL, 'open("log.txt", "a").write("!")\nfill[(1,)](pointer, 8, 8)')
    assert (
        cli(*CHECK, "--allow-writes", "--format", "json", cwd=user / "project").report["notes"]
        == []
    )
    session.plan(tritonpipe.pipeline(["s.py"], "cuda:90", allow_writes=True))
    assert (user / "project/log.txt").read_text() == "real!!"


def test_torch_saves_and_loads_its_own_checkpoint(user):
    saves = """
        import torch
        torch.save(torch.zeros(32, device="cuda"), "log.txt")
        fill[(1,)](pointer, 8, len(torch.load("log.txt")))
    """
    loaded = load_source(write(user / "project/s.py", FILL, saves))
    assert loaded.kernels[0].constexprs == {"B": 32}
    assert loaded.notes[0].details == ("would have changed log.txt",)
    assert (user / "project/log.txt").read_text() == "real"


@pytest.mark.parametrize(
    ("refused", "status", "words"),
    [
        (("unshare", "mount", "landlock"), 0, "would have changed log.txt"),
        (("ptrace",), 1, "writes were refused, since the process cannot be traced"),
        (("ptrace", "landlock"), 2, "your Python was not run"),
    ],
)
def test_machines_that_allow_less(refused, status, words, user, tmp_path):
    before = guarding.snapshot(user)
    done = subprocess.run(
        [*TRITONPIPE, *CHECK, "--cache-dir", tmp_path / "cache"],
        capture_output=True,
        text=True,
        preexec_fn=lambda: guarding.refuse(*refused),
    )
    assert guarding.snapshot(user) == before
    if status == 1 and "Landlock:" in done.stderr:
        status, words = 2, "your Python was not run"  # This kernel has none.
    assert (done.returncode, words in done.stdout + done.stderr) == (status, True)


@pytest.mark.parametrize("ending", ["", "os.kill(os.getpid(), 9)"])
def test_a_program_that_is_left_running_ends_with_the_script(ending, user):
    code = f"""
        import os, subprocess
        fill[(1,)](pointer, 8, 8)
        os.remove("log.txt")
        loop = "while :; do mkdir -p a/b; echo > a/b/c; rm -r a; done"
        subprocess.Popen(["sh", "-c", loop], start_new_session=True)
        {ending}
    """
    loaded = load_source(write(user / "project/s.py", FILL, code))
    assert "would have removed log.txt" in loaded.notes[-1].details
    assert sorted(os.listdir()) in (["log.txt", "s.py"], [".cache", "log.txt", "s.py"])
