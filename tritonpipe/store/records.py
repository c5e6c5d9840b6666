"""Stages' results, found again by what they depended on."""

from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any

from msgspec import Struct

from tritonpipe.model.digest import digest
from tritonpipe.model.failure import Failure, Outcome
from tritonpipe.model.figure import Figure
from tritonpipe.model.finding import Finding
from tritonpipe.store.memo import Dependencies
from tritonpipe.store.store import Blob, Store
from tritonpipe.worker.rpc.messages import Answer, Observed

Names = tuple[str, ...]
_RECORDS_IN_MEMORY = 4096


class Record(Struct, frozen=True, kw_only=True):
    key: str
    ingredients: dict[str, str]
    reads: dict[str, str]
    """Hashes of the facts that the stage read."""
    dependencies: Dependencies | None
    """What else it looked at, as a Python pass may."""
    published: str
    """A hash of all that later stages can see."""
    files: dict[str, Blob]
    metrics: dict[str, int]
    figures: dict[str, Figure] = {}
    findings: tuple[Finding, ...]
    outcome: Outcome
    failure: Failure | None
    seconds: float


def facts_read(facts: Mapping[str, Any], names: Iterable[str]) -> dict[str, list[Any]]:
    """A fact that is absent differs from one that is None."""
    return {name: [facts[name]] if name in facts else [] for name in names}


def result_key(recipe: str, facts: Mapping[str, Any], names: Iterable[str]) -> str:
    """`recipe` is the hash of the ingredients, and `names` are the facts that the stage read."""
    return digest(recipe, facts_read(facts, names))


def hashed(values: Mapping[str, object]) -> dict[str, str]:
    return {name: digest(value) for name, value in values.items()}


class Records:
    """One run's view of the stored results.

    Which facts a stage reads can depend on its input, so each action's `identity` has a short
    list of the sets that it has been seen to read. A look-up tries the key that each set gives.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._read_sets: dict[str, list[Names]] = {}
        self._intact: set[Blob] = set()
        self._recent = lru_cache(_RECORDS_IN_MEMORY)(self._load_whole)

    def find(self, identity: str, recipe: str, facts: Mapping[str, Any]) -> Record | None:
        for names in self.read_sets(identity):
            try:
                return self._recent(result_key(recipe, facts, names))
            except LookupError:
                continue
        return None

    def get(self, key: str) -> Record | None:
        """A record whose files may be gone."""
        return self._store.load("results", key, Record)

    def add(
        self,
        identity: str,
        ingredients: dict[str, str],
        facts: Mapping[str, Any],
        answer: Answer[Any],
    ) -> Record:
        """Stores the answer's files, and the answer too if it would come out the same again."""
        files = {role: self._store.put(file) for role, file in answer.files.items()}
        self._intact.update(files.values())
        record = Record(
            key=result_key(digest(ingredients), facts, answer.facts_read),
            ingredients=ingredients,
            reads=hashed(facts_read(facts, answer.facts_read)),
            dependencies=Dependencies.of(answer.observed)
            if answer.observed != Observed()
            else None,
            published=digest(files, answer.metrics, answer.outcome, answer.failure),
            files=files,
            metrics=answer.metrics,
            figures=answer.figures,
            findings=answer.findings,
            outcome=answer.outcome,
            failure=answer.failure,
            seconds=answer.seconds,
        )
        if answer.repeatable:
            self._note_read_set(identity, answer.facts_read)
            self._store.save("results", record.key, record)
        return record

    def read_sets(self, identity: str) -> list[Names]:
        if identity not in self._read_sets:
            self._read_sets[identity] = self._stored_read_sets(identity)
        return self._read_sets[identity]

    def _stored_read_sets(self, identity: str) -> list[Names]:
        return self._store.load("reads", identity, list[Names]) or []

    def _note_read_set(self, identity: str, names: Names) -> None:
        known = self.read_sets(identity)
        if names not in known:
            # Another run may have added some meanwhile.
            known[:] = dict.fromkeys([*known, names, *self._stored_read_sets(identity)])
            self._store.save("reads", identity, known)

    def _load_whole(self, key: str) -> Record:
        """Raises on a miss, so that `lru_cache` forgets it."""
        record = self.get(key)
        if record is None or not all(map(self._is_intact, record.files.values())):
            raise LookupError(key)
        if record.dependencies and record.dependencies.changed():
            raise LookupError(key)
        return record

    def _is_intact(self, blob: Blob) -> bool:
        if blob not in self._intact and self._store.get(blob) is not None:
            self._intact.add(blob)
        return blob in self._intact
