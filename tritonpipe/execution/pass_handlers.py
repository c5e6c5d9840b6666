"""The handlers for Python passes. They run in a worker, and the main process never imports them."""

import dataclasses
import sys
import traceback
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import msgspec

from tritonpipe.analysis import Artifact, Finding, Pass, Unit
from tritonpipe.analysis.loading import load_pass, local_imports, run_method_place, source_files
from tritonpipe.ir.bindings import mlir
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.result import Failure
from tritonpipe.model.target import Target

if TYPE_CHECKING:
    from tritonpipe.toolchains.worker.protocol import Refusal, Request
else:
    # The worker catches its own class, which it loaded under this name.
    from tritonpipe_worker.protocol import Refusal, Request


def describe(request: Request) -> dict[str, Any]:
    """What the planner must know of a pass, in the shape of `graph.action.PassDescription`."""
    reference = request.arguments["reference"]
    with _errors_of(reference):
        instance = _instance(request)
        reads = [instance.reads] if isinstance(instance.reads, str) else list(instance.reads)
        return {
            "name": instance.name,
            "reads": [kinds.split("|") for kinds in reads],
            "targets": [instance.targets]
            if isinstance(instance.targets, str)
            else instance.targets,
            "explains_failure": instance.explains_failure,
            "rewrites": instance.rewrites,
            "files": [*source_files(reference), *_bindings_record()],
        }


def run_pass(request: Request) -> None:
    reference = request.arguments["reference"]
    with _errors_of(reference), local_imports(reference):
        instance = _instance(request)
        inputs = [
            Artifact(
                each.kind,
                {role: path.read_bytes() for role, path in each.files.items()},
                each.metrics,
                each.outcome,
                msgspec.convert(each.failure, Failure | None),
                private=instance.rewrites,
            )
            for each in request.inputs
        ]
        unit = Unit(inputs, Target(**request.arguments["target"]), request.facts)
        request.findings += _as_json(instance.run(unit) or (), instance)
        if instance.rewrites:
            request.publish("ir", f".{inputs[0].kind}", str(unit.module))


def _as_json(results: object, instance: Pass) -> Iterator[dict[str, Any]]:
    """A wrong type must fail this stage, not the reading of its record."""
    place = run_method_place(type(instance))
    if not isinstance(results, Iterable):
        raise InputError(f"run() returned a {type(results).__name__}", place, "yield each finding")
    for result in results:
        if not isinstance(result, Finding):
            hint = "yield self.finding(op, message)"
            raise InputError(f"run() yielded a {type(result).__name__}", place, hint)
        try:
            plain = msgspec.to_builtins(result, str_keys=True)
            msgspec.convert(plain, Finding)
        except (TypeError, msgspec.ValidationError) as error:
            hint = "a message is a string, and `data` holds JSON values only"
            raise InputError(f"run() yielded a bad finding: {error}", place, hint) from None
        yield plain


def _instance(request: Request) -> Pass:
    pass_class = load_pass(request.arguments["reference"], request.arguments["version"])
    is_dataclass = dataclasses.is_dataclass(pass_class)
    options = [field.name for field in dataclasses.fields(pass_class)] if is_dataclass else []  # type: ignore[arg-type]
    given = {name.replace("-", "_"): value for name, value in request.arguments["settings"].items()}
    for name in given.keys() - options:
        raise unknown(f"option of {pass_class.name}", name, options)
    if not given and not options:
        return pass_class()
    try:
        return msgspec.convert(given, pass_class, strict=False)
    except msgspec.ValidationError as error:
        raise InputError(f"bad option of {pass_class.name}: {error}") from None


def _bindings_record() -> list[str]:
    """A file that changes with the bindings' version."""
    site = Path(sys.modules[mlir.__name__].__file__ or "").parents[2]
    return [str(path) for path in site.glob("iree_base_compiler-*.dist-info/METADATA")]


def _is_in_pass(file: str, reference: str) -> bool:
    module = "/" + reference.partition(":")[0].replace(".", "/")
    return file == reference or file.endswith((f"{module}.py", f"{module}/__init__.py"))


@contextmanager
def _errors_of(reference: str) -> Iterator[None]:
    """An exception in a pass is reported at the pass's own line."""
    try:
        yield
    except InputError as error:
        place = (error.location.file, error.location.line, 0) if error.location else None
        raise Refusal(error.message, location=place, help=error.hint) from None
    except (Exception, SystemExit) as error:
        frames = traceback.extract_tb(error.__traceback__)
        own = [frame for frame in frames if _is_in_pass(frame.filename, reference)]
        place = (own[-1].filename, own[-1].lineno or 0, 0) if own else None
        if isinstance(error, SyntaxError):
            place = (error.filename or reference, error.lineno or 0, 0)
        raise Refusal(
            f"{type(error).__name__}: {error}".splitlines()[0],
            outcome="crashed",
            location=place,
            log="".join(traceback.format_list(frames[frames.index(own[0]) :] if own else frames)),
            repeatable=False,
        ) from None
