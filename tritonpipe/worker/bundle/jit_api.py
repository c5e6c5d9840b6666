"""What bundles rely on in Triton's JIT, and how that differs between versions.

`tests/functional/test_bundles.py` checks it by comparing IR with that of the original module.
"""

from __future__ import annotations

import inspect
import sys
import textwrap
import traceback
from typing import Any

import triton
import triton.language as tl
from triton.compiler.code_generator import CodeGenerator
from triton.runtime import jit

from tritonpipe.model.bundle import JitIdentity
from tritonpipe.model.location import Location

IS_ASCEND = "ascend" in triton.backends.backends
BUILTIN_MARK = "__triton_builtin__"
"""The frontend asks every global for this as it looks the name up."""

_JIT_CALLABLE = getattr(jit, "JITCallable", jit.JITFunction)
_CONFIG_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


def jit_function_in(wrapper: Any) -> Any:
    """The `JITFunction` under any autotuner, heuristics or libentry, or None."""
    while isinstance(wrapper, jit.KernelInterface) and not isinstance(wrapper, jit.JITFunction):
        wrapper = getattr(wrapper, "fn", None)
    return wrapper if isinstance(wrapper, jit.JITFunction) else None


def autotuner_configs(wrapper: Any) -> list[Any]:
    """Those of the `@triton.autotune` around a function, if it has one."""
    while isinstance(wrapper, jit.KernelInterface) and not hasattr(wrapper, "configs"):
        wrapper = getattr(wrapper, "fn", None)
    return list(getattr(wrapper, "configs", ()))


def config_values(config: Any) -> dict[str, Any]:
    """The constexprs and options that a `triton.Config` sets."""
    options = {name: getattr(config, name, None) for name in _CONFIG_OPTIONS}
    given = {name: value for name, value in options.items() if value is not None}
    return {**config.kwargs, **given}


def decorator_of(value: Any) -> str | None:
    """`jit`, `gluon` or `constexpr_function`, if one of those made this."""
    if isinstance(value, jit.JITFunction):
        return "gluon" if getattr(value, "is_gluon", bool)() else "jit"
    return "constexpr_function" if isinstance(value, _JIT_CALLABLE) else None


def with_decorator_options(kernel: Any, given: dict[str, Any]) -> dict[str, Any]:
    """A launch overrides `@jit(debug=)`. triton-ascend's `@jit(options=)` overrides a launch."""
    debug = {"debug": True} if getattr(kernel, "debug", None) else {}
    return debug | given | _from_knobs() | (getattr(kernel, "bishengir_option", None) or {})


def _from_knobs() -> dict[str, Any]:
    """Unlike other knobs, this one sets no variable when a script assigns to it."""
    is_on = not IS_ASCEND and triton.knobs.runtime.debug
    return {"debug": True} if is_on and not triton.knobs.getenv_bool("TRITON_DEBUG", False) else {}


def identity_of(kernel: Any, keys: dict[str, str]) -> JitIdentity | None:
    fixed = tuple(parameter.name for parameter in kernel.params if parameter.do_not_specialize)
    return None if IS_ASCEND else JitIdentity(triton.__version__, keys, fixed)


def cache_key_of(value: Any) -> str | None:
    """None also for a function that the JIT would refuse to hash, and so to launch."""
    if IS_ASCEND or not decorator_of(value):
        return None
    try:
        return str(value.cache_key)
    except Exception:
        value.hash = None  # Triton leaves a placeholder there.
        return None


def has_allocator() -> bool:
    """Whether `triton.set_allocator` was called. True for a Triton that has no such thing."""
    module: Any = sys.modules.get("triton.runtime._allocation")
    return module is None or not isinstance(module._allocator.get(), module.NullAllocator)


def source_of(value: Any) -> tuple[str, int]:
    """A function's text from its `def` on, indented as in its file, and the line of the `def`."""
    if hasattr(value, "raw_src"):
        lines, first = value.raw_src, value.starting_line_number
    else:
        lines, first = inspect.getsourcelines(value.fn if decorator_of(value) else value)
    start = next(at for at, line in enumerate(lines) if line.lstrip().startswith("def "))
    if not decorator_of(value):
        return "".join(lines[start:]), first + start
    # Tests and code generators edit `src` after the fact.
    return textwrap.indent(value.src, lines[start].partition("def ")[0]), first + start


def decorate(function: Any, decorator: str, noinline: bool, identity: str) -> Any:
    if decorator == "jit":
        decorated = jit.JITFunction(function, noinline=noinline or None)
    elif decorator == "gluon" and not IS_ASCEND:
        from triton.experimental import gluon

        decorated = gluon.jit(function, noinline=noinline or None)
    elif decorator == "constexpr_function" and hasattr(triton, decorator):
        decorated = triton.constexpr_function(function)
    elif decorator == "builtin":
        setattr(function, BUILTIN_MARK, True)
        return function
    elif decorator == "none":
        return function
    else:
        raise NotImplementedError(
            "Gluon is only for NVIDIA and AMD GPUs"
            if decorator == "gluon"
            else f"triton-ascend has no @triton.{decorator}"
        )
    # Left to hash it, Triton would touch every global, even those in branches never taken.
    decorated.hash = identity
    return decorated


def aggregate_members(value: Any) -> dict[str, Any] | None:
    """The methods that an `@aggregate` class was written with, or None if this is not one."""
    if not (isinstance(value, type) and getattr(value, "__triton_aggregate__", False)):
        return None
    members = {member.__name__: member for member in value.hash_attrs}  # type: ignore[attr-defined]
    return {
        name: member
        for name, member in members.items()
        if not member.__module__.startswith("triton.")
    }


def aggregate_fields(value: Any) -> dict[str, Any]:
    annotations = getattr(value, "__annotations__", None)
    # Triton 3.6 keeps the class as written only in a closure.
    written = inspect.getclosurevars(value.__setattr__).nonlocals.get("cls")
    return dict(written.__annotations__ if written else annotations or {})


def aggregate(written: type) -> Any:
    if not hasattr(tl.core, "_aggregate"):
        raise NotImplementedError("triton-ascend has no aggregates")
    return tl.core._aggregate(written)


def call_from_builtin(function: Any, generator: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Calls a builtin or a `JITFunction` as the frontend would.

    `kwargs` has what the frontend gave the caller: `_builder`, or from Triton 3.4 `_semantic`.
    """
    if isinstance(function, jit.JITFunction):
        own = {name: kwargs[name] for name in kwargs if name not in ("_builder", "_semantic")}
        return generator.call_JitFunction(function, list(args), own)
    if "_generator" in inspect.signature(function).parameters:
        kwargs = {**kwargs, "_generator": generator}
    return function(*args, **kwargs)


def places_in(error: BaseException) -> list[Location]:
    """Where the frontend was in each function as an error passed through it, outermost first."""
    frames = (frame for frame, _ in traceback.walk_tb(error.__traceback__))
    owners = {id(owner): owner for owner in (frame.f_locals.get("self") for frame in frames)}
    return [current_place(owner) for owner in owners.values() if isinstance(owner, CodeGenerator)]


def current_place(generator: Any) -> Location:
    return Location(generator.file_name, generator.begin_line + generator.cur_node.lineno)
