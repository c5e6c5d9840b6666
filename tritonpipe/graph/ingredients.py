"""The named parts of a key. A request's come from its fields, so none can be forgotten."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

from tritonpipe.model.digest import digest
from tritonpipe.toolchains.fingerprint import code_digest
from tritonpipe.worker.rpc.messages import Request

Ingredients = dict[str, str]
"""Hashes, by names that `named` has made."""

INPUT = "input"
_THE_STAGE = "the stage"
_MOST_NAMED_CHANGES = 3


def named(source: str, words: str) -> str:
    """`source` keeps equal words apart, and people see only the words."""
    return f"{source}:{words}"


def ingredients_of(request: Request[Any]) -> Ingredients:
    values: dict[str, object] = {
        named("class", _THE_STAGE): (type(request).__module__, type(request).__qualname__),
        named("code", "tritonpipe"): code_digest(request),
    }
    for field in fields(request):
        value, words = getattr(request, field.name), field.metadata.get("shown_as")
        if isinstance(value, dict) and not words:
            values |= {named(f".{field.name}", key): entry for key, entry in value.items()}
        else:
            values[named(f".{field.name}", words or _THE_STAGE)] = value
    return {name: digest(value) for name, value in values.items()}


def what_changed(before: Mapping[str, str], now: Mapping[str, str], needs: Sequence[str]) -> str:
    """Such as `num_warps changed`. Empty if nothing did."""
    inputs = {named(INPUT, str(position)): need for position, need in enumerate(needs)}
    changed = [
        inputs.get(name, _THE_STAGE) if name.startswith(f"{INPUT}:") else name.split(":", 1)[-1]
        for name in {**now, **before}
        if before.get(name) != now.get(name)
    ]
    return changes_in_words([_THE_STAGE] if _THE_STAGE in changed else changed)


def changes_in_words(changed: Sequence[str]) -> str:
    """`a changed`, `a and b changed`, or `a, b, c and 2 more changed`."""
    if not (names := list(dict.fromkeys(changed))):
        return ""
    more = len(names) - _MOST_NAMED_CHANGES
    *others, last = [*names[:_MOST_NAMED_CHANGES], f"{more} more"] if more > 1 else names
    return f"{', '.join(others)} and {last} changed" if others else f"{last} changed"
