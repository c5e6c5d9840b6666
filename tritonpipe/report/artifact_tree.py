"""Copies a report's artifacts into a tree that people can browse, for `--out`."""

import dataclasses
import os
import re
import stat
from collections.abc import Callable
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.model.digest import digest, digest_bytes
from tritonpipe.model.errors import InputError, TritonpipeError
from tritonpipe.model.files import mapped, write_atomically
from tritonpipe.model.finding import Finding
from tritonpipe.model.json_values import finite
from tritonpipe.model.location import Location
from tritonpipe.model.result import JobResult, Report, StageResult
from tritonpipe.model.rules import DIVERTED_WRITES
from tritonpipe.report import metadata
from tritonpipe.report.formats import json
from tritonpipe.report.labels import Label, format_config, label_jobs
from tritonpipe.store.memo import names_in

MANIFEST = ".tritonpipe-out.json"
_LONGEST_NAME = 100


class Manifest(Struct):
    """What earlier exports wrote. A file whose digest has changed since is the user's."""

    version: int = 1
    digests: dict[str, str] = {}
    ctimes: dict[str, int] = {}
    """When each had that digest, so that it need not be read again. No edit keeps a ctime."""


class Exported(NamedTuple):
    report: Report
    """It points at the copies."""
    json: str
    displaced: list[str]
    """The user's files that were in the way, beside which the new ones were written."""


def export(report: Report, folder: Path) -> Exported:
    """Writes each job's IR and `report.json`."""
    try:
        with _Tree(folder) as tree:
            jobs = map(tree.copy_job, report.jobs, label_jobs(report.jobs))
            report = replace(
                report, jobs=tuple(jobs), notes=tuple(map(tree.copy_writes, report.notes))
            )
            document = json.render(report)
            tree.write("report.json", document.encode())
    except OSError as error:
        place = Location(error.filename or str(folder))
        raise InputError(f"cannot write the output folder: {error.strerror}", place) from None
    return Exported(report, document, tree.displaced)


class _Tree:
    def __init__(self, folder: Path) -> None:
        self._root = os.path.abspath(folder)
        self.displaced: list[str] = []
        self._earlier: dict[str, str] = {}
        self._ctimes: dict[str, int] = {}
        self._written: dict[str, str] = {}
        self._claimed: set[str] = set()
        self._copies: dict[str, int] = {}
        # Many jobs of a sweep share their artifacts.
        self._digest_of = cache(lambda stored: digest_bytes(_from_cache(stored)))

    def __enter__(self) -> "_Tree":
        os.makedirs(self._root, exist_ok=True)
        with suppress(FileNotFoundError, msgspec.DecodeError):
            stored = Path(self._root, MANIFEST).read_bytes()
            manifest = msgspec.json.decode(stored, type=Manifest)
            self._earlier, self._ctimes = manifest.digests, manifest.ctimes
        return self

    def __exit__(self, *_: object) -> None:
        manifest = Manifest(digests=self._earlier | self._written, ctimes=self._ctimes)
        write_atomically(Path(self._root, MANIFEST), msgspec.json.encode(manifest))

    def copy_job(self, job: JobResult, label: Label) -> JobResult:
        parts = (label.kernel, label.target, label.toolchain, format_config(label.varying, ","))
        folder = self._claim("/".join(map(_file_name, filter(None, parts))))
        stages = tuple(
            self._copy_stage(stage, folder, label.kernel) if stage.files else stage
            for stage in job.stages
        )
        if (binary := metadata.binary_of(job)) and (written := metadata.written_for(job, binary)):
            about = {"target": job.target.triton, "signature": job.job.kernel.signature}
            text = json.indented(about | finite(job.job.options) | written)
            self.write(f"{folder}/{_file_name(label.kernel)}.json", text.encode())
        self._remove_leftovers(folder)
        return replace(job, stages=stages)

    def copy_writes(self, note: Finding) -> Finding:
        """Keeps what a script wrote, under its path from the working folder or else from `/`."""
        if note.rule != DIVERTED_WRITES:
            return note
        files = [dict(file) for file in note.data["files"]]
        for file in (file for file in files if file["copy"]):
            path = Path(os.path.abspath(file["path"]))
            start = Path.cwd() if path.is_relative_to(Path.cwd()) else Path("/")
            kept = f"diverted/{path.relative_to(start)}"
            file["copy"] = self.write(kept, _from_cache(file["copy"]))
        return dataclasses.replace(note, data={"files": files})

    def write(self, path: str, content: bytes | memoryview) -> str:
        """Writes to `path`, or beside it if a file that is not ours is there."""
        return self._write(path, digest_bytes(content), lambda: content)

    def _write(self, path: str, its_digest: str, content: Callable[[], bytes | memoryview]) -> str:
        chosen, number = path, 1
        while chosen in self._written or (there := self._digest_if_ours(chosen)) is None:
            number += 1
            chosen = f"-{number}".join(os.path.splitext(path))
        if chosen != path and path not in self._written:
            self.displaced.append(f"{self._root}/{path}")
        target = f"{self._root}/{chosen}"
        if there != its_digest:
            os.makedirs(os.path.dirname(target), exist_ok=True)
            write_atomically(target, content())
            self._ctimes[chosen] = os.lstat(target).st_ctime_ns
        self._written[chosen] = its_digest
        return target

    def _copy_stage(self, stage: StageResult, folder: str, kernel: str) -> StageResult:
        files = {}
        for role, stored in stage.files.items():
            # If there is a readable form, do not copy the generic form. Metadata is merged.
            if role == metadata.ROLE or (role == "ir" and "text" in stage.files):
                files[role] = stored
                continue
            extra = "" if role in ("ir", "text") else f".{role}{Path(stored).suffix}"
            path = f"{folder}/{_file_name(kernel)}.{_file_name(stage.name + extra)}"
            files[role] = self._write(path, self._digest_of(stored), partial(_from_cache, stored))
        return replace(stage, files=files)

    def _claim(self, folder: str) -> str:
        """A folder of the job's own, even on a file system that ignores case."""
        chosen = folder
        while chosen.casefold() in self._claimed:
            self._copies[folder] = self._copies.get(folder, 1) + 1
            chosen = f"{folder}-{self._copies[folder]}"
        self._claimed.add(chosen.casefold())
        return chosen

    def _remove_leftovers(self, folder: str) -> None:
        """Removes an earlier export's files, such as the PTX of a job that now fails sooner."""
        for name in names_in(f"{self._root}/{folder}"):
            path = f"{folder}/{name}"
            if path not in self._written and self._digest_if_ours(path):
                os.unlink(f"{self._root}/{path}")
                del self._earlier[path], self._ctimes[path]

    def _digest_if_ours(self, path: str) -> str | None:
        """Of a file as an export left it. Empty if nothing is there, and otherwise None."""
        file = f"{self._root}/{path}"
        try:
            status = os.lstat(file)
        except FileNotFoundError:
            return ""
        if not (earlier := self._earlier.get(path)) or not stat.S_ISREG(status.st_mode):
            return None
        if status.st_ctime_ns != self._ctimes.get(path) and digest_bytes(mapped(file)) != earlier:
            return None
        self._ctimes[path] = status.st_ctime_ns
        return earlier


def _from_cache(path: str) -> memoryview:
    try:
        return mapped(path)
    except OSError as error:
        message = f"cannot read {path} in the cache: {error.strerror}"
        raise TritonpipeError(message, hint="run again, and it will be made anew") from None


@cache
def _file_name(text: str) -> str:
    """One component of a path, which is not hidden, not a flag, and needs no quotes in a shell."""
    name = re.sub(r"[^\w.,=+-]+", "-", text).strip(".-") or "unnamed"
    if len(name.encode()) <= _LONGEST_NAME:
        return name
    return f"{name.encode()[: _LONGEST_NAME - 9].decode(errors='ignore')}-{digest(text)[:8]}"
