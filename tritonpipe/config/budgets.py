"""The limits under `budgets`: a figure such as `128`, or growth such as `+10%`."""

import re
from collections.abc import Sequence

from tritonpipe.backends import budgeted_metrics, metrics
from tritonpipe.config.pipeline import Budget
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.location import Location

_LIMIT = r"([0-9]{1,18}(?:\.[0-9]+)?)|\+([0-9]{1,9}(?:\.[0-9]+)?)%"


def budget_from(metric: str, limits: Sequence[float | str], place: Location | None) -> Budget:
    if metric not in metrics():
        raise unknown("key", metric, budgeted_metrics(), place)
    if metric not in budgeted_metrics():
        hint = "a budget is an upper limit: set one on what lowers it, such as registers"
        raise InputError(f"{metric} cannot have a budget, since more is better", place, hint)
    figures: list[float] = []
    percents: list[float] = []
    for limit in limits:
        if (found := re.fullmatch(_LIMIT, str(limit))) is None:
            hint = "write a number such as 128, or the growth that it allows, such as +10%"
            raise InputError(f"'{limit}' is not a budget for {metric}", place, hint)
        if found[1]:
            figures.append(float(found[1]) if "." in found[1] else int(found[1]))
        else:
            percents.append(float(found[2]))
    return Budget(min(figures, default=None), min(percents, default=None))
