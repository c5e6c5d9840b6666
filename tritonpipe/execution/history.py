"""Each job's results when it last ran, from which the reasons for a rerun are told."""

from collections import defaultdict
from collections.abc import Mapping

import msgspec
from msgspec import Raw

from tritonpipe.graph.plan import PlannedJob
from tritonpipe.model.digest import digest
from tritonpipe.store.records import Record
from tritonpipe.store.store import Store, decoded

_Jobs = dict[str, Raw]
_Kernel = tuple[str, str]
_ENCODER = msgspec.msgpack.Encoder(order="deterministic")


class History:
    """A kernel's jobs share one file, since reading one for each would dominate a cached run."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._stored: dict[_Kernel, _Jobs] = {}
        self._changed: dict[_Kernel, _Jobs] = defaultdict(dict)

    def of(self, planned: PlannedJob) -> dict[str, str]:
        """The key of each stage's result."""
        stored = self._stored_for(planned)
        return (stored and decoded(stored, dict[str, str])) or {}

    def note(self, planned: PlannedJob, records: Mapping[str, Record]) -> None:
        keys = {name: record.key for name, record in records.items()}
        stored = self._stored_for(planned)
        # Most often nothing has changed, and encoding is quicker than decoding.
        if _encoded(keys) != stored and (latest := _encoded(self.of(planned) | keys)) != stored:
            self._changed[_kernel_of(planned)][planned.history_key] = latest

    def save(self) -> None:
        for kernel, jobs in self._changed.items():
            # Another run may have added some meanwhile.
            self._store.save("history", digest(kernel), self._load(kernel) | jobs)

    def _stored_for(self, planned: PlannedJob) -> Raw | None:
        kernel = _kernel_of(planned)
        if kernel not in self._stored:
            self._stored[kernel] = self._load(kernel)
        return self._stored[kernel].get(planned.history_key)

    def _load(self, kernel: _Kernel) -> _Jobs:
        return self._store.load("history", digest(kernel), _Jobs) or {}


def _encoded(keys: dict[str, str]) -> Raw:
    return Raw(_ENCODER.encode(keys))


def _kernel_of(planned: PlannedJob) -> _Kernel:
    return planned.job.kernel.location.file, planned.job.name
