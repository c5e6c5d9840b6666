"""Loads and runs Python passes. The main process never imports one."""

import dataclasses
import re
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext, redirect_stderr, redirect_stdout
from functools import lru_cache
from pathlib import Path

import msgspec

from tritonpipe.analysis import Artifact, Finding, Location, Pass, Unit
from tritonpipe.model.bundle import Value
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.worker.analyze.loading import (
    load_pass,
    loaded_once,
    own_imports,
    run_method_place,
    unload,
)
from tritonpipe.worker.analyze.messages import DescribePass, PassDeclaration, RunPass
from tritonpipe.worker.rpc.context import Refusal, TaskContext
from tritonpipe.worker.rpc.messages import Observed


def describe_pass(request: DescribePass, task: TaskContext) -> PassDeclaration:
    with _errors_of(request.reference), own_imports(request.reference, task):
        instance = _instance(load_pass(request.reference), request.options)
    return PassDeclaration(
        name=instance.name,
        reads=tuple(tuple(re.split("[|?]", kinds)) for kinds in _as_tuple(instance.reads)),
        targets=_as_tuple(instance.targets),
        explains_failure=instance.explains_failure,
        rewrites=instance.rewrites,
    )


def run_pass(request: RunPass, task: TaskContext) -> None:
    contents = [
        {role: _content(str(path), task) for role, path in given.files.items()}
        for given in task.inputs
    ]
    with _errors_of(request.reference):
        instance = _instance(loaded_once(request.reference, request.version), request.options)
        inputs = [
            Artifact(
                given.kind,
                files,
                given.metrics,
                given.outcome,
                given.failure,
                private=instance.rewrites or not request.is_builtin,
                is_mlir=given.is_mlir,
            )
            for given, files in zip(task.inputs, contents, strict=True)
        ]
        unit = Unit(inputs, request.target, task.facts)
        with (
            nullcontext() if request.is_builtin else _kept_apart(request, task),
            own_imports(request.reference, task),
        ):
            task.findings += _checked(instance.run(unit) or (), instance)
        task.figures = unit.figures
        if instance.rewrites:
            task.publish("ir", f".{inputs[0].kind}", str(unit.module))


@contextmanager
def _kept_apart(request: RunPass, task: TaskContext) -> Iterator[None]:
    """Keeps what a user's pass does to this process from the results of later tasks."""
    try:
        # It may close these.
        with (
            open(2, "w", 1, "utf-8", "backslashreplace", closefd=False) as log,
            redirect_stdout(log),
            redirect_stderr(log),
        ):
            yield
    finally:
        # It may remember what it read, and the next task must be seen to read that too.
        if task.observed != Observed():
            unload(request.reference, request.version)


def _content(path: str, task: TaskContext) -> bytes:
    return Path(path).read_bytes() if path.startswith(f"{task.folder}/") else _stored(path)


@lru_cache(maxsize=16)
def _stored(path: str) -> bytes:
    """The store names a file by its content, and a job's passes read the same few."""
    return Path(path).read_bytes()


def _as_tuple(names: str | Iterable[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(names)


def _checked(results: object, instance: Pass) -> Iterator[Finding]:
    """A wrong type must fail this stage, not the reading of its record."""
    place = run_method_place(type(instance))
    if not isinstance(results, Iterable):
        raise InputError(f"run() returned a {type(results).__name__}", place, "yield each finding")
    for result in results:
        if not isinstance(result, Finding):
            hint = "yield self.finding(op, message)"
            raise InputError(f"run() yielded a {type(result).__name__}", place, hint)
        try:
            plain = msgspec.convert(msgspec.to_builtins(result, str_keys=True), Finding)
        except (TypeError, msgspec.ValidationError) as error:
            hint = "a message is a string, and `data` holds JSON values only"
            raise InputError(f"run() yielded a bad finding: {error}", place, hint) from None
        yield plain


def _instance(pass_class: type[Pass], written: dict[str, Value]) -> Pass:
    is_dataclass = dataclasses.is_dataclass(pass_class)
    options = [field.name for field in dataclasses.fields(pass_class)] if is_dataclass else []  # type: ignore[arg-type]
    given = {name.replace("-", "_"): value for name, value in written.items()}
    for name in given.keys() - options:
        raise unknown(f"option of {pass_class.name}", name, options)
    if not given and not options:
        return pass_class()
    try:
        return msgspec.convert(given, pass_class, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad option of {pass_class.name}: {error}") from None


def _is_in_pass(file: str, reference: str) -> bool:
    module = "/" + reference.partition(":")[0].replace(".", "/")
    return file == reference or file.endswith((f"{module}.py", f"{module}/__init__.py"))


@contextmanager
def _errors_of(reference: str) -> Iterator[None]:
    """An exception in a pass is reported at the pass's own line."""
    try:
        yield
    except InputError as error:
        raise Refusal(error.message, location=error.location, help=error.hint) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if _is_in_pass(frame.filename, reference)]
        place = Location(own[-1].filename, own[-1].lineno or 0) if own else None
        if isinstance(error, SyntaxError):
            place = Location(error.filename or reference, error.lineno or 0)
        raise Refusal(
            f"{type(error).__name__}: {error}".splitlines()[0],
            outcome="crashed",
            location=place,
            log="".join(traceback.format_list(frames[frames.index(own[0]) :] if own else frames)),
            repeatable=False,
        ) from None
