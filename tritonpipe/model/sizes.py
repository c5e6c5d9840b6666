"""Numbers of bytes, as findings and reports spell them."""


def size(count: int) -> str:
    """Such as `96 B`, `1.5 KiB` or `2 MiB`: to a tenth of the largest unit that fits."""
    for unit, scale in (("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{count} B"
