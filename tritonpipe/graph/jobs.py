"""From kernels to jobs: one for each cell of a kernel's matrix."""

import itertools
import math
from collections.abc import Collection, Iterable, Iterator

from tritonpipe.config.pipeline import Entry
from tritonpipe.graph.launches import launches_of
from tritonpipe.model.bundle import Value
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.kernel import Job, Kernel
from tritonpipe.model.target import Target


def check_job_count(counted: Iterable[tuple[Entry | Kernel, int]], limit: int) -> None:
    """Refuses too many jobs without expanding them. Each kernel comes with its number of routes."""
    sizes = [(_cell_count(kernel) * routes, kernel) for kernel, routes in counted]
    total = sum(size for size, _ in sizes)
    if total > limit:
        _, largest = max(sizes, key=lambda pair: pair[0])
        count = f"{total:,}" if total < 10**30 else "more than 10**30"
        raise InputError(
            f"{count} jobs are more than the limit of {limit:,}",
            largest.place_of("matrix"),
            "shrink the matrix, or raise `max-jobs` or --max-jobs",
        )


def _cell_count(kernel: Entry | Kernel) -> int:
    configs = kernel.configs if isinstance(kernel, Kernel) else ()
    return math.prod(map(len, kernel.matrix.values())) * (len(configs) or 1)


def suits(kernel: Entry | Kernel, target: Target) -> bool:
    return not kernel.targets or target.matches(kernel.targets)


def parameter_names(kernel: Kernel) -> list[str]:
    return [parameter.name for parameter in kernel.bundle.parameters] if kernel.bundle else []


def check_option_names(kernel: Kernel, known: Collection[str]) -> None:
    """`known` has the options of all of the kernel's targets, each of which takes its own."""
    parameters = parameter_names(kernel)
    for name in kernel.options:
        if name not in known and not kernel.recorded:
            error = unknown("option", name, known, kernel.place_of(f"options.{name}"))
            error.hint = "move it to `constexprs`" if name in parameters else error.hint
            raise error
    for name in kernel.swept:
        if name not in known and name not in parameters:
            place = kernel.place_of(f"matrix.{name}")
            raise unknown("constexpr or option", name, [*parameters, *known], place)


def check_names_taken(entry: Entry, kernels: Iterable[Kernel], options: Collection[str]) -> None:
    """In a source of many kernels each takes the values that it has, which would hide a typo."""
    if not entry.constexprs and not entry.matrix:
        return
    known = set(options)
    for kernel in kernels:
        known.update(parameter_names(kernel), kernel.constexprs, kernel.matrix)
    for section, names in (("constexprs", entry.constexprs), ("matrix", entry.matrix)):
        for name in names:
            if name not in known:
                place = entry.keys.get(f"{section}.{name}")
                raise unknown("constexpr or option", name, sorted(known), place)


def expand(kernel: Kernel, target: Target, toolchain: str, known: Collection[str]) -> Iterator[Job]:
    """The kernel's jobs for a target whose back end has the options `known`."""
    parameters = parameter_names(kernel)
    taken = {*parameters, *known}
    # Cells that differ only in another back end's options are one job here.
    seen = set()
    for whole_cell in _cells(kernel):
        cell = _only(taken, whole_cell)
        if repr(cell) in seen:
            continue
        seen.add(repr(cell))
        constexprs = kernel.constexprs | _only(parameters, cell)
        yield Job(
            kernel=kernel,
            target=target,
            toolchain=toolchain,
            cell=cell,
            constexprs=constexprs,
            # As in a launch, a constexpr called `num_stages` sets that option too.
            options=_only(known, constexprs | kernel.options | cell),
            launches=launches_of(kernel, constexprs),
        )


def _only(names: Collection[str], values: dict[str, Value]) -> dict[str, Value]:
    return {name: value for name, value in values.items() if name in names}


def _cells(kernel: Kernel) -> Iterator[dict[str, Value]]:
    _check_matrix(kernel)
    for config, *values in itertools.product(kernel.configs or [{}], *kernel.matrix.values()):
        cell = config | dict(zip(kernel.matrix, values, strict=True))
        if not any(_excludes(rule, cell) for rule in kernel.exclude):
            yield cell


def _excludes(rule: dict[str, Value], cell: dict[str, Value]) -> bool:
    return all(
        cell.get(name) == value or (isinstance(value, list) and cell.get(name) in value)
        for name, value in rule.items()
    )


def _check_matrix(kernel: Kernel) -> None:
    for name, values in kernel.matrix.items():
        if not values:
            place = kernel.place_of(f"matrix.{name}")
            raise InputError(f"the matrix has no values for '{name}'", place)
    for at, rule in enumerate(kernel.exclude):
        for name in rule.keys() - kernel.swept.keys():
            raise unknown("matrix key", name, kernel.swept, kernel.place_of(f"exclude.{at}"))
