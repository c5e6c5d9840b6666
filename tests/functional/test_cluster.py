"""A real Dask scheduler and two workers, on loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import distributed
import pytest
from support import write
from support.project import Project

import tritonpipe

DASK = [sys.executable, "-m", "dask"]


@pytest.fixture
def cluster(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    contact = ["--scheduler-file", str(folder / "scheduler.json")]
    quiet = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]

    def start(name, *arguments):
        home = folder / name
        home.mkdir()
        env = os.environ | {"TMPDIR": str(home), "TRITONPIPE_CACHE_DIR": str(home / "unused")}
        command = [*DASK, *arguments, *contact, *quiet]
        return subprocess.Popen(command, cwd=home, env=env, stderr=subprocess.DEVNULL)

    processes = [start("scheduler", "scheduler", "--port", "0")]
    processes += [start(name, "worker", "--nthreads", "1", "--no-nanny") for name in "ab"]
    try:
        with distributed.Client(scheduler_file=contact[1], timeout=120) as client:
            client.wait_for_workers(2, timeout=120)
        yield json.loads(Path(contact[1]).read_text())["address"], processes
    finally:
        for process in processes:
            process.kill()
            process.wait()


def test_results_are_the_same_with_no_shared_folder_and_a_worker_killed(cluster, tmp_path, session):
    address, (_, *workers) = cluster
    project = Project(tmp_path / "project")
    del project.stages["loads"]
    project.pipeline["targets"] = ["hip:gfx942", "Ascend910B3"]
    project.kernel["matrix"] = {"BLOCK": [64, 128, 256, 512]}
    local = project.run(session)

    with tritonpipe.Session(tmp_path / "cache", scheduler=address) as remote:
        plan = remote.plan(tritonpipe.load(project.save()))
        shutil.rmtree(project.folder)
        report = remote.run(plan, on_job=lambda _: workers[0].kill())

    assert workers[0].wait() == -9
    assert [job.status for job in report.jobs] == ["ok"] * 8
    for ours, theirs in zip(local.jobs, report.jobs, strict=True):
        last = "hivm" if ours.target.backend == "ascend" else "amdgcn"
        assert theirs.stage(last).status == "ran"
        assert (theirs.ir(last), theirs.findings) == (ours.ir(last), ours.findings)


def test_a_bad_address_is_bad_input(tmp_path, cli):
    result = cli("run", Project(tmp_path).save(), "--scheduler", "nonsense://127.0.0.1:1")
    assert result.status == 2
    assert "cannot reach a Dask scheduler" in result.stderr


@pytest.mark.parametrize(
    ("victims", "stop", "message"),
    [
        (slice(1, 3), signal.SIGKILL, "has no workers"),
        (slice(0, 1), signal.SIGKILL, "lost the Dask scheduler"),
        (slice(0, 1), signal.SIGSTOP, "lost the Dask scheduler"),
    ],
)
def test_a_cluster_that_dies_ends_the_run(victims, stop, message, cluster, tmp_path):
    address, processes = cluster
    project = Project(tmp_path)
    # So many that the cluster cannot have compiled them all when the first job ends.
    blocks = [2**power for power in range(12)]
    project.kernel["matrix"] = {"BLOCK": blocks, "num_warps": [1, 2, 4, 8]}
    code = f"""
        import os, tritonpipe, tritonpipe.execution.cluster as cluster
        cluster._SECONDS_OF_PATIENCE = 4
        with tritonpipe.Session("cache", scheduler={address!r}) as session:
            try:
                for _ in session.stream(tritonpipe.load({str(project.save())!r})):
                    for victim in {[process.pid for process in processes[victims]]}:
                        os.kill(victim, {int(stop)})
            except tritonpipe.TritonpipeError as error:
                print(error.message)
    """
    command = [sys.executable, write(tmp_path / "main.py", code)]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert message in done.stdout
    assert not done.stderr
