"""Checks each file of another project's tests as it is, and counts those that give launches.

    python benchmarks/survey/suite.py RESULTS.jsonl FILE...

Each test runs until a set of its parameters launches. The first launch of each kernel goes through
the built-in pipeline. A file that RESULTS.jsonl already has is not checked again, so a run resumes.
"""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import click
from msgspec.structs import replace
from run import first_launches, print_table

import tritonpipe
from tritonpipe.config.load import build_pipeline
from tritonpipe.config.pipeline import Entry
from tritonpipe.sources.scripts import is_test_file

Result = dict[str, Any]
COLUMNS = ("files", "with launches", "kernels", "compiled", "not checked", "refused")
LEFT_OUT = ("not-checked", "script-stopped", "no-launches")
CHANGES_THE_PROCESS = re.compile(rb"environ|triton\.backends|multiprocessing|set_default|mindspore")


def check(
    session: tritonpipe.Session, paths: list[Path], target: str, seconds: float
) -> Iterator[tuple[Path, Result]]:
    """Of several files, those that launch nothing or stop are checked again, alone."""
    first, *others = paths
    os.chdir(first.parent)
    argv = ("--continue-on-collection-errors", *map(str, others)) if others else ()
    pipeline = build_pipeline([target], [Entry(source=str(first), argv=argv)])
    pipeline = replace(pipeline, limits=replace(pipeline.limits, seconds=seconds))
    (loaded,) = session.load(pipeline).values()
    has_error = any(note.severity == "error" for note in loaded.notes)
    for path in paths:
        kernels = [one for one in loaded.kernels if not others or is_launched_by(one, path)]
        notes = [note for note in loaded.notes if not others or note.file == str(path)]
        chosen = replace(pipeline, kernels=with_rivals(kernels))
        jobs = session.run(chosen).jobs if kernels else ()
        findings = [
            f"{finding.severity}[{finding.rule}] {finding.location}: {finding.message}"
            for finding in (*notes, *(finding for job in jobs for finding in job.findings))
            if finding.severity == "error"
            or (finding.rule in LEFT_OUT and finding.reaches("warning"))
        ]
        if others and (has_error or not jobs or any(map(is_stop, notes))):
            yield from check(session, [path], target, seconds)
        else:
            yield path, {"kernels": outcomes(jobs), "findings": findings}


def with_rivals(kernels: list[tritonpipe.Kernel]) -> tuple[tritonpipe.Kernel, ...]:
    """Each kernel's first launch, and the configs that an autotuner would compare it with."""
    firsts = {kernel.location: kernel for kernel in first_launches(tuple(kernels))}
    return tuple(
        kernel
        for kernel in kernels
        if kernel is (first := firsts[kernel.location])
        or set(kernel.autotune_groups) & set(first.autotune_groups[:1])
    )


def is_stop(note: tritonpipe.Finding) -> bool:
    return note.rule == "script-stopped"


def is_launched_by(kernel: tritonpipe.Kernel, path: Path) -> bool:
    return any(launch.site and launch.site.file == str(path) for launch in kernel.launches)


def batches(paths: list[Path], size: int) -> Iterator[list[Path]]:
    """Importing torch takes longer than most files do, so plain neighbours share a process."""
    plain: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        if is_test_file(path) and not CHANGES_THE_PROCESS.search(path.read_bytes()):
            plain[path.parent].append(path)
        else:
            yield [path]
    for group in plain.values():
        yield from (group[start : start + size] for start in range(0, len(group), size))


def outcomes(jobs: Iterable[tritonpipe.JobResult]) -> list[str]:
    """For each kernel, that of its best config."""
    by_kernel = defaultdict(list)
    for job in jobs:
        by_kernel[job.job.kernel.location].append(outcome(job))
    return [min(found, key=COLUMNS.index) for found in by_kernel.values()]


def outcome(job: tritonpipe.JobResult) -> str:
    if any(stage.outcome == "not-checked" for stage in job.stages):
        return "not checked"
    return "compiled" if job.status == "ok" else "refused"


def print_counts(results: dict[Path, Result]) -> None:
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for path, result in results.items():
        kernels = result["kernels"]
        counts[path.parent.name].update(kernels, files=1, kernels=len(kernels))
        counts[path.parent.name]["with launches"] += bool(kernels)
    rows = [[folder, *(counted[name] for name in COLUMNS)] for folder, counted in counts.items()]
    print_table(["folder", *COLUMNS], rows)


@click.command(help=__doc__)
@click.argument("journal", type=click.Path(dir_okay=False, resolve_path=True, path_type=Path))
@click.argument("files", nargs=-1, type=click.Path(exists=True, resolve_path=True, path_type=Path))
@click.option("--again", is_flag=True, help="Check these files even if they have a result.")
@click.option("--jobs", type=int)
@click.option("--target", default="Ascend910B3")
@click.option("--timeout", default=120.0, help="Seconds for one file, and for one stage.")
@click.option("--together", default=1, help="How many files may share one run of pytest.")
def main(
    journal: Path,
    files: tuple[Path, ...],
    again: bool,
    jobs: int | None,
    target: str,
    timeout: float,
    together: int,
) -> None:
    os.environ["PYTEST_PLUGINS"] = "first_case"
    journal.touch()
    saved = map(json.loads, journal.read_text("utf-8").splitlines())
    results = {Path(result["file"]): result for result in saved}
    with tritonpipe.Session(jobs=jobs) as session, journal.open("a", 1, "utf-8") as lines:
        for batch in batches([path for path in files if again or path not in results], together):
            for path, result in check(session, batch, target, timeout):
                results[path] = result
                print(json.dumps({"file": str(path)} | result), file=lines)
                heading = f"{path.parent.name}/{path.name}: {len(result['kernels'])} kernels"
                click.echo("\n    ".join([heading, *result["findings"]]), err=True)
    print_counts(results)


if __name__ == "__main__":
    main()
