"""The project works when it is installed, away from its checkout."""

import json
import shutil
import subprocess
import sys
import sysconfig
from importlib.metadata import requires

import pytest
from support import ROOT
from uv import find_uv_bin

PROJECT_FILES = ("README.md", "pyproject.toml", "passes", "pipelines", "tritonpipe")
GIT = ["git", "-c", "user.name=test", "-c", "user.email=test@example.com"]


def copy_of_project(folder):
    folder.mkdir()
    for name in PROJECT_FILES:
        if (ROOT / name).is_dir():
            shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__py*"))
        else:
            shutil.copy(ROOT / name, folder)
    return folder


def as_wheel(project):
    subprocess.run([find_uv_bin(), "build", "--quiet", "--wheel"], cwd=project, check=True)
    return next(project.glob("dist/*.whl"))


def as_git_url(project):
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-qm", "Start"]):
        subprocess.run([*GIT, *arguments], cwd=project, check=True)
    return f"git+{project.as_uri()}"


def files_in(folder):
    return {
        path.relative_to(folder) for path in folder.rglob("*.*") if "__pycache__" not in path.parts
    }


@pytest.mark.parametrize("packed", [as_wheel, as_git_url])
def test_an_installed_copy_is_whole_and_runs_the_tour(packed, tmp_path, cache_dir):
    project = copy_of_project(tmp_path / "project")
    site = tmp_path / "site"
    install = [find_uv_bin(), "pip", "install", "-q", "--no-deps", "--python", sys.executable]
    subprocess.run([*install, "--target", site, packed(project)], check=True)
    package = site / "tritonpipe"
    assert files_in(project / "tritonpipe") <= files_in(package)
    for name in ("passes", "pipelines"):
        assert files_in(project / name) == files_in(package / name)

    # With -S, the dependencies are found but the editable install of the checkout is not.
    path = f"{site}:{sysconfig.get_path('purelib')}"
    tour = package / "pipelines/examples/tour.yaml"
    run = [sys.executable, "-S", "-m", "tritonpipe", "run", tour, "--cache-dir", cache_dir]
    command = ["env", f"PYTHONPATH={path}", *run, "--format", "json", "--target", "Ascend910B3"]
    jobs = json.loads(subprocess.check_output(command, cwd=tmp_path))["jobs"]

    rules = {finding["rule"] for job in jobs for finding in job["findings"]}
    assert rules == {"discrete-access", "scalarized-loop", "unaligned-access"}


def test_python_started_in_a_checkout_finds_its_passes():
    path = f"PYTHONPATH={sysconfig.get_path('purelib')}"
    command = ["env", path, sys.executable, "-S", "-m", "tritonpipe", "explain"]
    assert b"ub-overflow" in subprocess.check_output(command, cwd=ROOT)


def test_installing_never_replaces_a_users_triton():
    required = [
        requirement for requirement in requires("tritonpipe") if "extra ==" not in requirement
    ]
    assert required
    assert not [
        requirement for requirement in required if requirement.startswith(("triton", "torch"))
    ]
