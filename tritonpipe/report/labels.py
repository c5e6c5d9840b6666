"""Short names that tell jobs apart."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import TypeAlias

from msgspec import Struct

from tritonpipe.model.bundle import Value
from tritonpipe.model.kernel import Job
from tritonpipe.model.result import JobResult
from tritonpipe.report.humanize import count, first_few, format_value, one_line

ConfigText: TypeAlias = dict[str, str]


class Label(Struct, frozen=True):
    kernel: str
    target: str
    toolchain: str
    """Empty unless the report has several for this target."""
    varying: ConfigText
    """The config values in which the job differs from others of its kernel and target."""

    def __str__(self) -> str:
        parts = (self.kernel, self.target, self.toolchain, format_config(self.varying))
        return ", ".join(filter(None, parts))


def format_config(config: Mapping[str, Value], separator: str = " ") -> str:
    return separator.join(f"{one_line(key)}={format_value(value)}" for key, value in config.items())


def label_jobs(results: Sequence[JobResult]) -> list[Label]:
    """A label for each job, in the same order."""
    return labels_of([result.job for result in results])


def labels_of(jobs: Sequence[Job]) -> list[Label]:
    """As `label_jobs`, for jobs that have not run."""
    toolchains = defaultdict(set)
    families = defaultdict(list)
    for job in jobs:
        toolchains[job.target].add(job.toolchain)
        families[job.name, job.target, job.toolchain].append(job)
    differences = {family: iter(_differences(members)) for family, members in families.items()}
    return [
        Label(
            one_line(job.name),
            str(job.target),
            one_line(_toolchain(job)) if len(toolchains[job.target]) > 1 else "",
            next(differences[job.name, job.target, job.toolchain]),
        )
        for job in jobs
    ]


def also_in(labels: Sequence[Label], first: Label) -> str:
    """Summarises any number of jobs other than `first`, by the values that occur among them."""
    values: dict[str, dict[str, None]] = {}
    for label in labels:
        for key, value in label.varying.items():
            values.setdefault(one_line(key), {})[value] = None
    kernels = list(dict.fromkeys(label.kernel for label in labels))
    targets = list(dict.fromkeys(label.target for label in labels))
    parts = (
        first_few(kernels, 3) if kernels != [first.kernel] else "",
        first_few(targets, 4) if targets != [first.target] else "",
        first_few(list(dict.fromkeys(label.toolchain for label in labels if label.toolchain)), 3),
        first_few([f"{key}={_choices(list(seen))}" for key, seen in values.items()], 6, " "),
    )
    heading = f"also in {count(len(labels), 'other job')}"
    return f"{heading}: {', '.join(filter(None, parts))}" if any(parts) else heading


def _choices(values: list[str]) -> str:
    values.sort(key=lambda value: (len(value), value))
    return "|".join(values if len(values) <= 4 else [*values[:2], "...", values[-1]])


def _differences(jobs: list[Job]) -> list[ConfigText]:
    """Configs tell a sweep's jobs apart. Recorded launches may differ in nothing but arguments."""
    configs = _varying([job.config for job in jobs])
    if len({tuple(config.items()) for config in configs}) == len(jobs):
        return configs
    return _varying([job.config | job.kernel.signature | {"grid": job.grid} for job in jobs])


def _varying(configs: list[dict[str, Value]]) -> list[ConfigText]:
    spelled = [{key: format_value(value) for key, value in config.items()} for config in configs]
    keys = dict.fromkeys(key for config in spelled for key in config)
    varying = [key for key in keys if len({config.get(key) for config in spelled}) > 1]
    return [{key: config[key] for key in varying if key in config} for config in spelled]


def _toolchain(job: Job) -> str:
    return f"{job.toolchain} ({job.release})" if job.release else job.toolchain
