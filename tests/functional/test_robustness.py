"""Whatever happens to a run, it loses no finished work and leaves nothing behind."""

import os
import resource
import signal
import subprocess
import sys
import time
from functools import partial

import psutil
import pytest
from support import TRITONPIPE, ran, write

import tritonpipe


def python_stage(code, **settings):
    return {"run": [sys.executable, "-c", code], "needs": "cubin", **settings}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


@pytest.mark.parametrize(("stop", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -9)])
def test_a_stopped_run_keeps_its_work_and_leaves_no_process(stop, status, project):
    hang = "import pathlib, time; pathlib.Path('started').touch(); time.sleep(600)"
    project.stages["hang"] = python_stage(hang)
    scratch = project.folder / "tmp"
    scratch.mkdir()
    process = subprocess.Popen(
        [*TRITONPIPE, "run", project.save(), "--cache-dir", project.cache],
        env=os.environ | {"TMPDIR": str(scratch)},
        stderr=subprocess.PIPE,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((project.folder / "started").exists)
    family = psutil.Process(process.pid).children(recursive=True)

    process.send_signal(stop)

    assert b"Traceback" not in process.communicate()[1]
    assert process.returncode == status
    wait_until(lambda: all(map(is_gone, family)))
    assert list(scratch.iterdir()) == []
    del project.stages["hang"]
    (job,) = tritonpipe.run(project.save(), cache_dir=project.cache).jobs
    assert job.stage("cubin").status == "cached"


def test_ctrl_c_prints_the_jobs_that_finished(project, cache_dir):
    hang = "import pathlib, time; pathlib.Path('started').touch(); time.sleep(600)"
    tritonpipe.run(project.save(), cache_dir=cache_dir)
    project.pipeline["targets"].append("cuda:80")
    project.stages["hang"] = python_stage(hang, targets="cuda:80")
    process = subprocess.Popen(
        [*TRITONPIPE, "run", project.save(), "--cache-dir", cache_dir],
        stdout=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until((project.folder / "started").exists)

    os.killpg(process.pid, signal.SIGINT)

    shown = process.communicate()[0]
    assert process.returncode == 130
    assert "warning[loads]: here is a load" in shown
    assert "1 job, 1 more not finished, 1 warning." in shown


def test_ctrl_c_during_a_script_says_that_there_is_no_report(tmp_path, cache_dir):
    started = tmp_path / "started"
    script = tmp_path / "slow.py"
    write(script, f"import pathlib, time; pathlib.Path({str(started)!r}).touch(); time.sleep(600)")
    command = ["check", script, "-t", "cuda:90", "--allow-writes", "--format", "json"]
    process = subprocess.Popen(
        [*TRITONPIPE, *command, "--cache-dir", cache_dir],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
        start_new_session=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )
    wait_until(started.exists)

    os.killpg(process.pid, signal.SIGINT)

    shown, said = process.communicate()
    assert (process.returncode, shown) == (130, "")
    assert said.startswith("No job had finished, so there is no report")
    assert "Traceback" not in said


@pytest.mark.parametrize(
    ("code", "limits", "outcome"),
    [
        ("import time; time.sleep(600)", {"timeout": 0.3}, "timed-out"),
        ("import time; x = b'x' * 2**29; time.sleep(600)", {"memory": 300}, "out-of-memory"),
        ("import os; os.kill(os.getppid(), 9)", {}, "killed"),
    ],
)
def test_a_stage_past_its_limits_fails_alone_and_is_not_cached(
    code, limits, outcome, project, session
):
    project.stages["greedy"] = python_stage(code, targets="cuda", **limits)
    project.pipeline["targets"].append("hip:gfx942")
    for _ in range(2):
        failed, fine = project.run(session).jobs
        assert (failed.status, fine.status) == ("failed", "ok")
        assert failed.stage("greedy").outcome == outcome
        assert "cached" not in failed.stage("greedy").reason


def test_damaged_entries_are_made_again(project):
    with tritonpipe.Session(project.cache, jobs=1) as session:
        first = project.job(session)
        expected = first.ir("ptx"), first.findings
        for section in ("blobs", "results", "reads", "history", "memos"):
            for path in project.cache.glob(f"v1/{section}/*/*"):
                path.chmod(0o644)
                path.write_bytes(path.read_bytes()[:-3])
            job = project.job(session)
            assert (job.ir("ptx"), job.findings) == expected
            assert bool(ran(job)) == (section in ("blobs", "results", "reads"))
            assert ran(project.job(session)) == {}


def test_two_runs_share_one_cache(project):
    project.kernel["matrix"] = {"num_warps": [2, 4, 8]}
    command = [*TRITONPIPE, "run", project.save(), "--cache-dir", project.cache, "-j", "1"]
    start = partial(subprocess.Popen, command, cwd=project.folder, stdout=subprocess.DEVNULL)
    runs = [start(), start()]
    assert [run.wait() for run in runs] == [0, 0]
    report = tritonpipe.run(project.save(), cache_dir=project.cache)
    assert [ran(job) for job in report.jobs] == [{}] * 3


@pytest.mark.parametrize("room", [2_000, 7_000])
def test_writes_that_fail_midway_poison_nothing(room, project):
    """A limit on the size of files fails writes as a full disk does."""
    command = [*TRITONPIPE, "run", project.save(), "--cache-dir", project.cache]
    done = subprocess.run(
        command,
        capture_output=True,
        text=True,
        env=os.environ | {"PYTHONDONTWRITEBYTECODE": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (room, room)),
    )
    assert done.returncode in (1, 2)
    assert "File too large" in done.stdout + done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    assert tritonpipe.run(project.save(), cache_dir=project.cache).passes()


def test_a_cache_folder_that_cannot_be_written_is_named(project, cli):
    result = cli("run", project.save(), "--cache-dir", "/proc/cache")
    assert (result.status, result.stdout) == (2, "")
    assert "cannot write to the cache folder /proc/cache" in result.stderr


def test_a_closed_pipe_ends_the_run_quietly(project, cache_dir):
    reader, writer = os.pipe()
    os.close(reader)
    command = [*TRITONPIPE, "run", project.save(), "--until", "ttir", "--cache-dir", cache_dir]
    done = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_prune_and_clear(project, cli):
    def results(*arguments):
        output = cli("cache", *arguments, cache=project.cache).stdout
        return int(output.rpartition(": ")[2].split()[0])

    tritonpipe.run(project.save(), cache_dir=project.cache)
    (project.cache / "mine.txt").write_text("not tritonpipe's")
    everything = results()
    assert results("prune", "--max-age", "1h") == everything > 10
    for path in project.cache.glob("v1/*/*/*"):
        os.utime(path, (1, 1))
    cli("run", "pipeline.yaml", "--until", "ttir", cache=project.cache)
    assert 2 <= results("prune", "--max-age", "30d") < everything
    assert not list(project.cache.rglob("*.cubin"))
    (job,) = tritonpipe.run(project.save(), cache_dir=project.cache).jobs
    assert (job.stage("ttir").status, job.stage("cubin").status) == ("cached", "ran")
    results("prune", "--max-size", "20K")
    assert sum(path.stat().st_size for path in project.cache.glob("v1/*/*/*")) <= 20 * 1024
    assert results("clear") == 0
    assert [path.name for path in project.cache.iterdir()] == ["mine.txt"]


@pytest.mark.parametrize("action", [("prune", "--max-size", "0"), ("clear",)])
def test_a_run_outlives_the_pruning_of_its_cache(action, project, cli):
    cli("run", project.save(), "--until", "ttir", cache=project.cache)
    unused = write(project.cache / "v1/memos/0/unused", "")
    prune = [*TRITONPIPE, "cache", *action, "--cache-dir", str(project.cache)]
    project.stages["prune"] = {"run": prune, "needs": "cubin"}
    done = cli("run", project.save(), "--out", "out", cache=project.cache)
    assert (done.status, done.stderr, unused.exists()) == (0, "", False)
    assert "tt.load" in (project.folder / "out/scale/cuda-90/scale.ttir").read_text()
