"""How a kernel's signature maps to the arguments in its IR."""

from collections.abc import Mapping
from typing import Any


def passed_arguments(signature: Mapping[str, Any]) -> list[str]:
    """The names of the arguments that the IR has, in order. One that equals 1 is compiled in."""
    return [name for name, type in signature.items() if "1" not in str(type).split(":")[1:]]


def run_time_arguments(signature: Mapping[str, Any]) -> dict[str, str]:
    """The type of each argument that is not compiled in. A tuple's members are as in `sizes.0`."""
    flat: dict[str, str] = {}
    for name, type in signature.items():
        if isinstance(type, list | tuple):
            flat |= run_time_arguments({f"{name}.{at}": part for at, part in enumerate(type)})
        elif type != "constexpr" and passed_arguments({name: type}):
            flat[name] = type
    return flat
