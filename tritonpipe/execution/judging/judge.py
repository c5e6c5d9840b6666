"""Turns each finished job into its result."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import msgspec

from tritonpipe.backends import backend_of
from tritonpipe.config.pipeline import Pipeline
from tritonpipe.execution.job_run import JobRun
from tritonpipe.execution.judging.budgets import Figures, over_budget, unchecked_budgets
from tritonpipe.execution.judging.comparison import Counterparts, as_past, change_of
from tritonpipe.execution.judging.excuses import Autotuning, excused
from tritonpipe.execution.judging.failures import as_reported, failures, with_explanations_as_notes
from tritonpipe.execution.judging.generated import in_terms_of_model
from tritonpipe.execution.judging.recompilation import recompilations
from tritonpipe.execution.judging.refusals import refused_launches
from tritonpipe.execution.judging.rule_filter import RuleFilter
from tritonpipe.model.figure import Figure
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.kernel import Job
from tritonpipe.model.launch import largest
from tritonpipe.model.result import NO_TTIR, JobResult, StageResult
from tritonpipe.model.rules import NOT_CHECKED


class Judge:
    """Applies a pipeline's rules and budgets. No key covers them: editing them is free."""

    def __init__(self, pipeline: Pipeline, jobs: Sequence[Job]) -> None:
        self.counterparts = Counterparts(jobs, pipeline.against)
        self._recompilations = recompilations(jobs)
        self._rules = pipeline.rules
        self._budgets = pipeline.budgets
        self._filter = RuleFilter(pipeline)

    def results(self, runs: Iterable[JobRun]) -> Iterator[tuple[int, JobResult]]:
        """Each with its position in the plan. The configs that an autotuner skips come last."""
        for position, result, other in self.counterparts.ordered(self._excused(runs)):
            before = as_past(other) if other else self.counterparts.in_report.get(position)
            if before:
                change = change_of(result, before, self._filter.wants_rule)
                result = msgspec.structs.replace(result, change=change)
            yield position, result

    def notes(self, notes: Iterable[Finding], results: Sequence[JobResult]) -> tuple[Finding, ...]:
        own = (*self.counterparts.notes(), *unchecked_budgets(self._budgets, results))
        return self._filter.reported([*notes, *own])

    def _excused(self, runs: Iterable[JobRun]) -> Iterator[tuple[int, JobResult]]:
        autotuning = Autotuning()
        for position, run, other in self.counterparts.ordered((run.position, run) for run in runs):
            past = self.counterparts.in_report.get(position)
            before = _gathered(other).metrics if other else past.metrics if past else {}
            result = self._result(run, before)
            rules = (found.rule for record in run.records.values() for found in record.findings)
            if autotuning.holds(position, result, rules):
                continue
            if result.job.kernel.is_refusal_expected:
                yield position, excused(result, "the tests that met this error did not fail")
            else:
                yield position, result
        yield from autotuning.released()

    def _result(self, run: JobRun, before: Figures) -> JobResult:
        job = run.planned.job
        stages = tuple(map(run.results.__getitem__, run.planned.route.names))
        if failed := [stage for stage in stages if stage.failure]:
            stages = tuple(as_reported(stage, job) for stage in stages)
            failed = [stage for stage in stages if stage.failure]
        unchecked = any(stage.outcome == "not-checked" for stage in failed)
        measured, limited_by, found = _gathered(run)
        findings = [
            *(_placed(finding, job) for finding in found),
            *failures(failed, run),
            *refused_launches(run.planned, measured),
            *over_budget(self._budgets, job, measured, before),
            *_unused_override(job),
            *(self._rules_without_ttir(stages, job) if job.kernel.is_gluon else ()),
            *filter(None, [self._recompilations.get(run.position)]),
        ]
        if unchecked:
            findings = list(with_explanations_as_notes(findings, run))
        if job.kernel.launches_run:
            # The emulator has judged these on the real data.
            findings = [finding for finding in findings if not finding.data.get("needs_data")]
        findings = [_respelled(_with_launch(finding, job), job) for finding in findings]
        if job.kernel.generated_from is not None:
            findings = list(in_terms_of_model(findings, job, self._filter.silencer))
        return JobResult(
            job=job,
            stages=stages,
            findings=self._filter.reported(findings),
            metrics=measured,
            limited_by=limited_by,
            device=run.planned.device.name if run.planned.device else "",
            excuse="these compilers cannot check it" if unchecked else "",
        )

    def _rules_without_ttir(self, stages: Sequence[StageResult], job: Job) -> Iterator[Finding]:
        rules = self._rules
        skipped = [stage.name for stage in stages if stage.reason == NO_TTIR and not stage.kind]
        wanted = [name for name in skipped if name in (rules.select or skipped)]
        wanted = [name for name in wanted if name not in rules.ignore]
        if wanted and not any(stage.failure for stage in stages):
            yield Finding(
                rule=NOT_CHECKED,
                severity="note",
                location=job.kernel.location,
                message=f"{NO_TTIR}, so these rules did not run: {', '.join(sorted(wanted))}",
                data={"skipped_rules": wanted},
            )


class _Gathered(NamedTuple):
    metrics: dict[str, float]
    limited_by: dict[str, str]
    findings: list[Finding]


def _gathered(run: JobRun) -> _Gathered:
    """From all of a job's stages, in the route's order."""
    kernel = run.planned.job.kernel
    metrics: dict[str, float] = {}
    figures: dict[str, Figure] = {}
    findings = list(kernel.notes)
    for record in map(run.records.get, run.planned.route.names):
        if record and (record.metrics or record.figures or record.findings):
            metrics |= record.metrics
            figures |= record.figures
            findings += record.findings
    if kernel.launches_run is not None:
        metrics["launches_run"] = kernel.launches_run
    metrics |= {name: figure.value for name, figure in figures.items()}
    limited_by = {name: figure.limited_by for name, figure in figures.items() if figure.limited_by}
    return _Gathered(metrics, limited_by, findings)


def _placed(finding: Finding, job: Job) -> Finding:
    return finding if finding.file else replace(finding, location=job.kernel.location)


def _respelled(finding: Finding, job: Job) -> Finding:
    """`fix` writes what `replacement` holds."""
    respelled = partial(backend_of(job.target).respelled, file=finding.file)
    data = finding.data
    if isinstance(data.get("replacement"), str):
        data = data | {"replacement": respelled(data["replacement"])}
    message, help = respelled(finding.message), respelled(finding.help)
    if (message, help, data) == (finding.message, finding.help, finding.data):
        return finding
    return replace(finding, message=message, help=help, data=data)


def _with_launch(finding: Finding, job: Job) -> Finding:
    """A finding about the whole kernel, or about an argument, is mended where it is launched.

    It is added here so that the passes need not have the launches in their keys.
    """
    site = job.kernel.recorded and largest(job.launches).site
    concerns_launch = finding.location == job.kernel.location or finding.data.get("arguments")
    if not site or not concerns_launch or not site.file.endswith(".py"):
        return finding
    sites = {launch.site for launch in job.launches}
    if any(related.location in sites for related in finding.related):
        return finding
    return replace(finding, related=(*finding.related, Related(site, "launched here")))


def _unused_override(job: Job) -> Iterator[Finding]:
    """No stage reads this option: only `triton.compile` itself does."""
    if file := job.options.get("ir_override"):
        yield Finding(
            rule=NOT_CHECKED,
            severity="warning",
            location=job.kernel.location,
            message=f"the kernel's source was compiled, and not its ir_override, {file}",
            help="check that file itself, or give it to the kernel with `--ir STAGE=FILE`",
        )
