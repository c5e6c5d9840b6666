"""Numbers of bytes, as findings and reports spell them."""

import math


def size(count: int, limit: float = math.inf) -> str:
    """Such as `96 B`, `1.5 KiB` or `2 MiB`: to a tenth of the largest unit that fits.

    One that is just over `limit` is never rounded down to it, and reads `192 KiB + 32 B`.
    """
    if count > limit and size(count) == size(int(limit)):
        return f"{size(count)} + {size(count - int(limit))}"
    for unit, scale in (("MiB", 1 << 20), ("KiB", 1 << 10)):
        if count >= scale:
            return f"{count / scale:.1f}".removesuffix(".0") + f" {unit}"
    return f"{count} B"
