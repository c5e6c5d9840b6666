"""Shapes as findings spell them."""


def dimensions(*parts: int | str | None, separator: str = "x") -> str:
    """Sizes or strides as MLIR prints them, such as `?x64`."""
    return separator.join("?" if part is None else str(part) for part in parts)
