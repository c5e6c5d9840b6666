"""A back end's options, as the back end itself completes them."""

from __future__ import annotations

import json
from typing import Any

from tritonpipe.worker.compile.messages import ResolvedOptions, ResolveOptions
from tritonpipe.worker.compile.triton_api import backend_for, default_options, parsed_options
from tritonpipe.worker.rpc.context import TaskContext


def resolve(request: ResolveOptions, task: TaskContext) -> list[ResolvedOptions]:
    backend = backend_for(request.target.triton)
    defaults = default_options(backend)
    return [_resolve(backend, given, defaults) for given in request.option_sets]


def _resolve(backend: Any, given: dict[str, Any], defaults: dict[str, Any]) -> ResolvedOptions:
    for name, value in given.items():
        default = defaults.get(name)
        if isinstance(default, int) and not isinstance(value, (int, type(None))):
            wanted = "true or false" if isinstance(default, bool) else "a whole number"
            return ResolvedOptions(error=f"{name} must be {wanted}, not {value!r}")
    try:
        options = parsed_options(backend, given)
    except (AssertionError, TypeError, ValueError) as error:
        return ResolvedOptions(error=str(error))
    return ResolvedOptions(json.loads(json.dumps(vars(options), default=str)))
