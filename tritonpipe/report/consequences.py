"""What a finding means for its kernel. Reports are in this order."""

import math
from enum import IntEnum
from functools import cached_property

from tritonpipe.backends import metrics
from tritonpipe.model.finding import Finding
from tritonpipe.model.result import JobResult


class Consequence(IntEnum):
    """The worst comes first."""

    DOES_NOT_BUILD = 1
    DOES_NOT_LAUNCH = 2
    WRONG_RESULTS = 3
    NOT_CHECKED = 4
    SLOW = 5
    OTHER = 6

    @cached_property
    def words(self) -> str:
        return self.name.lower().replace("_", " ")


_RULES = {
    Consequence.DOES_NOT_BUILD: """compile-error gpu-assembly l0c-overflow l1-overflow
        remapped-libdevice ub-overflow unsupported""",
    Consequence.DOES_NOT_LAUNCH: """grid-limit misspelt-keyword refused-launch
        shared-memory-overflow tensor-memory-overflow thread-limit""",
    Consequence.WRONG_RESULTS: """autotune-side-effect dropped-combiner ignored-strides
        inexact-division miscompiled offset-overflow out-of-bounds test-failed
        unlocked-masked-store unmasked-load unwritten-output write-race wrong-result""",
    Consequence.NOT_CHECKED: "no-launches not-checked not-emulated script-stopped",
    Consequence.SLOW: """cast-chain compiler-warning cube-alignment discrete-access grid-occupancy
        locked-atomic multi-buffer-disabled no-tensor-cores not-pipelined not-warp-specialized
        recompilation register-spill repeated-load scalarized-loop unaligned-access unintended-fp64
        wide-index-division""",
    Consequence.OTHER: "assumed-config budget-exceeded diverted-writes stood-in",
}
OF_RULE = {rule: consequence for consequence, rules in _RULES.items() for rule in rules.split()}

_USUAL_WORK = 2**16
"""The element operations of a program whose work was not counted."""
_SHARE_WITHOUT_COST = 0.25
"""A slow finding with no cost is about a whole loop or kernel, so it is not ranked last."""


def consequence_of(finding: Finding, explains_failure: bool = False) -> Consequence:
    """A user's own rule is slow if it gives a cost."""
    if explains_failure and finding.rule not in OF_RULE:
        return Consequence.DOES_NOT_BUILD
    return OF_RULE.get(finding.rule, Consequence.SLOW if finding.cost else Consequence.OTHER)


def share_of_work(finding: Finding, job: JobResult) -> float:
    """Roughly how much of a program's work a slow finding wastes. It only orders findings."""
    if not finding.cost:
        return _SHARE_WITHOUT_COST
    wasted = sum(other.cost for other in job.findings if consequence_of(other) is Consequence.SLOW)
    return finding.cost / max(_work_of_a_program(job), wasted)


def _work_of_a_program(job: JobResult) -> float:
    work = sum(metric.operations * job.metrics.get(name, 0) for name, metric in metrics().items())
    return work / math.prod(job.job.grid) if work and job.job.grid else _USUAL_WORK
