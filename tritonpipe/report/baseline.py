"""A file of accepted findings, so that a project fails only on new ones."""

import os
import re
from collections import defaultdict
from pathlib import Path
from typing import Literal

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.model.errors import InputError
from tritonpipe.model.files import read_text, write_atomically
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report
from tritonpipe.model.rules import BUDGET_EXCEEDED, REMAPPED_LIBDEVICE
from tritonpipe.model.testing import failed_test
from tritonpipe.report.labels import format_config
from tritonpipe.report.problems import failures, occurrences, wording
from tritonpipe.report.spans import Sources


class Entry(Struct, frozen=True, order=True, omit_defaults=True, forbid_unknown_fields=True):
    """A finding without its line number and figures. It is listed once for each line it is on."""

    file: str
    """Relative to the baseline, or for an installed library to `site-packages`."""
    rule: str
    code: str
    kernel: str = ""
    target: str = ""
    config: str = ""
    """Set only for an error, which must be reported again when it spreads to another config."""
    wording: str = ""


class Baseline(Struct, forbid_unknown_fields=True):
    version: Literal[1]
    findings: list[Entry]


def save(report: Report, path: Path) -> None:
    """Accepts the report's findings. Entries for kernels that it did not compile are kept."""
    maker = _EntryMaker(path)
    # A note has neither kernel nor target, and every run makes its notes anew.
    compiled = {("", ""), *((job.name, str(job.target)) for job in report.jobs)}
    earlier = _load(path) if path.is_file() and path.stat().st_size else []
    entries = [
        entry
        for entry in earlier
        if (entry.kernel, entry.target) not in compiled and (path.parent / entry.file).exists()
    ]
    entries += (entry for entry, lines in maker.lines(report).items() for _ in lines)
    content = msgspec.json.format(msgspec.json.encode(Baseline(1, sorted(entries)))) + b"\n"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically(path, content)
    except OSError as error:
        message = f"cannot write the baseline: {error.strerror}"
        raise InputError(message, Location(str(path))) from None


def without_known(report: Report, path: Path) -> Report:
    """The report without accepted findings. Equal ones are accepted in order of their lines."""
    if not path.exists():
        hint = "create it with --update-baseline"
        raise InputError("the baseline does not exist", Location(str(path)), hint)
    maker = _EntryMaker(path)
    unclaimed = maker.lines(report)
    known = {(entry, unclaimed[entry].pop(0)) for entry in _load(path) if unclaimed.get(entry)}

    def is_new(finding: Finding, job: JobResult | None) -> bool:
        return (maker.entry(finding, job), finding.line) not in known

    jobs = tuple(
        replace(
            job,
            findings=tuple(finding for finding in job.findings if is_new(finding, job)),
            change=job.change
            and replace(job.change, new=tuple(one for one in job.change.new if is_new(one, job))),
            known_failure=job.status == "failed"
            and not any(is_new(finding, job) for finding, _ in failures(job)),
        )
        for job in report.jobs
    )
    notes = tuple(note for note in report.notes if is_new(note, None))
    return replace(report, jobs=jobs, notes=notes, known=len(known))


def _load(path: Path) -> list[Entry]:
    try:
        return msgspec.json.decode(read_text(path), type=Baseline).findings
    except msgspec.DecodeError as error:
        raise InputError(
            f"this is not a baseline of version 1: {error}",
            Location(str(path)),
            "name another file, or delete this one and run with --update-baseline",
        ) from None


class _EntryMaker:
    """Turns findings into the entries of one baseline."""

    def __init__(self, baseline: Path) -> None:
        self._folder = baseline.absolute().parent.resolve()
        self._sources = Sources()
        self._paths: dict[str, str] = {"": ""}

    def lines(self, report: Report) -> dict[Entry, list[int]]:
        """The lines on which each entry occurs, in order."""
        lines = defaultdict(set)
        for occurrence in occurrences(report):
            job = None if occurrence.job is None else report.jobs[occurrence.job]
            lines[self.entry(occurrence.finding, job)].add(occurrence.finding.line)
        return {entry: sorted(numbers) for entry, numbers in lines.items()}

    def entry(self, finding: Finding, job: JobResult | None) -> Entry:
        # A remapped call fails in every config, and older baselines hold it as a warning.
        is_error = finding.severity == "error" and finding.rule != REMAPPED_LIBDEVICE
        return Entry(
            file=self._portable(finding.file),
            rule=finding.rule,
            code=self._sources.file(finding.file).code(finding.line),
            kernel=job.name if job else "",
            target=str(job.target) if job else "",
            config=format_config(dict(sorted(job.config.items()))) if job and is_error else "",
            # A figure that is over its budget must not be free to grow.
            wording=failed_test(finding)
            or (finding.message if finding.rule == BUDGET_EXCEEDED else wording(finding)),
        )

    def _portable(self, file: str) -> str:
        if file not in self._paths:
            installed = re.search(r"/(?:site|dist)-packages/(.*)", file)
            relative = os.path.relpath(os.path.realpath(file), self._folder)
            self._paths[file] = installed[1] if installed else relative
        return self._paths[file]
