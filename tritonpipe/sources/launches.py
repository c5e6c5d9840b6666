"""Recorded launches as kernels."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.bundle import Bundle
from tritonpipe.model.kernel import Grid, Kernel, StatedLaunch
from tritonpipe.model.launch import largest
from tritonpipe.model.location import Location
from tritonpipe.model.testing import TestResult
from tritonpipe.sources.keywords import misspellings
from tritonpipe.toolchains.environment import steers_compiler, with_absolute_paths
from tritonpipe.worker.capture.launch_log import LaunchLog
from tritonpipe.worker.capture.messages import Emulated, JournalEntry, Variant


@dataclass
class Journal:
    """The latest of what recorders have emitted, in one process or several."""

    bundles: dict[tuple[int, int | str], Bundle] = field(default_factory=dict)
    variants: dict[tuple[int, int | str], Variant] = field(default_factory=dict)
    emulated: dict[int | str, dict[int, Emulated]] = field(default_factory=dict)
    """By the variant's id, and then by the process."""
    tests: list[TestResult] = field(default_factory=list)

    @classmethod
    def read(cls, content: bytes) -> "Journal":
        journal = cls()
        # A worker that was killed may have left half a line at the end.
        for line in content.split(b"\n")[:-1]:
            journal.add(msgspec.convert(json.loads(line), JournalEntry))
        return journal

    def add(self, entry: JournalEntry) -> None:
        if entry.bundle:
            self.bundles[entry.process, entry.id] = entry.bundle
        if entry.variant:
            self.variants[entry.process, entry.id] = entry.variant
        if entry.emulated:
            self.emulated.setdefault(entry.id, {})[entry.process] = entry.emulated
        if entry.test:
            self.tests.append(entry.test)

    def kernels(self) -> list[Kernel]:
        """What several processes launched alike is one kernel."""
        alike: dict[int | str, list[Variant]] = {}
        bundles: dict[int | str, Bundle] = {}
        for (process, key), variant in self.variants.items():
            alike.setdefault(key, []).append(variant)
            bundles.setdefault(key, self.bundles[process, variant.bundle_id])
        return [
            self._with_runs(kernel_of(_merged(variants), bundles[key]), key)
            for key, variants in alike.items()
        ]

    def _with_runs(self, kernel: Kernel, key: int | str) -> Kernel:
        if not (runs := self.emulated.get(key, {}).values()):
            return kernel
        return msgspec.structs.replace(
            kernel,
            launches_run=sum(run.launches_run for run in runs),
            is_refusal_expected=all(run.is_refusal_expected for run in runs),
            notes=(*kernel.notes, *(finding for run in runs for finding in run.findings)),
        )


def _merged(variants: list[Variant]) -> Variant:
    if len(variants) == 1:
        return variants[0]
    log = LaunchLog()
    for launch in (launch for variant in variants for launch in variant.launches):
        log.add(launch)
    omitted = log.omitted + sum(variant.omitted_launches for variant in variants)
    groups = [variant.autotune_groups for variant in variants]
    return replace(
        variants[0],
        launches=log.launches,
        omitted_launches=omitted,
        conditions=tuple({found: None for variant in variants for found in variant.conditions}),
        autotune_groups=tuple(sorted(set().union(*groups))) if all(groups) else (),
        autotune_timing=next(filter(None, (variant.autotune_timing for variant in variants)), None),
    )


def kernel_of(variant: Variant, bundle: Bundle) -> Kernel:
    location = Location(bundle.file, bundle.line)
    # A call that only compiles has no grid, and counts only if there is no other.
    launches = [launch for launch in variant.launches if launch.grid] or variant.launches
    main = largest(launches)
    env = {name: value for name, value in variant.env.items() if steers_compiler(name)}
    return Kernel(
        name=bundle.name,
        location=location,
        declared=main.site,
        bundle=bundle,
        signature=variant.signature,
        constexprs=variant.constexprs,
        options=variant.options,
        args=main.args,
        grid=main.grid,
        launches=tuple(map(StatedLaunch.of, launches)),
        omitted_launches=variant.omitted_launches,
        env=with_absolute_paths(env),
        notes=tuple(misspellings(list(variant.options), bundle, main.site or location)),
        recorded=True,
        conditions=variant.conditions,
        is_refusal_expected=variant.is_refusal_expected,
        autotune_groups=variant.autotune_groups,
        autotune_timing=variant.autotune_timing,
        generated_from=variant.generated_from,
    )


def adjusted(kernel: Kernel, entry: Entry) -> Kernel:
    """The entry's keys on top of the launch's, but for those that name others' arguments."""
    assert kernel.bundle is not None
    parameters = {parameter.name for parameter in kernel.bundle.parameters}

    def own(values: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in values.items() if name in parameters}

    def options(values: dict[str, Any]) -> dict[str, Any]:
        return {name: values[name] for name in values if name.islower() and name not in parameters}

    types, values = own(entry.signature), own(entry.constexprs)
    changed = values.keys() | own(entry.matrix).keys()
    kernel = _following(changed, kernel) if changed else kernel
    if entry.args or entry.grid or entry.tensors or entry.launches or types:
        # The recorded tensors had other sizes or types.
        kernel = msgspec.structs.replace(kernel, launches=entry.launches, omitted_launches=0)
    return msgspec.structs.replace(
        kernel,
        name=entry.name or kernel.name,
        ir=entry.ir,
        signature=_without(changed, kernel.signature) | types,
        constexprs=_without(types, kernel.constexprs) | values,
        # `--set` names constexprs and options alike.
        options=kernel.options | options(entry.constexprs) | entry.options,
        args=kernel.args | entry.args,
        tensors=own(entry.tensors),
        grid=entry.grid or kernel.grid,
        matrix=own(entry.matrix) | options(entry.matrix),
        exclude=tuple(
            rule for rule in entry.exclude if rule.keys() <= (own(rule) | options(rule)).keys()
        ),
        env=kernel.env | entry.env,
        targets=entry.targets,
        keys=entry.keys,
    )


def _without(names: Iterable[str], values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name not in names}


def _following(changed: set[str], kernel: Kernel) -> Kernel:
    """The kernel with grids that follow the constexprs that change."""
    blocks = {name: kernel.constexprs.get(name) for name in sorted(changed)}
    launches = tuple(
        msgspec.structs.replace(
            launch,
            grid=_formula(launch.grid, launch.args, blocks),
            tensors=_without(changed, launch.tensors),
        )
        for launch in kernel.launches
    )
    grid = _formula(kernel.grid, kernel.args, blocks)
    return msgspec.structs.replace(kernel, grid=grid, launches=launches)


def _formula(grid: Grid | None, args: dict[str, Any], blocks: dict[str, Any]) -> Grid | None:
    """The grid as a formula of the blocks, or None if no formula explains it."""
    formulas = {
        -(size // -block): f"cdiv({size_name}, {block_name})"
        for size_name, size in args.items()
        for block_name, block in blocks.items()
        if type(size) is int and size_name.isidentifier() and type(block) is int
        if 1 < block < size
    }
    explained = tuple(formulas.get(int(axis), axis) for axis in grid or ())
    return explained if any(isinstance(axis, str) for axis in explained) else None
