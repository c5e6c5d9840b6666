"""A back end's options, as the back end itself completes them."""

from __future__ import annotations

import json
from typing import Any

from .protocol import Request
from .triton_api import backend_for, default_options, parsed_options


def resolve(request: Request) -> list[dict[str, Any]]:
    """For each set of options, `values` with all that follow from it, or an `error`."""
    backend = backend_for(**request.arguments["target"])
    defaults = default_options(backend)
    return [_resolve(backend, given, defaults) for given in request.arguments["sets"]]


def _resolve(backend: Any, given: dict[str, Any], defaults: dict[str, Any]) -> dict[str, Any]:
    for name, value in given.items():
        default = defaults.get(name)
        if isinstance(default, int) and not isinstance(value, (int, type(None))):
            wanted = "true or false" if isinstance(default, bool) else "a whole number"
            return {"error": f"{name} must be {wanted}, not {value!r}"}
    try:
        options = parsed_options(backend, given)
    except (AssertionError, TypeError, ValueError) as error:
        return {"error": str(error)}
    return {"values": json.loads(json.dumps(vars(options), default=str))}
