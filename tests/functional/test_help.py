"""Following a finding's help removes the finding, and leaves the kernel's results as they were."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import CASES, pinned

import tritonpipe
from tritonpipe.config.catalogue import builtin_passes

HELP = CASES / "help"
TARGETS = {
    "ascend_limits.py": "Ascend910B3",
    "ascend_masks.py": "Ascend910B3",
    "ascend_speed.py": "Ascend910B3",
    "gpu.py": "cuda:100",
    "launches.py": "cuda:90",
    "gpu_loops.py": "cuda:90",
}
# These measure or rewrite, and advise no change to a kernel.
WITHOUT_HELP = {"estimate", "occupancy", "remove-cast-chains", "work-counts"}


def interpreted(path):
    """For each kernel: its rule, the words of the help, and whether both forms computed alike."""
    packages = str(Path(pinned("triton").folder).parent)
    env = os.environ | {"TRITON_INTERPRET": "1", "PYTHONPATH": packages}
    done = subprocess.run([sys.executable, "-B", path], env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


@pytest.mark.parametrize(("name", "target"), TARGETS.items())
def test_following_the_help(name, target, session):
    report = session.run(tritonpipe.pipeline([HELP / name], target))
    assert report.notes == ()
    faults = {}
    for kernel, (rule, words, same) in interpreted(HELP / name).items():
        before, after = (
            [
                finding
                for job in report.jobs
                if job.name == kernel and job.config["AFTER"] == followed
                for finding in job.findings
            ]
            for followed in (False, True)
        )
        if not any(found.rule == rule and words in found.help for found in before):
            faults[kernel] = ["before", *((found.rule, found.help) for found in before)]
        elif left := [found for found in after if found.rule == rule or found.reaches("error")]:
            faults[kernel] = ["after", *((found.rule, found.message) for found in left)]
        elif not same:
            faults[kernel] = "the results differ"
    assert not faults, json.dumps(faults, indent=1)


def test_every_rule_has_a_pair():
    text = "".join((HELP / name).read_text() for name in TARGETS)
    rules = {name for name, _ in builtin_passes()} - WITHOUT_HELP
    assert {rule for rule in rules if f'"{rule}"' not in text} == set()
