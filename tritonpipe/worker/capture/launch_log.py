"""The launches of one variant, in bounded memory."""

from __future__ import annotations

from collections.abc import Hashable, Iterator
from dataclasses import replace

from tritonpipe.model.launch import Launch

MAX_DISTINCT = 64
"""Past this many distinct launches, only the extremes are kept."""


class LaunchLog:
    """Counts equal launches. Keeps the first distinct ones, and those with an extreme size."""

    def __init__(self) -> None:
        self.total = 0
        self._launches: dict[Hashable, Launch] = {}
        self._counts: dict[Hashable, int] = {}
        self._first: set[Hashable] = set()
        self._extremes: dict[Hashable, tuple[float, Hashable]] = {}

    @property
    def launches(self) -> tuple[Launch, ...]:
        kept = self._launches.items()
        return tuple(replace(launch, count=self._counts[key]) for key, launch in kept)

    @property
    def omitted(self) -> int:
        return self.total - sum(self._counts.values())

    def add(self, launch: Launch) -> bool:
        """Tells whether it is one of the first distinct launches, and new."""
        self.total += launch.count
        # NaN does not equal itself, but its text does.
        key = (launch.site, launch.grid, repr(launch.args), *launch.tensors.items())
        if key in self._launches:
            self._counts[key] += launch.count
            return False
        is_early = len(self._first) < MAX_DISTINCT
        if is_early:
            self._first.add(key)
        self._launches[key], self._counts[key] = launch, launch.count
        beaten = self._update_extremes(key, launch)
        holders = {holder for _, holder in self._extremes.values()}
        for loser in {key, *beaten} - holders - self._first:
            del self._launches[loser], self._counts[loser]
        return is_early

    def _update_extremes(self, key: Hashable, launch: Launch) -> set[Hashable]:
        """Returns the launches that this one replaces as the largest or smallest in some way."""
        beaten = set()
        for measure, value in _measures(launch):
            for sign in (1, -1):
                best, holder = self._extremes.get((measure, sign), (float("-inf"), key))
                if sign * value > best:
                    self._extremes[measure, sign] = (sign * value, key)
                    beaten.add(holder)
        return beaten


def _measures(launch: Launch) -> Iterator[tuple[Hashable, float]]:
    """Each site, and each way of sharing storage, has a largest and a smallest launch too."""
    programs = launch.programs or 0
    yield ("site", launch.site), programs
    yield ("sharing", *(tensor.storage for tensor in launch.tensors.values())), programs
    yield from ((("grid", axis), size) for axis, size in enumerate(launch.grid or ()))
    yield from ((("argument", name), value) for name, value in launch.args.items())
    for name, tensor in launch.tensors.items():
        yield ("span", name), tensor.span
        yield ("offset", name), tensor.offset
        yield ("storage", name), tensor.storage_bytes
        yield from ((("size", name, axis), size) for axis, size in enumerate(tensor.shape))
        yield from ((("stride", name, axis), step) for axis, step in enumerate(tensor.strides))
