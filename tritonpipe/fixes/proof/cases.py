"""Chooses the sizes and the programs at which a launch is compared with its replacement."""

import math
import re
from collections.abc import Callable
from dataclasses import replace
from itertools import product

from tritonpipe.fixes.analysis.overlap import is_named_stride
from tritonpipe.fixes.edits.bundles import text_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.pairs import Launched, Pair
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.model.launch import Launch, Tensor, three_axes
from tritonpipe.worker.prove.messages import Case, Flavour, Part

_HINTED_MULTIPLE = 16
_ASSUMED_PROGRAMS = 3
_ASSUMED_ELEMENTS = 1 << 32
_ASSUMED_MARGIN = 1 << 20
"""A made-up tensor starts this far into its storage, since an offset may be negative."""
_MAX_PROGRAMS = 4096
_FEW_TRIPS = 6
_TRIPS = 3
"""How many of the old programs one program of a loop over them is given."""
_PROGRAM_LOOP = re.compile(r"range\(\S+, (grid_\w+(?: \* grid_\w+)*).*num_programs\(0\)\):")
_DIVIDED_AXIS = re.compile(r"(grid_\w+) = \S*cdiv\((\w+), (\w+)\)")

Grid = tuple[int, ...]


def cases_of(pair: Pair, proposal: Proposal) -> list[Case]:
    """The launch as it was recorded, and then at each ragged size that differs from that."""
    block = _block(pair)
    before, after = _completed(pair.before, block), _completed(pair.after, block)
    old, new = _parts(pair, before, after, bool(proposal.grid_arguments))
    if proposal.corrects_results:
        old, new = (replace(part, programs=part.programs[:1]) for part in (old, new))
    shrinks: list[tuple[Callable[[int], float], tuple[Flavour, ...]]] = [
        (lambda size: size, ("extremes",)),
        (lambda size: size - min(size // 3, 37), ("masked-out",)),
        (lambda size: min(size * 0.37, block * 1.4), ("extremes", "non-finite")),
        (lambda size: min(size, 19), ()),
    ]
    cases: dict[str, Case] = {}
    for shrink, flavours in shrinks:
        sizes = _resized(pair.before, before, shrink, proposal.multiple) if cases else {}
        parts = (
            replace(part, launch=replace(part.launch, args=part.launch.args | sizes))
            for part in (old, new)
        )
        key = repr(before.args | sizes)
        # A change of precision is not meant to agree on edge values.
        wanted = () if proposal.tolerance else flavours
        if key in cases:
            cases[key] = replace(
                cases[key], flavours=tuple(dict.fromkeys(cases[key].flavours + wanted))
            )
        else:
            cases[key] = Case(next(parts), next(parts), _index_bounds(before, sizes), wanted)
    return list(cases.values())


def _block(pair: Pair) -> int:
    values = (value for side in (pair.before, pair.after) for value in side.job.constexprs.values())
    return max((value for value in values if type(value) is int and value > 8), default=1024)


def _completed(launched: Launched, block: int) -> Launch:
    """With made-up values for what a pipeline's entry leaves out."""
    launch = launched.launch
    args, tensors = dict(launch.args), dict(launch.tensors)
    for name, kind in launched.job.kernel.signature.items():
        if not isinstance(kind, str) or name in args or kind == "constexpr":
            continue
        dtype = kind.partition(":")[0].lstrip("*k")
        if kind.startswith("*") and not (name in tensors and tensors[name].shape):
            tensor = Tensor(dtype, (_ASSUMED_ELEMENTS,), (1,), _ASSUMED_MARGIN, name, 0)
            if name not in tensors or not tensors[name].storage_bytes:
                size = (_ASSUMED_ELEMENTS + _ASSUMED_MARGIN) * tensor.itemsize
                tensors[name] = replace(tensor, storage_bytes=size)
        elif dtype.startswith(("fp", "bf")) and not kind.startswith("*"):
            args[name] = 0.75
        elif dtype.startswith(("i", "u")) and not kind.startswith("*"):
            args[name] = 1 if kind.endswith(":1") else _ASSUMED_PROGRAMS * block
    return replace(launch, args=args, tensors=tensors)


def _resized(
    launched: Launched, launch: Launch, shrink: Callable[[int], float], multiple: int
) -> dict[str, int]:
    """Smaller values for the arguments that may be sizes. The tensors stay large enough."""
    lengths = {size for tensor in launch.tensors.values() for size in tensor.shape}
    strides = {step for tensor in launch.tensors.values() for step in tensor.strides} - lengths
    sizes, trips = {}, _trip_counts(text_of(launched.job.kernel))
    for name, value in launch.args.items():
        is_stride = is_named_stride(name) or value in strides
        if type(value) is int and value > _HINTED_MULTIPLE and not is_stride:
            is_hinted = str(launched.job.kernel.signature.get(name)).endswith(":16")
            step = _HINTED_MULTIPLE if is_hinted else multiple
            size = min(shrink(value), _FEW_TRIPS if name in trips else value)
            sizes[name] = min(max(int(size) // step - 1 | 1, 1) * step, value)
    return sizes


def _trip_counts(text: str) -> set[str]:
    """The names that only say how often a loop runs, as over rows. A few trips show as much."""
    counted, compared = set[str](), set[str]()
    for line in reversed(re.sub(r"#.*", "", text).splitlines()):
        names = set(re.findall(r"\w+", line))
        target = re.match(r"\s*(\w+) = ", line)
        if re.search(r"[<>]", line) or (target and target[1] in compared):
            compared |= names
        elif re.search(r"in range\([^,]*,?[^,]*\):", line) or (target and target[1] in counted):
            counted |= names
    return counted - compared


def _index_bounds(launch: Launch, sizes: dict[str, int]) -> tuple[int, ...]:
    smaller = {launch.args[name]: size for name, size in sizes.items()}
    lengths = {size for tensor in launch.tensors.values() for size in tensor.shape}
    if lengths <= {_ASSUMED_ELEMENTS}:
        lengths = {value for value in launch.args.values() if type(value) is int}
    bounds = {smaller.get(length, length) for length in lengths}
    return tuple(sorted((bound for bound in bounds if 2 < bound < 2**31), reverse=True))


def _parts(pair: Pair, before: Launch, after: Launch, is_looped: bool) -> tuple[Part, Part]:
    ratios = _ratios(pair)
    if before.grid is None or after.grid is None:
        before, after = _with_assumed_grids(pair, before, after)
    old, new = three_axes(before.grid), three_axes(after.grid)
    if is_looped:
        return _looped(before, after)
    if not pair.is_reconfigured and (total := _looped_programs(pair.before)) > _TRIPS * old[0]:
        width, programs = _widened(total, old[0])
        before, after = (replace(launch, grid=(width,)) for launch in (before, after))
        return Part(before, programs), Part(after, programs)
    # In a loop that steps by the grid, the block decides which program gets an element.
    if pair.is_reconfigured and "num_programs" in text_of(pair.before.job.kernel):
        whole = [tuple(range(min(math.prod(grid), _MAX_PROGRAMS))) for grid in (old, new)]
        return Part(before, whole[0]), Part(after, whole[1])
    coarse = tuple(map(min, old, new))
    chosen = _first_and_last(coarse)
    return (
        Part(before, tuple(_covering(chosen, coarse, old, ratios))),
        Part(after, tuple(_covering(chosen, coarse, new, ratios))),
    )


def _with_assumed_grids(pair: Pair, before: Launch, after: Launch) -> tuple[Launch, Launch]:
    if pair.is_reconfigured and "program_id" in text_of(pair.before.job.kernel):
        raise NoGrid
    return replace(before, grid=(_ASSUMED_PROGRAMS,)), replace(after, grid=(_ASSUMED_PROGRAMS,))


class NoGrid(Exception):
    """Without the grids, nothing tells which programs of two block sizes do the same work."""


def _ratios(pair: Pair) -> list[int]:
    """By what factors the constexprs have changed."""
    old, new = pair.before.job.constexprs, pair.after.job.constexprs
    changes = [(old[name], new[name]) for name in old if name in new and old[name] != new[name]]
    sizes = [both for both in changes if all(type(size) is int and size > 0 for size in both)]
    return [max(both) // min(both) for both in sizes]


def _first_and_last(grid: Grid) -> set[Grid]:
    if 0 in grid:
        return set()
    ends = [
        tuple(size - 1 if at == axis else 0 for at, size in enumerate(grid)) for axis in range(3)
    ]
    second = tuple(min(size - 1, 1) for size in grid)
    return {(0, 0, 0), second, *ends, tuple(size - 1 for size in grid)}


def _covering(chosen: set[Grid], coarse: Grid, grid: Grid, ratios: list[int]) -> list[int]:
    """The programs of `grid` that do the work of some programs of a coarser one."""

    def along(at: int, few: int, many: int) -> range:
        ratio = (
            min(ratios or [1], key=lambda ratio: abs(-(-many // ratio) - few)) if many > few else 1
        )
        stop = many if at == few - 1 else min((at + 1) * ratio, many)
        return range(at * ratio, stop)[:_MAX_PROGRAMS]

    ids = (ids for program in chosen for ids in product(*map(along, program, coarse, grid)))
    return sorted(x + grid[0] * (y + grid[1] * z) for x, y, z in ids)


def _looped(before: Launch, after: Launch) -> tuple[Part, Part]:
    total, (cores, *others) = math.prod(before.grid or ()), three_axes(after.grid)
    if cores < 1 or others != [1, 1]:
        raise Unfixable(f"a loop over programs cannot run on the grid {after.grid}", before.site)
    width, chosen = _widened(total, cores)
    # Programs may run in any order, and the original is given that of the loop.
    trips = tuple(trip for program in chosen for trip in range(program, total, width))
    return Part(before, trips), Part(replace(after, grid=(width,)), chosen)


def _widened(total: int, cores: int) -> tuple[int, tuple[int, ...]]:
    """A grid that gives each program of a loop over programs a few trips, and the ones to run."""
    width = max(min(cores, total), -(-total // _TRIPS), 1)
    # The last two take the last trip, and the one too many if the loop ends late.
    return width, tuple(sorted({0, 1 % width, (total - 1) % width, total % width}))


def _looped_programs(launched: Launched) -> int:
    """How many programs an earlier fix has put into a loop, or 0."""
    text, given = text_of(launched.job.kernel), launched.launch.args | launched.job.constexprs
    if not (loop := _PROGRAM_LOOP.search(text)):
        return 0
    known = {name: value for name, value in given.items() if isinstance(value, int)}
    for name, extent, block in _DIVIDED_AXIS.findall(text):
        if known.get(block) and extent in known:
            known[name] = -(-known[extent] // known[block])
    return math.prod(known.get(name, 0) for name in loop[1].split(" * "))
