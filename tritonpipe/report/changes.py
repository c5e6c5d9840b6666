"""The words of a comparison that the terminal and the page share."""

from collections import Counter
from collections.abc import Iterable

from tritonpipe.model.changes import PastJob
from tritonpipe.model.result import JobResult, Report
from tritonpipe.report.humanize import one_line
from tritonpipe.report.labels import format_config


def since(report: Report) -> str:
    """Such as `since main.json` or `from triton 3.6.0`."""
    if report.comparison and report.comparison.against:
        return f"since {one_line(report.comparison.against)}"
    firsts = dict.fromkeys(job.change.before.toolchain for job in report.jobs if job.change)
    return f"from {one_line(' and '.join(firsts)) or 'the first toolchain'}"


def past_names(jobs: Iterable[PastJob]) -> list[str]:
    """Jobs that differ only in their types or grids are named once."""
    names = Counter(
        one_line(", ".join(filter(None, (job.name, job.target, format_config(job.config)))))
        for job in jobs
    )
    return [f"{name} ({number} jobs)" if number > 1 else name for name, number in names.items()]


def other_settings(job: JobResult, before: PastJob) -> dict[str, tuple[str, str]]:
    """What may explain a change: the toolchain, device and config values that differ."""
    settings = {}
    if before.toolchain != job.job.toolchain:
        settings["toolchain"] = one_line(before.toolchain), one_line(job.job.toolchain)
    if before.device and job.device not in ("", before.device):
        settings["device"] = one_line(before.device), one_line(job.device)
    if differing := [
        key
        for key in before.config | job.config
        if format_config({key: before.config.get(key)}) != format_config({key: job.config.get(key)})
    ]:
        old, new = (
            format_config({key: config[key] for key in differing if key in config}) or "default"
            for config in (before.config, job.config)
        )
        settings["config"] = old, new
    return settings
