"""Kernel files: modules that are imported for their functions, whose entries say how to compile."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from msgspec.structs import replace

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.bundle import Bundle, Value
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location
from tritonpipe.sources.context import Context, Loaded
from tritonpipe.sources.python import Run, help_for, run_python, surroundings
from tritonpipe.worker.capture.messages import LiftFunctions

_KEYS = (
    *("declared", "ir", "signature", "constexprs", "options", "args", "grid", "matrix", "exclude"),
    *("tensors", "launches", "omitted_launches", "env", "targets", "keys", "autotune_groups"),
    *("autotune_timing", "generated_from"),
)


def load_kernel_file(entries: Sequence[Entry], context: Context) -> Loaded:
    """One kernel for each entry. They all have the same source."""
    functions: dict[str, list[str]] = {str(entry.function): [] for entry in entries}
    for entry in entries:
        values = [*entry.constexprs.values(), *entry.matrix.values()]
        functions[str(entry.function)] += _functions_in(values)
    run = _lift(Path(entries[0].source), functions, context)
    kernels = tuple(declared_kernel(entry, _bundle(entry, run)) for entry in entries)
    return Loaded(kernels, run.notes(entries[0].source), run.files)


def lift_source(
    path: Path, text: str, functions: Iterable[str], context: Context
) -> dict[str, Bundle]:
    """Lifts functions out of `text`, as if it were the file at `path`."""
    context = replace(context, overlay=context.overlay | {str(path): text})
    wanted: dict[str, list[str]] = {name: [] for name in functions}
    run = _lift(path, wanted, context)
    return {name: _bundle(Entry(source=str(path), function=name), run) for name in wanted}


def declared_kernel(entry: Entry, bundle: Bundle) -> Kernel:
    entry = _with_flags_sorted(entry, bundle)
    entry = replace(entry, options=bundle.options | entry.options)
    return Kernel(
        name=entry.name or entry.function or bundle.name,
        location=Location(bundle.file, bundle.line),
        bundle=bundle,
        **{key: getattr(entry, key) for key in _KEYS},
    )


def _with_flags_sorted(entry: Entry, bundle: Bundle) -> Entry:
    """`--set` names options and other kernels' constexprs too. Its values have no place."""
    parameters = {parameter.name for parameter in bundle.parameters}
    foreign = {
        name: value
        for name, value in entry.constexprs.items()
        if name not in parameters and f"constexprs.{name}" not in entry.keys
    }
    return replace(
        entry,
        constexprs={name: value for name, value in entry.constexprs.items() if name not in foreign},
        options=entry.options | {name: value for name, value in foreign.items() if name.islower()},
    )


def _lift(path: Path, functions: dict[str, list[str]], context: Context) -> Run:
    run = run_python(LiftFunctions(str(path), surroundings(context), functions), context)
    for stop in run.stops:
        if_slow = 'move slow work under `if __name__ == "__main__":`, or raise --timeout'
        message = f"cannot import {Location(str(path))}: {stop.message}"
        hint = if_slow if stop.cause == "time" else help_for(stop)
        if run.writes.untraced and "PermissionError" in stop.message:
            (note,) = run.writes.notes(str(path))
            hint = f"{note.message}; {note.help}"
        raise InputError(message, stop.location, hint)
    return run


def _bundle(entry: Entry, run: Run) -> Bundle:
    if bundle := run.bundles.get(str(entry.function)):
        return bundle
    place = entry.place_of("function") or Location(entry.source)
    error = unknown("function", str(entry.function), run.names, place)
    error.hint = error.hint or f"{Location(entry.source)} has no @triton.jit function of that name"
    raise error


def _functions_in(value: Value) -> Iterator[str]:
    """A function is passed as a constexpr by writing `{function: NAME}`."""
    if isinstance(value, dict) and isinstance(value.get("function"), str):
        yield value["function"]
    elif isinstance(value, list | tuple):
        for member in value:
            yield from _functions_in(member)
