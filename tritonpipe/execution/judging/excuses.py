"""Refusals that do not fail a run, because the program that meets them goes on."""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import replace

import msgspec

from tritonpipe.backends import backend_of
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job
from tritonpipe.model.result import JobResult, StageResult
from tritonpipe.model.rules import MISSPELT_KEYWORD, REFUSED_LAUNCH, REMAPPED_LIBDEVICE

_SKIPPED = "the autotuner skips this config"
# Only one in the kernel's own body. The frontend wraps a callee's in a CompilationError.
STATIC_ASSERT = "CompileTimeAssertionFailure"
# These raise before the compiler can refuse the config, and no autotuner catches them.
_RAISED_FIRST = (MISSPELT_KEYWORD, REFUSED_LAUNCH, REMAPPED_LIBDEVICE)


def excused(result: JobResult, excuse: str, but_for: Iterable[str] = ()) -> JobResult:
    """The job with its findings as notes that give the excuse, but for those of some rules."""

    def as_note(finding: Finding) -> Finding:
        if finding.rule in but_for or finding.severity == "note":
            return finding
        return replace(finding, severity="note", details=(*finding.details, excuse))

    findings = tuple(map(as_note, result.findings))
    return msgspec.structs.replace(result, findings=findings, excuse=excuse)


class Autotuning:
    """Holds back the configs that an autotuner would skip, until it knows whether one is left."""

    def __init__(self) -> None:
        self._held: dict[int, JobResult] = {}
        self._groups_that_work: set[Hashable] = set()

    def holds(self, position: int, result: JobResult, rules: Iterable[str]) -> bool:
        """`rules` are all that fired, whether or not the user wants to see them."""
        if not result.job.kernel.autotune_groups:
            return False
        if _is_skipped(result, set(rules)):
            self._held[position] = result
        elif result.status == "ok":
            self._groups_that_work.update(_groups(result.job))
        return position in self._held

    def released(self) -> Iterator[tuple[int, JobResult]]:
        for position, result in self._held.items():
            has_rival = self._groups_that_work.issuperset(_groups(result.job))
            yield position, excused(result, _SKIPPED, _RAISED_FIRST) if has_rival else result


def _groups(job: Job) -> list[Hashable]:
    cell = [job.cell.get(name) for name in job.kernel.matrix]
    # Each config of one of Inductor's templates is a function of its own, with the same name.
    kernel = job.kernel.location if job.kernel.generated_from is None else job.name
    scope = (kernel, job.target, job.toolchain, repr(cell))
    return [(name, *scope) for name in job.kernel.autotune_groups]


def _is_skipped(result: JobResult, rules: set[str]) -> bool:
    backend = backend_of(result.target)

    def is_caught(stage: StageResult) -> bool:
        if stage.failure and stage.failure.exception == STATIC_ASSERT:
            return True
        # These tell of this machine, and nothing of the config.
        gave_up = stage.outcome in ("killed", "timed-out", "out-of-memory")
        return stage.kind in backend.autotuner_skips_kinds and not gave_up

    if result.failed_stages:
        return all(map(is_caught, result.failed_stages))
    return not rules.isdisjoint(backend.autotuner_skips_rules)
