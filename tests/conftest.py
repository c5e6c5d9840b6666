import compileall
import os
from contextlib import nullcontext

import hypothesis
import pytest
from click.testing import CliRunner
from support import ROOT, Finished, run_cli
from support.project import Project

from tritonpipe.cli import main
from tritonpipe.execution.session import Session

# The tests expect the pinned compilers' output, and torch may have brought another Triton.
os.environ["TRITONPIPE_PINNED"] = "1"
# The tests fill the cores already, and torch's threads spin while they wait.
os.environ["OMP_NUM_THREADS"] = "1"
hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


def pytest_sessionstart(session):
    """Workers write no bytecode, so each would compile the checkout's modules again."""
    if not hasattr(session.config, "workerinput"):
        for folder in ("tritonpipe", "passes"):
            compileall.compile_dir(ROOT / folder, quiet=1)


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait for a process or a time limit."""
    return len(os.sched_getaffinity(0)) + 1


@pytest.fixture(scope="session")
def cache_dir(tmp_path_factory):
    """Shared by the tests that do not care what is already cached."""
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(scope="session")
def session(cache_dir):
    """Warm workers, which make a run far cheaper than the command is."""
    with Session(cache_dir, jobs=1) as shared:
        yield shared


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def cli(tmp_path, cache_dir):
    """`cli("run", "p.yaml", env=..., input=...)` runs the command in `tmp_path`."""

    def run(*arguments, cwd=tmp_path, cache=cache_dir, env=None, input=None):
        return run_cli(*arguments, cwd=cwd, cache=cache, env=env, input=input)

    return run


@pytest.fixture
def warm_cli(session, tmp_path, monkeypatch):
    """As `cli`, but in this process and on `session`, which takes a tenth of the time."""
    monkeypatch.chdir(tmp_path)
    for module in ("opt", "options"):
        monkeypatch.setattr(
            f"tritonpipe.cli.{module}.Session", lambda *_, **__: nullcontext(session)
        )

    def run(*arguments, env=None):
        done = CliRunner().invoke(main, list(map(str, arguments)), env=env, catch_exceptions=False)
        return Finished(done.exit_code, done.stdout, done.stderr)

    return run
