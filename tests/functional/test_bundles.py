"""Bundles and recorded signatures, against the real JIT of each toolchain."""

from pathlib import Path

import pytest
from msgspec import to_builtins
from msgspec.structs import replace

from tritonpipe.model.target import Target
from tritonpipe.model.task import Task
from tritonpipe.toolchains.find import KINDS_FOR, Choice, find
from tritonpipe.toolchains.process import Worker

TESTS = Path(__file__).parents[1]
EVERYWHERE = [
    "aliases_and_constants",
    "namesakes_in_two_modules",
    "nested_early_return",
    "unliftable_in_dead_branch",
    "under_wrappers",
    "indented",
]
NEW = ["new_closure", "new_constexpr_functions", "new_aggregate"]


def ask_oracle(handler, target, requirement=None, **arguments):
    target = Target.parse(target)
    (toolchain,) = find(KINDS_FOR[target.backend][0], [Choice(requirement)] if requirement else [])
    interpreter = toolchain.interpreter({})
    path = (*interpreter.import_path, str(TESTS), str(TESTS / "cases/lifting"))
    arguments["target"] = to_builtins(target)
    with Worker(replace(interpreter, import_path=path)) as worker:
        answer = worker.run(Task(handler=f"oracles.jit:{handler}", arguments=arguments))
    assert answer.failure is None, answer.failure.log
    return answer.value


@pytest.mark.parametrize(
    ("target", "requirement", "names"),
    [
        ("cuda:90", None, EVERYWHERE + NEW),
        ("cuda:90", "triton==3.6.0", EVERYWHERE + NEW),
        ("Ascend910B3", None, EVERYWHERE),
    ],
)
def test_a_restored_kernel_gives_the_ir_of_the_original(target, requirement, names):
    pairs = ask_oracle("both_frontends", target, requirement, names=names)
    for name in names:
        original, restored = pairs[name]
        assert "references.py" in original
        assert restored == original


@pytest.mark.parametrize("target", ["cuda:90", "hip:gfx942", "Ascend910B3"])
def test_arguments_are_specialized_as_the_jit_does(target):
    pairs = ask_oracle("both_specializations", target)
    assert len(pairs) > 80
    assert [pair for pair in pairs if pair[1] != pair[2]] == []
