"""Helpers that most tests share. Those for one area are in the modules beside this."""

import json
import os
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from tritonpipe.backends import distributions
from tritonpipe.toolchains.find import Choice, find

ROOT = Path(__file__).parents[2]
CASES = ROOT / "tests/cases"
TRITONPIPE = [sys.executable, "-m", "tritonpipe"]


@dataclass
class Finished:
    """A run of the command."""

    status: int
    stdout: str
    stderr: str

    @property
    def report(self):
        assert self.stdout, self.stderr
        return json.loads(self.stdout)

    @property
    def jobs(self):
        return self.report["jobs"]


def run_cli(*arguments, cwd, cache, env=None, input=None):
    """Runs the real command. No input may end in a traceback of ours."""
    done = subprocess.run(
        [*TRITONPIPE, *map(str, arguments)],
        cwd=cwd,
        env={**os.environ, "TRITONPIPE_CACHE_DIR": str(cache), **(env or {})},
        input=input or "",
        capture_output=True,
        encoding="utf-8",
    )
    assert "tritonpipe/cli/__init__.py" not in done.stderr, done.stderr
    return Finished(done.returncode, done.stdout, done.stderr)


def pinned(requirement):
    """The toolchain for `triton==3.6.0`, or the default one for a bare name."""
    choice = Choice(requirement, distributions())
    (toolchain,) = find(choice.distributions[0], [choice] if "=" in requirement else [])
    return toolchain


def write(path, *parts):
    """Writes the parts, each dedented, less any leading newline. Returns the path."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(map(textwrap.dedent, parts)).lstrip("\n"), "utf-8")
    return path


def found(job):
    """A JobResult's findings as (rule, line) pairs."""
    return {(finding.rule, finding.line) for finding in job.findings}


def ran(job):
    """The stages of a JobResult that ran, each with its reason."""
    return {stage.name: stage.reason for stage in job.stages if stage.status == "ran"}
