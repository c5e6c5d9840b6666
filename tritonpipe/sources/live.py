"""`@triton.jit` functions of the running program as kernels."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from tritonpipe.config.launches import launches_from, tensors_from
from tritonpipe.config.schema import KernelKeys
from tritonpipe.model.bundle import ArgumentType, Bundle, Value
from tritonpipe.model.errors import InputError
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location
from tritonpipe.toolchains.environment import with_absolute_paths


def kernel_of(
    fn: Any,
    *,
    name: str | None = None,
    signature: Mapping[str, ArgumentType] | None = None,
    constexprs: Mapping[str, Any] | None = None,
    options: Mapping[str, Any] | None = None,
    args: Mapping[str, Any] | None = None,
    tensors: Mapping[str, Any] | None = None,
    grid: Sequence[int | str] | int | str | None = None,
    launches: Sequence[Mapping[str, Any]] = (),
    matrix: Mapping[str, Sequence[Any]] | Sequence[Any] | None = None,
    exclude: Sequence[Mapping[str, Any]] = (),
    env: Mapping[str, str] | None = None,
    targets: Sequence[str] = (),
) -> Kernel:
    """Takes the keys of a pipeline's entry. A constexpr may be a dtype or another jit function.

    `matrix` may also be a list of configs, as dicts or `triton.Config`s. With no such list, an
    autotuned function brings its own, unless all that they set is given.
    """
    # Whoever holds such a function has imported Triton already.
    from tritonpipe.worker.bundle.lift import Lifter

    try:
        lifter = Lifter(fn)
    except TypeError as error:
        raise InputError(str(error)) from None
    values = lifter.values(constexprs or {})
    rows, listed_configs = (matrix, []) if isinstance(matrix, Mapping) else ({}, matrix or [])
    cells = {key: [lifter.value(value) for value in row] for key, row in rows.items()}
    tuned = [] if listed_configs else _tuned_configs(fn, {*values, *cells, *(options or ())})
    configs = [lifter.values(_as_dict(config)) for config in (*listed_configs, *tuned)]
    excluded = tuple(map(lifter.values, exclude))
    stated = _checked({"tensors": tensors or {}, "launches": list(launches)})
    bundle = lifter.bundle
    return Kernel(
        name=name or bundle.name,
        location=Location(bundle.file, bundle.line),
        bundle=bundle,
        signature=dict(signature or {}),
        constexprs=values,
        options=dict(options or {}),
        args=dict(args or {}),
        tensors=tensors_from(stated.tensors, _nowhere),
        grid=None if grid is None else listed(grid),
        launches=launches_from(stated.launches, _nowhere, os.getcwd()),
        matrix=cells,
        configs=_completed(configs, lifter.bundle, values),
        autotune_groups=("autotune",) if len(tuned) > 1 else (),
        exclude=excluded,
        env=with_absolute_paths(env or {}),
        targets=listed(targets),
    )


def _tuned_configs(fn: Any, given: set[str]) -> list[dict[str, Any]]:
    """An autotuner's, less the values that the caller gives."""
    from tritonpipe.worker.bundle.jit_api import autotuner_configs

    configs = autotuner_configs(fn)
    tuned = {name for config in configs for name in config.kwargs}
    if tuned and tuned <= given:
        return []
    return [
        {name: value for name, value in _as_dict(config).items() if name not in given}
        for config in configs
    ]


def _as_dict(config: Any) -> dict[str, Any]:
    from tritonpipe.worker.bundle.jit_api import config_values

    if isinstance(config, Mapping):
        return dict(config)
    if not hasattr(config, "kwargs"):
        hint = 'give {"BLOCK": [64, 128]}, or a list of dicts or of triton.Config'
        raise InputError(f"the matrix holds {config!r}, which is not a config", hint=hint)
    return config_values(config)


def _completed(
    configs: list[dict[str, Value]], bundle: Bundle, constexprs: dict[str, Value]
) -> tuple[dict[str, Value], ...]:
    """A parameter that only some configs set has its default in the others."""
    swept = {name for config in configs for name in config} - constexprs.keys()
    for parameter in (parameter for parameter in bundle.parameters if parameter.name in swept):
        for config in configs:
            if parameter.name not in config and not parameter.has_default:
                raise InputError(f"the config {config} has no value for '{parameter.name}'")
            config.setdefault(parameter.name, parameter.default)
    return tuple(configs)


def _checked(keys: dict[str, Any]) -> KernelKeys:
    """By way of JSON, in which a tuple or a `torch.Size` is a list."""
    try:
        return msgspec.convert(json.loads(json.dumps(keys, default=str)), KernelKeys)
    except msgspec.ValidationError as error:
        raise InputError(f"bad argument of kernel(): {error}") from None


def _nowhere(*path: str | int) -> None:
    """Arguments have no line of their own, as keys in a file do."""


def listed(given: Any) -> tuple[Any, ...]:
    """As in a pipeline file, a single value may stand where a list goes."""
    return (given,) if isinstance(given, int | str) else tuple(given)
