"""The rules about launches, for the accesses that only real data can decide."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import numpy as np

from tritonpipe.analysis.launches import Access, LaunchAnalysis, Undecided, Witness
from tritonpipe.analysis.launches.ascend import is_suspect, loaded_in_full
from tritonpipe.analysis.launches.checks import bounds, races
from tritonpipe.analysis.launches.forms import unpredictable
from tritonpipe.emulator import observer
from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.memory import Fault
from tritonpipe.ir import Module, Operation, user_location
from tritonpipe.model.finding import Finding
from tritonpipe.worker.emulate import findings

_MAX_WRITES = 1 << 24
"""For each store. Later ones are not compared."""


def fault_finding(analysis: LaunchAnalysis, fault: Fault) -> Finding:
    """As `check` reports it, if that can find it too."""
    for access in _accesses_at(analysis, fault):
        with suppress(Undecided):
            found = bounds.root_cause(analysis, access) or bounds.out_of_bounds(analysis, access)
            if found:
                return findings.with_count(found, fault.count)
    return findings.out_of_bounds(fault, analysis.launch)


def dropped_mask_findings(
    analysis: LaunchAnalysis, hivm: Module, faults: list[Fault]
) -> Iterator[Finding]:
    """Of HIVM's other reads past a tensor, which only pad rows, none is reported."""
    for fault in (fault for fault in faults if fault.kind == "load"):
        for access in _accesses_at(analysis, fault):
            if is_suspect(hivm, access):
                witness = Witness(
                    fault.program[: len(analysis.launch.grid or ())], (), fault.offset
                )
                yield loaded_in_full(analysis, access, {witness: fault.count})


def _accesses_at(analysis: LaunchAnalysis, fault: Fault) -> Iterator[Access]:
    for access in analysis.accesses:
        is_alike = (access.argument, access.kind) == (fault.argument, fault.kind)
        if is_alike and fault.argument and user_location(access.op) == fault.location:
            yield access


class AccessMonitor:
    """Records what these accesses do in one launch. Their addresses or masks depend on data."""

    def __init__(self, analysis: LaunchAnalysis, accesses: list[Access]) -> None:
        self._analysis, launch = analysis, analysis.launch
        locked = analysis.module.analysis(races.after_a_wait)
        self._stores = {
            access.op: access
            for access in accesses
            if access.kind == "store" and access.op not in locked and launch.programs != 1
        }
        self._views = {
            access.op: access
            for access in accesses
            if (tensor := analysis.tensor(access))
            and tensor.span * tensor.itemsize < tensor.storage_bytes
        }
        self._writes: dict[tuple[Operation, str], list[Array]] = defaultdict(list)
        self._sizes: dict[Operation, int] = defaultdict(int)
        self._reach: dict[Operation, tuple[int, int, int]] = {}
        """The lowest offset, the highest, and the highest at which a block starts."""
        self._overruns: dict[Operation, Witness] = {}

    @property
    def is_needed(self) -> bool:
        return bool(self._stores or self._views)

    def record(self, event: observer.Access) -> None:
        if event.operation in self._stores and self._sizes[event.operation] < _MAX_WRITES:
            self._record_store(event)
        if event.operation in self._views and event.mask.any():
            self._record_view(event)

    def findings(self) -> Iterator[Finding]:
        for (op, argument), writes in self._writes.items():
            yield from self._race(self._stores[op], argument, np.concatenate(writes, axis=1))
        for op, witness in self._overruns.items():
            yield self._outside_view(self._views[op], witness)

    def _outside_view(self, access: Access, witness: Witness) -> Finding:
        extent, (low, high, last_start) = self._analysis.extent(access), self._reach[access.op]
        parts = bounds.outside(access.kind, access.argument, witness, extent)
        is_ragged = low == 0 and last_start < extent
        is_ragged &= not bounds.is_copies_of_view(high + 1, extent)
        # A halo is read, and not written: this is an index such as the -1 of a padded slot.
        is_negative = witness.offset < 0 and access.kind != "load"
        if not is_ragged and not (is_negative and unpredictable([access.offset])):
            note = self._analysis.not_checked(access, bounds.RULE, bounds.ON_PURPOSE)
            return replace(note, details=parts["details"])
        parts["details"] += (bounds.in_storage(access),)
        return self._analysis.finding(bounds.RULE, access.op, **parts)

    def _record_store(self, event: observer.Access) -> None:
        counts = np.count_nonzero(event.mask.reshape(len(event.mask), -1), axis=1)
        programs = np.repeat(event.programs, counts, axis=0).T
        bits = event.values[event.mask].view(f"u{event.values.dtype.itemsize}")
        rows = np.vstack([event.offsets[event.mask], bits.astype(np.int64), programs])
        self._writes[event.operation, event.argument].append(rows)
        self._sizes[event.operation] += len(bits)

    def _record_view(self, event: observer.Access) -> None:
        op, extent = event.operation, self._analysis.extent(self._views[event.operation])
        offsets, mask = (part.reshape(len(part), -1) for part in (event.offsets, event.mask))
        asked, starts = offsets[mask], offsets[np.arange(len(mask)), mask.argmax(axis=1)]
        # Lanes that a gather sends far apart are no block, and have no ragged end.
        is_block = (
            (np.diff(event.offsets)[event.mask[..., 1:]] == 1).all()
            if event.mask.ndim > 1
            else False
        )
        last_start = int(starts[mask.any(axis=1)].max()) if is_block else extent
        low, high, start = self._reach.get(op, (extent, 0, 0))
        self._reach[op] = (
            min(low, int(asked.min())),
            max(high, int(asked.max())),
            max(start, last_start),
        )
        if op in self._overruns or (asked.min() >= 0 and asked.max() < extent):
            return
        # What leaves the storage too is reported by the emulator itself.
        before, after = bounds.storage_around(self._analysis, self._views[op])
        is_outside = (event.offsets < 0) | (event.offsets >= extent)
        is_outside &= event.mask & (event.offsets >= before) & (event.offsets < after)
        if is_outside.any():
            row, *lane = map(int, np.argwhere(is_outside)[0])
            offset = int(event.offsets[(row, *lane)])
            self._overruns[op] = Witness(self._program(event.programs[row]), tuple(lane), offset)

    def _race(self, access: Access, argument: str, writes: Array) -> Iterator[Finding]:
        writes = writes[:, np.argsort(writes[0], kind="stable")]
        same = writes[:, 1:] == writes[:, :-1]
        clashes = np.flatnonzero(same[0] & ~same[1] & ~same[2:].all(axis=0))
        if len(clashes):
            pair = writes[:, clashes[0] : clashes[0] + 2].T
            first, second = (Witness(self._program(row[2:]), (), int(row[0])) for row in pair)
            updates = self._analysis.updates(access)
            parts = races.race_parts(argument or "memory", first, second, updates)
            found = self._analysis.finding(races.RULE, access.op, **parts)
            yield found if updates else replace(found, severity="warning")

    def _program(self, ids: Array) -> tuple[int, ...]:
        return tuple(map(int, ids[: len(self._analysis.launch.grid or ())]))
