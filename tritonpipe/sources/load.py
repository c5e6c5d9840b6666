"""Turns entries into kernels, by handing each to the source that can read it.

Sources are imported when they are needed, since a rerun is mostly imports.
"""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from msgspec.structs import replace

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.rules import NO_LAUNCHES
from tritonpipe.sources import annotations
from tritonpipe.sources.context import Context, Loaded
from tritonpipe.sources.excerpts import excerpts
from tritonpipe.sources.inductor_file import is_inductors
from tritonpipe.sources.lift import load_kernel_file

# The last is the copy of the model that Inductor leaves beside its output.
_NOT_SOURCES = ("conftest.py", "__init__.py", "setup.py", "fx_graph_runnable.py")
_HAS_KERNELS = re.compile(rb"(triton|gluon)\.jit")


def load(entries: Sequence[Entry], context: Context) -> Loaded:
    """The entries that name functions of one kernel file share one import of it."""
    others: list[Entry] = []
    kernel_files: dict[str, list[Entry]] = defaultdict(list)
    for entry in (annotated for given in entries for annotated in _annotated(given, context)):
        if _declares_kernel(entry):
            kernel_files[digest(entry.source, entry.env)].append(entry)
        else:
            others.append(entry)
    parts = _load_each(others, context)
    declared = [
        load_kernel_file(group, _with_env(context, group[0])) for group in kernel_files.values()
    ]
    loaded = _joined([*declared, *parts])
    return replace(
        loaded, notes=tuple(note for note in loaded.notes if not _is_answered(note, loaded))
    )


def _load_each(entries: list[Entry], context: Context) -> list[Loaded]:
    """Files run side by side. Folders take turns, since each does the same with its own files."""

    def load_file(entry: Entry) -> Loaded:
        return _load_file(entry, _with_env(context, entry))

    if len(entries) == 1 or any(os.path.isdir(entry.source) for entry in entries):
        return [
            _load_folder(entry, context) if os.path.isdir(entry.source) else load_file(entry)
            for entry in entries
        ]
    threads = ThreadPoolExecutor(context.workers.slots, "tritonpipe-sources")
    try:
        return list(threads.map(load_file, entries))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)


def _is_answered(note: Finding, loaded: Loaded) -> bool:
    """A file that only defines kernels is in order, if another launches or calls them."""
    if note.rule != NO_LAUNCHES:
        return False
    in_use = excerpts(kernel.bundle for kernel in loaded.kernels if kernel.bundle)
    return os.path.realpath(note.file) in map(os.path.realpath, in_use)


def _annotated(entry: Entry, context: Context) -> list[Entry]:
    """What the file's `# tritonpipe: kernel` comments declare, or else the entry itself."""
    path = Path(entry.source)
    if not os.access(path, os.R_OK):
        cause = "Permission denied" if path.exists() else "No such file or directory"
        raise InputError(f"cannot read {Location(entry.source)}: {cause}", entry.place_of("source"))
    if entry.signature or context.testing or not _is_python(path):
        return [entry]
    comments = annotations.entries(path, context.overlay.get(entry.source))
    written = [comment for comment in comments if entry.function in (None, comment.function)]
    return [_overridden(declared, entry) for declared in written] or [entry]


def _overridden(written: Entry, entry: Entry) -> Entry:
    """Several kernels may be declared, so a value applies only to those that have its name."""
    values = {
        name: value
        for name, value in entry.constexprs.items()
        if name in written.constexprs | written.matrix or f"constexprs.{name}" not in entry.keys
    }
    swept = {name: row for name, row in written.matrix.items() if name not in values}
    return replace(
        written,
        name=entry.name or written.name,
        ir=written.ir | entry.ir,
        constexprs=written.constexprs | values,
        options=written.options | entry.options,
        args=written.args | entry.args,
        tensors=written.tensors | entry.tensors,
        grid=entry.grid or written.grid,
        launches=entry.launches or written.launches,
        matrix=swept | entry.matrix,
        env=written.env | entry.env,
        targets=entry.targets or written.targets,
        keys=written.keys | entry.keys,
    )


def _declares_kernel(entry: Entry) -> bool:
    """A signature leaves nothing to learn from a launch."""
    path = Path(entry.source)
    commented = entry.declared is not None and entry.declared.file == entry.source
    stated = entry.function is not None and (bool(entry.signature) or commented)
    return stated and not entry.argv and _is_python(path) and not is_inductors(path)


def _load_file(entry: Entry, context: Context) -> Loaded:
    from tritonpipe.sources import captured, inductor, ir_files, scripts, testing

    path = Path(entry.source)
    if captured.claims(path):
        return captured.load(entry, context)
    if ir_files.claims(path):
        return ir_files.load(entry, context)
    if is_inductors(path):
        return inductor.load(entry, context)
    if not _is_python(path):
        hint = "give a Python file, an IR file, a captured kernel, or a folder of them"
        raise InputError(
            f"cannot tell what {Location(entry.source)} holds", entry.place_of("source"), hint
        )
    if entry.signature and entry.function is None:
        hint = "say which function it is for, with `function`"
        raise InputError("this signature has no function", entry.place_of("signature"), hint)
    if context.testing:
        return testing.load(entry, context, context.testing)
    loaded = scripts.load(entry, context)
    never_launched = entry.function is not None and not loaded.kernels
    return load_kernel_file([entry], context) if never_launched else loaded


def _load_folder(entry: Entry, context: Context) -> Loaded:
    from tritonpipe.sources import ir_files, testing

    folder = Path(entry.source)
    paths = [*ir_files.in_folder(folder), *_python_files(folder)]
    if context.testing:
        paths = testing.runnable(paths)
        if not paths:
            hint = "a folder is searched for pytest's files, or else for scripts with @triton.jit"
            raise InputError(
                f"{Location(entry.source)} holds no tests", entry.place_of("source"), hint
            )
    if not paths:
        hint = "a folder is searched for IR, Inductor's output, tests, and files with @triton.jit"
        raise InputError(
            f"{Location(entry.source)} holds no kernels", entry.place_of("source"), hint
        )
    loaded = load([replace(entry, source=str(path), function=None) for path in paths], context)
    kernels = tuple(kernel for kernel in loaded.kernels if entry.function in (None, kernel.name))
    if entry.function and not kernels:
        names = (kernel.name for kernel in loaded.kernels)
        raise unknown("function", entry.function, names, entry.place_of("function"))
    return replace(loaded, kernels=kernels)


def _python_files(folder: Path) -> Iterator[Path]:
    """Only files that have to do with kernels: the others are not ours to execute."""
    from tritonpipe.sources.testing import is_test_file

    for parent, folders, names in os.walk(folder):
        inside = (name for name in folders if not Path(parent, name, "pyvenv.cfg").exists())
        folders[:] = sorted(name for name in inside if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names) if name not in _NOT_SOURCES):
            if path.suffix != ".py" or not path.is_file():
                continue
            if _HAS_KERNELS.search(path.read_bytes()) or is_test_file(path):
                yield path


def _is_python(path: Path) -> bool:
    return path.suffix.lower() in (".py", "") and path.is_file()


def _with_env(context: Context, entry: Entry) -> Context:
    return replace(context, env=context.env | entry.env)


def _joined(parts: Sequence[Loaded]) -> Loaded:
    return Loaded(
        tuple(kernel for part in parts for kernel in part.kernels),
        tuple(note for part in parts for note in part.notes),
        tuple({file: None for part in parts for file in part.files}),
        tuple(test for part in parts for test in part.tests),
        tuple(bundle for part in parts for bundle in part.defined),
    )
