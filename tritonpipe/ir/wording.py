"""Sizes, shapes and lists as findings spell them."""

from collections.abc import Sequence


def precise_size(count: int) -> str:
    """To four figures, for two sizes that are compared and may be only a few bytes apart."""
    return f"{count / 1024:.4g} KiB" if count >= 1024 else f"{count} B"


def dimensions(*parts: int | str | None, separator: str = "x") -> str:
    """Sizes or strides as MLIR prints them, such as `?x64`."""
    return separator.join("?" if part is None else str(part) for part in parts)


def signature_type(element: str) -> str:
    """An element type as signatures spell it: `fp32` for `f32`."""
    return f"fp{element[1:]}" if element.startswith("f") else element


def listed(words: Sequence[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
