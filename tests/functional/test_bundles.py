"""Bundles and recorded signatures, against the real JIT of each toolchain."""

import json
import os
import pickle
import subprocess

import pytest
from support import CASES, ROOT, pinned

from tritonpipe.backends import backend_of, parse_target

EVERYWHERE = [
    "aliases_and_constants",
    "namesakes_in_two_modules",
    "nested_early_return",
    "unliftable_in_dead_branch",
    "under_wrappers",
    "indented",
]
NEW = ["new_closure", "new_constexpr_functions", "new_aggregate"]


def ask_oracle(question, target, argument, requirement=None):
    target = parse_target(target)
    toolchain = pinned(requirement or backend_of(target).distributions[0].name)
    env = {"PYTHONPATH": f"{ROOT}:{CASES / 'lifting'}", "TRITON_DISABLE_LINE_INFO": "0"}
    command = [toolchain.python, ROOT / "tests/oracles/jit.py", question]
    sent = pickle.dumps((target.triton, argument))
    return json.loads(subprocess.check_output(command, input=sent, env=os.environ | env))


@pytest.mark.parametrize(
    ("target", "requirement", "names"),
    [
        ("cuda:90", None, EVERYWHERE + NEW),
        ("cuda:90", "triton==3.6.0", EVERYWHERE + NEW),
        ("Ascend910B3", None, EVERYWHERE),
    ],
)
def test_a_restored_kernel_gives_the_ir_of_the_original(target, requirement, names):
    pairs = ask_oracle("both_frontends", target, names, requirement)
    for name in names:
        original, restored = pairs[name]
        assert "references.py" in original
        assert restored == original


@pytest.mark.parametrize("target", ["cuda:90", "hip:gfx942", "Ascend910B3"])
def test_arguments_are_specialized_as_the_jit_does(target):
    pairs = ask_oracle("both_specializations", target, backend_of(parse_target(target)).runtime)
    assert len(pairs) > 80
    assert [pair for pair in pairs if pair[1] != pair[2]] == []
