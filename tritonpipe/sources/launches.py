"""Recorded launches as kernels."""

import json
from collections.abc import Iterable
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.config.pipeline import Entry
from tritonpipe.model.kernel import ArgumentType, Bundle, Kernel, Value
from tritonpipe.model.location import Location
from tritonpipe.sources.keywords import misspellings
from tritonpipe.toolchains.environment import steers_compiler


class Launch(Struct, frozen=True, kw_only=True):
    """The largest of the launches that compile to the same code."""

    bundle: int
    signature: dict[str, ArgumentType]
    constexprs: dict[str, Value]
    options: dict[str, Value]
    env: dict[str, str]
    args: dict[str, Value]
    extents: dict[str, int]
    grid: tuple[int, ...] | None
    site: Location | None


def read_journal(lines: Iterable[bytes]) -> tuple[dict[int, Bundle], tuple[Launch, ...]]:
    """A worker that was killed may have left half a line."""
    return replay(json.loads(line) for line in lines if line.endswith(b"\n"))


def replay(events: Iterable[dict[str, Any]]) -> tuple[dict[int, Bundle], tuple[Launch, ...]]:
    """Takes what a `Recorder` emitted. A later event replaces an earlier one with its id."""
    latest = {event["id"]: event for event in events}.values()
    bundles = {each["id"]: each["bundle"] for each in latest if "bundle" in each}
    launches = [each["launch"] for each in latest if "launch" in each]
    return msgspec.convert((bundles, launches), tuple[dict[int, Bundle], tuple[Launch, ...]])


def launched_kernel(launch: Launch, bundle: Bundle) -> Kernel:
    location = Location(bundle.file, bundle.line)
    return Kernel(
        name=bundle.name,
        location=location,
        declared=launch.site,
        bundle=bundle,
        signature=launch.signature,
        constexprs=launch.constexprs,
        options=launch.options,
        args=launch.args,
        extents=launch.extents,
        grid=launch.grid,
        env={name: value for name, value in launch.env.items() if steers_compiler(name)},
        notes=tuple(misspellings(list(launch.options), bundle, launch.site or location)),
        recorded=True,
    )


def adjusted(kernel: Kernel, entry: Entry) -> Kernel:
    """The entry's settings on top of the launch's, but for those that name others' arguments."""
    assert kernel.bundle is not None
    parameters = {each.name for each in kernel.bundle.parameters}

    def own(settings: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in settings.items() if name in parameters}

    def options(settings: dict[str, Any]) -> dict[str, Any]:
        return {
            name: x for name, x in settings.items() if name.islower() and name not in parameters
        }

    types, values = own(entry.signature), own(entry.constexprs)
    changed = values.keys() | own(entry.matrix).keys()
    return replace(
        kernel,
        name=entry.name or kernel.name,
        ir=entry.ir,
        signature={n: x for n, x in kernel.signature.items() if n not in changed} | types,
        constexprs={n: x for n, x in kernel.constexprs.items() if n not in types} | values,
        # `--set` names constexprs and options alike.
        options=kernel.options | options(entry.constexprs) | entry.options,
        args=kernel.args | entry.args,
        grid=entry.grid or (_grid_over(changed, kernel) if changed else kernel.grid),
        matrix=own(entry.matrix) | options(entry.matrix),
        exclude=tuple(x for x in entry.exclude if x.keys() <= (own(x) | options(x)).keys()),
        env=kernel.env | entry.env,
        targets=entry.targets,
        keys=entry.keys,
    )


def _grid_over(changed: set[str], kernel: Kernel) -> tuple[int | str, ...] | None:
    """The grid as a formula of the constexprs that change, or None if no formula explains it."""
    sizes = {name: x for name, x in kernel.args.items() if type(x) is int}
    blocks = {x: kernel.constexprs.get(x) for x in sorted(changed)}
    formulas = {
        -(size // -block): f"cdiv({size_name}, {block_name})"
        for size_name, size in sizes.items()
        for block_name, block in blocks.items()
        if type(block) is int and 1 < block < size
    }
    grid = tuple(formulas.get(int(axis), axis) for axis in kernel.grid or ())
    return grid if any(isinstance(axis, str) for axis in grid) else None
