"""Values as a JSON report holds them."""

import math
from typing import Any


def finite(value: Any) -> Any:
    """JSON has no infinity or NaN, so they become the strings that `float` reads."""
    if isinstance(value, dict):
        return {key: finite(member) for key, member in value.items()}
    if isinstance(value, list | tuple):
        return [finite(member) for member in value]
    return str(value) if isinstance(value, float) and not math.isfinite(value) else value
