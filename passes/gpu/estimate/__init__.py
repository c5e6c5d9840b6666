from collections.abc import Iterator
from dataclasses import dataclass, replace

from tritonpipe.analysis import Finding, Location, Pass, Unit
from tritonpipe.ir import Operation, UnknownTripsError
from tritonpipe.ir.gpu import programs_per_core

from .counting import count_work
from .timing import Costs, estimate


@dataclass(frozen=True)
class Estimate(Pass):
    """Not a problem: with `--device`, it estimates how long a launch takes.

    ## What it finds

    `estimated_us` in the job's `metrics`, for the launch that takes longest, and in `limited_by`
    what bounds it. Nothing runs: the work is counted in the ttgir, for the launch's grid and
    arguments. A job with no grid, or with a loop whose length depends on data, gets a
    `not-checked` note instead.

    ## Why it matters

    It ranks the configs of a sweep, so that only the best few need timing on a GPU.
    `docs/ranking.md` has the model, and how often its choice is right.

    ## Example

    ```sh
    tritonpipe check matmul.py --device H100
    ```

    ## Fix

    `tritonpipe fix --device H100 --unsafe` cuts an autotuner's list to the best five.
    """

    name = "estimate"
    reads = ("ttgir", "llir", "cubin")

    def run(self, unit: Unit) -> Iterator[Finding]:
        metrics = {**unit.inputs[1].metrics, **unit.inputs[2].metrics}
        if not (device := unit.device) or not (resident := programs_per_core(unit.target, metrics)):
            return
        launches = [launch for launch in unit.launches if launch.programs]
        if not launches:
            if unit.grid is None:
                help = "check a script that launches it, or give the kernel a `grid` and `args`"
                yield self._declined(unit.definition, "the job has no grid", help)
            return
        if (unit.option("num_ctas") or 1) > 1:
            yield self._declined(unit.definition, "the model does not know clusters (num_ctas)")
            return
        try:
            works = [count_work(unit.module, launch) for launch in launches]
        except UnknownTripsError as unknown:
            yield self._declined(unknown.loop, *_why(unknown))
            return
        spilled = metrics.get("spill_bytes", 0)
        time, bound = max(estimate(work, resident, spilled, device, Costs()) for work in works)
        unit.measure("estimated_us", round(time, 2), bound)

    def _declined(self, at: Operation | Location, why: str, help: str = "") -> Finding:
        finding = self.finding(at, f"no time was estimated: {why}", help=help)
        return replace(finding, rule="not-checked", severity="note")


def _why(unknown: UnknownTripsError) -> tuple[str, str]:
    if unknown.cause is None:
        return "the length of a `while` loop is not known", "write it as a `for` loop, if it is one"
    why = f"this loop's length depends on {unknown.cause.description}"
    return why, "give its value under `args`" if unknown.cause.is_argument else ""
