"""Differences between two modules, whatever their locations and the names of their values."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from tritonpipe.backends.contract import Syntax
from tritonpipe.workbench.debug_info import without_locations

_STRING = r'"(?:[^"\\]|\\.)*"'
# Results, and the arguments of blocks and loops. A use has a space before its colon.
_DEFINED = re.compile(r"%[\w$.-]+(?=(?::\d+)?(?:, %[\w$.-]+)* = |: )")
_CONTEXT = 3

Line = tuple[str, str]
"""` `, `-` or `+`, and the text."""


def unified_diff(left: str, right: str, syntax: Syntax) -> list[str]:
    """The hunks, with no heading. Empty if the two are the same."""
    old, new = (without_locations(text, syntax).splitlines() for text in (left, right))
    lines = list(_aligned(old, new, _Pairing(syntax)))
    changed = [at for at, (mark, _) in enumerate(lines) if mark != " "]
    near = {at + step for at in changed for step in range(-_CONTEXT, _CONTEXT + 1)}
    output = []
    left_line = right_line = 1
    for at, (mark, text) in enumerate(lines):
        if at in near:
            if at == 0 or at - 1 not in near:
                output.append(f"@@ -{left_line} +{right_line} @@")
            output.append(mark + text)
        left_line += mark != "+"
        right_line += mark != "-"
    return output


def _aligned(left: list[str], right: list[str], names: "_Pairing") -> Iterator[Line]:
    """Lines are lined up blind to names. Two are the same if their names then pair up too."""
    blind = [list(map(names.blinded, side)) for side in (left, right)]
    # With autojunk, long listings stay quick: their commonest lines start no match.
    matcher = SequenceMatcher(None, blind[0], blind[1])
    for tag, start, end, other_start, other_end in matcher.get_opcodes():
        old, new = left[start:end], right[other_start:other_end]
        if tag != "equal":
            names.forget("\n".join(old), "\n".join(new))
            yield from (("-", line) for line in old)
            yield from (("+", line) for line in new)
            continue
        for one, other in zip(old, new, strict=True):
            yield from [(" ", other)] if names.agree(one, other) else [("-", one), ("+", other)]


class _Pairing:
    """Which value on the right stands for which on the left."""

    def __init__(self, syntax: Syntax) -> None:
        self._string_or_name = re.compile(f"{_STRING}|({syntax.local_name})")
        self._rightwards: dict[str, str] = {}
        self._leftwards: dict[str, str] = {}

    def blinded(self, line: str) -> str:
        return self._string_or_name.sub(lambda match: "%" if match[1] else match[0], line)

    def agree(self, left: str, right: str) -> bool:
        self.forget(left, right)
        agreed = True
        for one, other in zip(self._names(left), self._names(right), strict=False):
            if one not in self._rightwards and other not in self._leftwards:
                self._rightwards[one], self._leftwards[other] = other, one
            agreed &= (self._rightwards.get(one), self._leftwards.get(other)) == (other, one)
        return agreed

    def forget(self, left: str, right: str) -> None:
        """A name that is defined again, in another region, is another value."""
        for name in _DEFINED.findall(left):
            self._rightwards.pop(name, None)
        for name in _DEFINED.findall(right):
            self._leftwards.pop(name, None)

    def _names(self, line: str) -> Iterator[str]:
        return filter(None, self._string_or_name.findall(line))
