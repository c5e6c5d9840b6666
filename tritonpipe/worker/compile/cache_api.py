"""How Triton's JIT names and describes an entry of its cache, by way of its private API.

`tests/functional/test_export.py` has the real JIT look for what is exported.
"""

from __future__ import annotations

import hashlib
import json
import platform
import re
import sys
from types import SimpleNamespace
from typing import Any

import triton
from triton._C.libtriton import get_cache_invalidating_env_vars
from triton.compiler.compiler import ASTSource
from triton.runtime.cache import _base32, get_cache_key

from tritonpipe.worker.bundle.restore import restore
from tritonpipe.worker.compile.messages import CacheEntry, DescribeEntry
from tritonpipe.worker.compile.triton_api import HINT_LETTERS, backend_for, parsed_options
from tritonpipe.worker.rpc.context import Refusal, TaskContext

_LONGEST_STEM = 150


def describe_entry(request: DescribeEntry, task: TaskContext) -> CacheEntry:
    backend = backend_for(request.target.triton)
    # The JIT parses the options, and `triton.compile` parses the outcome again.
    options = backend.parse_options(vars(parsed_options(backend, task.options)))
    invalidating = get_cache_invalidating_env_vars().items()
    variables = {name: value for name, value in invalidating if name in request.variables}
    source = _source(request, backend)
    key = hashlib.sha256(get_cache_key(source, backend, options, variables).encode()).hexdigest()
    metadata = {"hash": key, "target": backend.target, **vars(options), **variables}
    metadata |= {"triton_version": triton.__version__, **request.written}
    python = f"Python {sys.version_info.major}.{sys.version_info.minor}"
    return CacheEntry(
        folder=_base32(key),
        stem=source.name[:_LONGEST_STEM],
        metadata=json.dumps(metadata, default=vars),
        wheel=f"triton {triton.__version__}, in its wheel for {python} on {platform.machine()}",
        variables=variables,
    )


def _source(request: DescribeEntry, backend: Any) -> Any:
    """The `ASTSource` that the JIT makes for a launch with this signature."""
    bundle, identity = request.bundle, request.bundle.identity
    if not identity or identity.triton != triton.__version__:
        raise Refusal(
            f"it was not captured with triton {triton.__version__}, whose key for it is unknown",
            help="export from its source, or capture it again with that --toolchain",
        )
    if bundle.name not in identity.keys:
        raise Refusal("Triton's JIT cannot hash this function, so it cannot launch it either")
    restored = restore(bundle)
    function, arguments, specialization = restored.function, {}, []
    for name in function.arg_names:
        written = request.constexprs.get(name)
        value = restored.value(written)
        if isinstance(written, dict) and written.get("function") in identity.keys:
            value = SimpleNamespace(cache_key=identity.keys[written["function"]])
        spelling = request.signature.get(name, "constexpr")
        kind, hint, arguments[name] = _specialized(spelling, value)
        is_plain = name in identity.unspecialized and isinstance(kind, str) and kind != "constexpr"
        specialization.append((kind, None if is_plain else hint))
    _, *parts = function._pack_args(backend, {}, arguments, specialization, {})
    source = ASTSource(function, *parts)
    source.fn = SimpleNamespace(cache_key=identity.keys[bundle.name])
    return source


def _specialized(spelling: Any, value: Any) -> tuple[Any, Any, Any]:
    """An argument's type and hint as the JIT's binder gives them, and its value if that counts."""
    if isinstance(spelling, list):
        members = list(map(_specialized, spelling, value or [None] * len(spelling)))
        make = getattr(value, "_make", tuple)
        kinds, hints, values = (make(member[part] for member in members) for part in range(3))
        return kinds, hints, values
    kind, *names = spelling.split(":")
    if kind == "constexpr" or "1" in names:
        constant = 1 if "1" in names else value
        return "constexpr", constant, constant
    kind = re.sub(r"^(\*k?)?i1$", r"\1u1", kind)
    has_hint = kind != "u1" and re.match(r"\*|[iu]\d", kind)
    return kind, "".join(HINT_LETTERS[name] for name in names) if has_hint else None, None
