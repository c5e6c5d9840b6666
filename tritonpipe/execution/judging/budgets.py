"""Holds a job's figures to the pipeline's budgets."""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from typing import Any

from tritonpipe.config.pipeline import Budget
from tritonpipe.model.figure import ESTIMATE
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Job
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult
from tritonpipe.model.rules import BUDGET_EXCEEDED, NOT_CHECKED

Figures = Mapping[str, float]


def over_budget(
    budgets: Mapping[str, Budget], job: Job, figures: Figures, before: Figures
) -> Iterator[Finding]:
    over: dict[str, dict[str, Any]] = {}
    clauses = []
    for name, budget in budgets.items():
        if (used := figures.get(name)) is None:
            continue
        if budget.most is not None and used > budget.most:
            over[name] = {"used": used, "budget": budget.most}
            clauses.append(f"{name} is {used}, over its budget of {budget.most}")
        elif budget.percent is not None and name in before:
            # In floats, 100 plus 15% is less than 115.
            allowed = Decimal(str(before[name])) * (1 + Decimal(str(budget.percent)) / 100)
            if Decimal(str(used)) > allowed:
                over[name] = {"used": used, "budget": float(allowed), "before": before[name]}
                clauses.append(
                    f"{name} went from {before[name]} to {used}, "
                    f"over its budget of +{budget.percent:g}%"
                )
    if over:
        yield Finding(
            rule=BUDGET_EXCEEDED,
            severity="error",
            location=job.kernel.location,
            message="; ".join(clauses),
            help="undo what raised it, or raise its budget",
            data=over,
        )


def unchecked_budgets(
    budgets: Mapping[str, Budget], results: Sequence[JobResult]
) -> Iterator[Finding]:
    """A budget that nothing was held to must not look like one that was met."""
    if ESTIMATE in budgets and not any(job.device for job in results):
        message = f"the budget for {ESTIMATE} was not checked: no time was estimated"
        yield _unchecked(message, "name a device with `--device`")
    unchecked = [
        name
        for name, budget in budgets.items()
        if budget.percent is not None
        and (having := [job for job in results if name in job.metrics])
        and not any(job.change and name in job.change.before.metrics for job in having)
    ]
    if unchecked:
        yield _unchecked(
            f"the growth of {', '.join(unchecked)} was not checked: there is no earlier figure",
            "give `--against` a report of these jobs that has it, or name two toolchains",
        )


def _unchecked(message: str, help: str) -> Finding:
    return Finding(
        rule=NOT_CHECKED, severity="note", location=Location(""), message=message, help=help
    )
