"""Reads a pipeline file, with the files that it extends."""

import os
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from msgspec.structs import replace

from tritonpipe.backends import (
    BACKENDS,
    backend_named,
    device_named,
    either,
    example_targets,
    parse_target,
    requirement_in,
    torch_devices,
)
from tritonpipe.config.budgets import budget_from
from tritonpipe.config.document import Document
from tritonpipe.config.entries import entry_from, existing_path, variables
from tritonpipe.config.pipeline import MAX_JOBS, Budget, Entry, Pipeline, Rules, Stage
from tritonpipe.config.schema import FORMAT_VERSION, KernelSection, PipelineFile
from tritonpipe.config.stages import Layer, fold
from tritonpipe.config.validation import validate
from tritonpipe.model.base_dir import absolute
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.files import read_text
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.target import Device, Target
from tritonpipe.toolchains.task import Limits

MAX_PIPELINE_MIB = 16


class _File(NamedTuple):
    document: Document
    content: PipelineFile

    @property
    def layer(self) -> Layer:
        return Layer(self.document, self.content.stages)


def load_pipeline(
    path: str | os.PathLike[str],
    targets: Sequence[str | Target] = (),
    overlay: Mapping[str, str] | None = None,
    device: str | None = None,
) -> Pipeline:
    """The pipeline in a file. `targets` are compiled for as well as the file's own."""
    files = _lineage(absolute(path), None, (), overlay or {})
    place = None
    if not device and (file := _last_with(files, "device")):
        device, place = file.content.device, file.document.place("device")
    every = [*_own_targets(files, required=not targets and not device), *_parsed(targets)]
    every, product = _with_device(every, device, place)
    return replace(_assemble(files, every), device=product)


def build_pipeline(
    targets: Sequence[str | Target], kernels: Iterable[Entry | Kernel], device: str | None = None
) -> Pipeline:
    """These kernels, through each target's built-in pipeline."""
    every, product = _with_device(_parsed(targets), device, None)
    return Pipeline(stages=_graphs([], every), kernels=tuple(kernels), device=product)


def _with_device(
    targets: list[Target], name: str | None, place: Location | None
) -> tuple[list[Target], Device | None]:
    """A device stands for its target where no other is named."""
    if not name:
        return targets, None
    device = device_named(name, place)
    own = parse_target(device.target)
    if targets and own not in targets:
        message = f"the {device.name} runs {own}, which is not among the targets"
        raise InputError(message, place, f"add the target {own}")
    return targets or [own], device


def _parsed(targets: Sequence[str | Target]) -> list[Target]:
    return [parse_target(target) if isinstance(target, str) else target for target in targets]


def _read(path: str, named_at: Location | None, text: str | None = None) -> _File:
    if path.endswith(".py"):
        hint = "compile what it launches with `tritonpipe check FILE --target TARGET`"
        raise InputError("this is Python, not a pipeline file", Location(path), hint)
    document = Document(text or read_text(Path(path), named_at, MAX_PIPELINE_MIB), path)
    if not isinstance(document.value, dict):
        hint = "a pipeline has `targets` and `kernels`; for other files, use `tritonpipe check`"
        what = "is empty" if document.value is None else "is not a pipeline"
        raise InputError(f"the file {what}", document.place(), hint)
    version = document.value.get("version", FORMAT_VERSION)
    if version not in (FORMAT_VERSION, str(FORMAT_VERSION)):
        message = f"unknown version {version}: this tritonpipe reads version {FORMAT_VERSION}"
        raise InputError(message, document.place("version"))
    return _File(document, validate(document, PipelineFile))


@cache
def _builtin(backend: str) -> _File:
    return _read(str(backend_named(backend).pipeline), None)


def _lineage(
    path: str, named_at: Location | None, descendants: tuple[str, ...], overlay: Mapping[str, str]
) -> list[_File]:
    """This file after those that it extends. `descendants` are the files that led to it."""
    if os.path.realpath(path) in descendants:
        raise InputError(f"`extends` forms a cycle through {Location(path)}", named_at)
    file = _read(path, named_at, overlay.get(path))
    lineage = []
    for at, base in enumerate(file.content.extends):
        place = file.document.place("extends", at)
        if "." in base or "/" in base:
            found = existing_path(base, os.path.dirname(path), place)
            lineage += _lineage(found, place, (*descendants, os.path.realpath(path)), overlay)
        elif base not in BACKENDS:
            raise unknown("built-in pipeline", base, BACKENDS, place)
    return list({ancestor.document.file: ancestor for ancestor in [*lineage, file]}.values())


def _own_targets(files: list[_File], required: bool) -> list[Target]:
    if file := _last_with(files, "targets"):
        written = enumerate(file.content.targets)
        return [parse_target(text, file.document.place("targets", at)) for at, text in written]
    if not required:
        return []
    bases = {base for file in files for base in file.content.extends}
    extended = [backend for backend in BACKENDS if backend in bases]
    if not extended:
        hint = f"add `targets: [{', '.join(example_targets())}]`, or pass --target"
        raise InputError("the pipeline has no targets", files[-1].document.place(), hint)
    return _own_targets([_builtin(extended[0])], required)


def _assemble(files: list[_File], targets: list[Target]) -> Pipeline:
    def last(name: str, default: Any) -> Any:
        file = _last_with(files, name)
        return getattr(file.content, name) if file else default

    budgets: dict[str, Budget] = {}
    env: dict[str, str] = {}
    for document, content in files:
        for name, limits in content.budgets.items():
            budgets[name] = budget_from(name, limits, document.place("budgets", name))
        env.update(variables(content.env, os.path.dirname(document.file)))
    return Pipeline(
        stages=_graphs(files, targets),
        kernels=_entries(_last_with(files, "kernels")),
        toolchains=_toolchains(_last_with(files, "toolchains")) | _cann(_last_with(files, "cann")),
        torch_device=_torch_device(_last_with(files, "torch_device")),
        rules=_rules(files),
        budgets=budgets,
        env=env,
        limits=Limits(last("timeout", Limits().seconds), last("memory", Limits().memory_mib)),
        max_jobs=last("max_jobs", MAX_JOBS),
        fail_on=last("fail_on", "error"),
        files=tuple(file.document.file for file in files),
    )


def _last_with(files: list[_File], name: str) -> _File | None:
    return next((file for file in reversed(files) if getattr(file.content, name)), None)


def _graphs(files: list[_File], targets: list[Target]) -> dict[Target, tuple[Stage, ...]]:
    """Each target starts from its built-in pipeline, unless a file spells out a whole graph."""
    graphs, misfits = {}, []
    spelled_out = any(file.layer.is_whole_graph and not file.content.extends for file in files)
    for target in targets:
        base = [] if spelled_out else [_builtin(target.backend)]
        graphs[target], own = fold([file.layer for file in (*base, *files)], target)
        misfits.append(own)
    _refuse_what_fits_no_target(misfits)
    return graphs


def _refuse_what_fits_no_target(misfits: list[dict[str, InputError]]) -> None:
    """`misfits` has, for each target, the stages that do not fit it."""
    for own in misfits:
        for name, error in own.items():
            if all(name in others for others in misfits):
                raise error


def _entries(file: _File | None) -> tuple[Entry, ...]:
    if file is None:
        return ()
    is_list = isinstance(file.document.value["kernels"], list)
    return tuple(
        entry_from(
            KernelSection(source=section) if isinstance(section, str) else section,
            file.document,
            ("kernels", at) if is_list else ("kernels",),
        )
        for at, section in enumerate(file.content.kernels)
    )


def _toolchains(file: _File | None) -> dict[str, Location | None]:
    if file is None:
        return {}
    folder = os.path.dirname(file.document.file)
    places: dict[str, Location | None] = {}
    for at, text in enumerate(file.content.toolchains):
        spec = os.path.join(folder, os.path.expanduser(text)) if "/" in text else text
        places[spec] = file.document.place("toolchains", at)
    return places


def _torch_device(file: _File | None) -> str:
    name = file.content.torch_device if file else ""
    if file and name not in torch_devices():
        message = f"torch-device must be {either(torch_devices())}, not {name!r}"
        raise InputError(message, file.document.place("torch-device"))
    return name


def _cann(file: _File | None) -> dict[str, Location | None]:
    if file is None:
        return {}
    place = file.document.place("cann")
    return {requirement_in("CANN", str(release), place): place for release in file.content.cann}


def _rules(files: list[_File]) -> Rules:
    rules = Rules()
    for document, content in files:
        own = content.rules
        places = {name: document.place("rules", "severity", name) for name in own.severity}
        for key, names in (("select", own.select), ("ignore", own.ignore)):
            places |= {name: document.place("rules", key, at) for at, name in enumerate(names)}
        rules = Rules(
            select=tuple(own.select) or rules.select,
            ignore=(*rules.ignore, *own.ignore),
            severity=rules.severity | own.severity,
            keys=rules.keys | places,
        )
    return rules


def with_view(pipeline: Pipeline, name: str | None) -> Pipeline:
    """Adds a stage such as `sass` to each graph whose back end has it, unless it is there."""
    graphs = dict(pipeline.stages)
    for target, stages in pipeline.stages.items():
        backend = backend_named(target.backend)
        makers = {made.produces: uses for uses, made in backend.stages.items()}
        for uses, view in backend.views.items():
            sources = [
                stage.name for stage in stages if view.takes and stage.uses == makers[view.takes]
            ]
            if view.produces.name == name and sources and all(s.name != name for s in stages):
                graphs[target] = (*stages, Stage(name=name, uses=uses, needs=(sources[-1],)))
    return replace(pipeline, stages=graphs)
