import hypothesis
import pytest
from support import run_cli

from tritonpipe.execution.session import Session

hypothesis.settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=[hypothesis.HealthCheck.too_slow],
)
hypothesis.settings.load_profile("seeded")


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
def cli(tmp_path, cache_dir):
    """`cli("run", "p.yaml", env=..., input=...)` runs the command in `tmp_path`."""

    def run(*arguments, cwd=tmp_path, cache=cache_dir, env=None, input=None):
        return run_cli(*arguments, cwd=cwd, cache=cache, env=env, input=input)

    return run
