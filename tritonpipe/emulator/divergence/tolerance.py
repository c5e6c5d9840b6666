"""Drops the mismatches that a correct compiler could have caused.

No fixed tolerance suits every kernel: a sum that cancels magnifies errors without limit. So each
element gets its own, from how far it moves when ttir is rerun with the changes in `variants`.
"""

from collections import Counter
from collections.abc import Iterator
from math import prod
from typing import Any

import numpy as np

from tritonpipe.emulator.divergence.mismatches import Mismatches, close
from tritonpipe.emulator.divergence.variants import Replay, Variant
from tritonpipe.emulator.dtypes import F64, Array
from tritonpipe.emulator.errors import EmulationError
from tritonpipe.emulator.memory import Memory
from tritonpipe.model.launch import three_axes

MARGIN = 4
"""An element may be off by this many times as far as it was seen to move."""
NOISY_PAIRS = 12


def drop_explained(replay: Replay, groups: list[Mismatches]) -> dict[str, int]:
    """Returns how many elements of each argument were dropped because they are undefined."""
    written = [group for group in groups if group.writer is not None]
    undefined: Counter[str] = Counter()
    for seed in range(NOISY_PAIRS):
        if any(written):
            _allow_rounding(replay, written, seed)
        # Most differences are rounding, and one pair explains nearly all of those.
        if seed == 1:
            _allow_undefined(replay, groups, undefined)
            _allow_other_orders(replay, groups)
    return dict(+undefined)


def _attempt(replay: Replay, variant: Variant | None, programs: Any = None) -> Memory | None:
    """None if the change makes an assert fail or a loop run on: that explains nothing."""
    try:
        return replay.run(variant, programs)
    except EmulationError:
        return None


def _distance(group: Mismatches, values: Array) -> Array:
    return np.nan_to_num(np.abs(values.astype(F64) - group.expected.astype(F64)), posinf=0)


def _allow_rounding(replay: Replay, groups: list[Mismatches], seed: int) -> None:
    """Runs with random errors, and again with the opposite ones.

    Where the kernel is smooth, both move an element equally far. At a step, such as a `floor`, only
    one does, so the smaller move gives no room there. Rounding may truly cross a step, as in a
    quantisation after a sum, so the value across it is allowed too. An approximation that crosses
    one is reported: `floor(cos(x))` should not be 1 where the cosine is below 1.
    """
    approximates = seed % 2 == 1
    runs = [
        _attempt(replay, Variant(noise=sign, seed=seed, approximates=approximates))
        for sign in (1, -1)
    ]
    for group in groups:
        results = [group.values_in(memory) for memory in runs if memory]
        if not results:
            return
        room = MARGIN * np.minimum.reduce([_distance(group, values) for values in results])
        allowed = [group.expected] if approximates else [group.expected, *results]
        group.drop(np.logical_or.reduce([close(group.got, values, room) for values in allowed]))


def _allow_undefined(replay: Replay, groups: list[Mismatches], undefined: Counter[str]) -> None:
    for sign in (1, -1):
        if any(groups) and (memory := _attempt(replay, Variant(undefined=sign))):
            for group in groups:
                depends = ~close(group.values_in(memory), group.expected)
                undefined[group.origin.name] += int(np.count_nonzero(depends))
                group.drop(depends)


def _allow_other_orders(replay: Replay, groups: list[Mismatches]) -> None:
    """Allows what races, atomics and ties give when the order changes."""
    for variant, programs in _orders(replay):
        if any(groups) and (memory := _attempt(replay, variant, programs)):
            for group in groups:
                values = group.values_in(memory)
                room = MARGIN * _distance(group, values)
                group.drop(close(group.got, values, room))


def _orders(replay: Replay) -> Iterator[tuple[Variant | None, Any]]:
    yield Variant(reverses_reductions=True), None
    grid = three_axes(replay.launch.grid)
    if prod(grid) > 1:
        ascend = np.indices(grid).reshape(3, -1).T
        if prod(grid) > max(grid):
            yield None, ascend
        # Programs that wait for earlier ones cannot run backwards.
        if not replay.ttir.module.walk("scf.while"):
            yield None, ascend[::-1]
