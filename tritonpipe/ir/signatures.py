"""How a kernel's signature maps to the arguments in its IR."""

from collections.abc import Mapping
from typing import Any


def passed_arguments(signature: Mapping[str, Any]) -> list[str]:
    """The names of the arguments that the IR has, in order. One that equals 1 is compiled in."""
    return [name for name, type in signature.items() if "1" not in str(type).split(":")[1:]]
