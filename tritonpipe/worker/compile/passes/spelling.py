"""Passes and their options as MLIR's tools spell them. The main process reads them too."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

_CALL = re.compile(r"-{0,2}(\w[\w-]*)(?:\s*\{(.*)\}|=(.*))?", re.DOTALL)
_NESTED = re.compile(r"[\w.]+\s*\((.*)\)", re.DOTALL)
_CLOSERS = {"(": ")", "{": "}", '"': '"', "'": "'"}


class Call(NamedTuple):
    """A pass, and the options that it is given."""

    name: str
    options: dict[str, str]

    def __str__(self) -> str:
        return f"{self.name}{{{self._spelled_options()}}}" if self.options else self.name

    @property
    def flag(self) -> str:
        return f"--{self.name}={self._spelled_options()}" if self.options else f"--{self.name}"

    def with_options(self, options: dict[str, str]) -> Call:
        return Call(self.name, self.options | options)

    def _spelled_options(self) -> str:
        return " ".join(
            f'{name}="{value}"' if " " in value and value[0] != "{" else f"{name}={value}"
            for name, value in self.options.items()
        )


def parse_call(text: str) -> Call:
    """Reads `-name='a=1 b'`, with any number of dashes, or `name{a=1 b}`. Raises ValueError."""
    match = _CALL.fullmatch(text.strip())
    if match is None:
        raise ValueError(f"'{text}' is not a pass: write name, or name='option=value ...'")
    return Call(match[1], parse_options(match[2] or match[3] or ""))


def parse_options(text: str) -> dict[str, str]:
    """An option with no value is a switch that is on."""
    parts = (part.partition("=") for part in _split(_unquoted(text), " \t\n"))
    return {name: _unquoted(value) if equals else "true" for name, equals, value in parts}


def parse_pipeline(text: str) -> list[Call]:
    """The passes of `builtin.module(a,tt.func(b))` in order. Each knows what it runs on."""
    calls = []
    for part in _split(text, ","):
        nested = _NESTED.fullmatch(part)
        calls += parse_pipeline(nested[1]) if nested else [parse_call(part)]
    return calls


def numbered(names: Sequence[str]) -> list[str]:
    """A name for each run of a pass: `cse#2` for the second, where there are several."""
    totals = Counter(names)
    seen: Counter[str] = Counter()
    labels = []
    for name in names:
        seen[name] += 1
        labels.append(f"{name}#{seen[name]}" if totals[name] > 1 else name)
    return labels


def pass_and_run(label: str) -> tuple[str, int]:
    """Reads what `numbered` writes. The run is 0 if the label names none."""
    match = re.fullmatch(r"(.*)#([1-9][0-9]{0,8})", label)
    return (match[1], int(match[2])) if match else (label, 0)


def _unquoted(text: str) -> str:
    return re.sub(r"""^(["'])(.*)\1$""", r"\2", text.strip())


def _split(text: str, separators: str) -> Iterator[str]:
    """Splits outside brackets and quotes."""
    awaited: list[str] = []
    start = 0
    for position, letter in enumerate(text + separators[0]):
        if awaited[-1:] == [letter]:
            awaited.pop()
        elif awaited and awaited[-1] in "\"'":
            continue
        elif letter in _CLOSERS:
            awaited.append(_CLOSERS[letter])
        elif letter in separators and not awaited:
            if part := text[start:position].strip():
                yield part
            start = position + 1
    if awaited:
        raise ValueError(f"'{text}' lacks a closing {awaited[-1]}")
