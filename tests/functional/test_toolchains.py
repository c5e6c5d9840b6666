"""Finding and installing the compilers."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import TRITONPIPE, pinned
from support.project import Project

import tritonpipe
from tritonpipe.backends import distributions
from tritonpipe.toolchains.find import Choice


@pytest.fixture(scope="module")
def older():
    return pinned("triton==3.6.0")


def test_two_runs_install_one_toolchain_at_once(tmp_path):
    script = """
import os
from tritonpipe.toolchains.find import Choice
from tritonpipe.backends.ascend import ASCENDNPU_IR
found = Choice("ascendnpu-ir==1.2.0", [ASCENDNPU_IR]).toolchain(ASCENDNPU_IR)
print(found, os.stat(found.folder).st_ctime_ns, *os.listdir(found.folder))
"""
    env = os.environ | {"TRITONPIPE_TOOLCHAIN_DIR": str(tmp_path)}
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    runs = [subprocess.Popen([sys.executable, "-c", script], env=env, **pipes) for _ in range(2)]
    (first, said), (second, also_said) = (run.communicate() for run in runs)
    assert first == second
    assert "bishengir-compile" in first
    assert "Installing ascendnpu-ir==1.2.0" in said + also_said


def test_offline_the_error_says_what_to_install(tmp_path, cli):
    offline = {"UV_OFFLINE": "1", "UV_NO_CACHE": "1", "TRITONPIPE_TOOLCHAIN_DIR": str(tmp_path)}
    result = cli("run", Project(tmp_path / "project", "Ascend910B3").save(), env=offline)
    assert (result.status, result.stdout) == (2, "")
    assert "pip install triton-ascend==3.2.0 setuptools pybind11" in result.stderr
    assert "is installed on first use" in cli("doctor", env=offline).stdout


def test_pips_mirror_is_used(tmp_path, cli):
    (tmp_path / "mirror").mkdir()
    (tmp_path / "pip.conf").write_text(f"[global]\nindex-url = {tmp_path.as_uri()}/mirror\n")
    env = {"PIP_CONFIG_FILE": "pip.conf", "TRITONPIPE_TOOLCHAIN_DIR": str(tmp_path)}
    result = cli("doctor", "--toolchain", "triton==3.6.0", env=env)
    assert result.status == 2
    assert "triton was not found" in result.stderr


def test_an_interpreter_can_be_named(older, tmp_path, session):
    project = Project(tmp_path)
    project.pipeline["toolchains"] = older.python
    job = project.job(session, until=("ttir",))
    assert (job.status, job.job.toolchain) == ("ok", "triton 3.6.0")


def test_this_interpreters_triton_serves_gpus_and_is_left_alone_for_ascend(older, tmp_path, cli):
    project = Project(tmp_path)
    project.pipeline["targets"].append("Ascend910B3")
    with_triton = {"PYTHONPATH": str(Path(older.folder).parent), "TRITONPIPE_PINNED": ""}
    result = cli("run", project.save(), "--until", "ttir", "--format", "json", env=with_triton)
    assert [(job["status"], job["toolchain"].split(",")[0]) for job in result.jobs] == [
        ("ok", "triton 3.6.0"),
        ("ok", "triton-ascend 3.2.0"),
    ]
    assert "triton 3.6.0 (this interpreter)" in cli("doctor", env=with_triton).stdout
    assert "3.6.0" not in cli("doctor", env=with_triton | {"TRITONPIPE_PINNED": "1"}).stdout


@pytest.mark.parametrize(
    ("spec", "cause"), [("/no/such/python", "no toolchain at"), ("/bin/true", "has none of triton")]
)
def test_a_path_that_holds_no_toolchain(spec, cause):
    with pytest.raises(tritonpipe.TritonpipeError, match=cause):
        Choice(spec, distributions())


def test_doctor_installs_and_starts_every_toolchain(cache_dir):
    command = [*TRITONPIPE, "doctor", "--install", "--cache-dir", cache_dir]
    output = subprocess.check_output(command, text=True)
    assert all(name in output for name in ("  triton 3.", "triton-ascend 3.", "ascendnpu-ir 1."))
    assert "on first use" not in output
