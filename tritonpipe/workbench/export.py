"""Writes jobs as the entries of Triton's own cache."""

import json
from pathlib import Path

from tritonpipe.model.errors import InputError
from tritonpipe.model.files import mapped, write_atomically
from tritonpipe.model.location import Location
from tritonpipe.report import metadata
from tritonpipe.workbench.subjects import Subject
from tritonpipe.worker.compile.messages import CacheEntry, DescribeEntry


class NotExported(InputError):
    """One job has no entry. The others go on."""


def export_job(subject: Subject, folder: Path, deployed: Path) -> CacheEntry:
    """`deployed` is where the JIT will find `folder`, since an entry holds its files' paths."""
    result, job = subject.result, subject.result.job
    binary, bundle = metadata.binary_of(result), job.kernel.bundle
    if bundle is None or job.kernel.ir:
        raise NotExported(
            f"{subject.label}: it starts from IR, and the JIT knows kernels by their source"
        )
    if job.kernel.generated_from is not None:
        raise NotExported(f"{subject.label}: Inductor compiles this kernel, and not Triton's JIT")
    if binary is None:
        raise NotExported(f"{subject.label}: no stage of its pipeline makes a binary")
    request = DescribeEntry(
        job.target,
        bundle,
        job.kernel.signature,
        job.constexprs,
        tuple(subject.planned.env),
        metadata.written_for(result, binary),
    )
    # The options are the launch's, even where a stage has others of its own.
    answer = subject.ask(request, subject.action(binary.name), (), subject.planned.options.given)
    if answer.failure:
        message = f"{subject.label}: {answer.failure.message}"
        raise NotExported(message, job.kernel.location, answer.failure.help)
    entry = answer.reply
    assert entry is not None

    paths = [stage.artifact for stage in metadata.lineage(result, binary) if stage.artifact]
    files: dict[str, bytes | memoryview]
    files = {entry.stem + Path(path).suffix: mapped(path) for path in paths}
    files[f"{entry.stem}.json"] = entry.metadata.encode()
    group = {"child_paths": {name: str(deployed / entry.folder / name) for name in files}}
    # The JIT reads the group first, so it comes last: an entry is then whole or absent.
    files[f"__grp__{entry.stem}.json"] = json.dumps(group).encode()
    try:
        (folder / entry.folder).mkdir(parents=True, exist_ok=True)
        for name, content in files.items():
            write_atomically(folder / entry.folder / name, content)
    except OSError as error:
        place = Location(error.filename or str(folder))
        raise InputError(f"cannot write the output folder: {error.strerror}", place) from None
    return entry
