"""`@triton.jit` functions of the running program as kernels."""

import json
import os
from collections.abc import Mapping, Sequence
from typing import Any

import msgspec

from tritonpipe.config.launches import launches_from, tensors_from
from tritonpipe.config.schema import KernelKeys
from tritonpipe.model.bundle import ArgumentType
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
    matrix: Mapping[str, Sequence[Any]] | None = None,
    exclude: Sequence[Mapping[str, Any]] = (),
    env: Mapping[str, str] | None = None,
    targets: Sequence[str] = (),
) -> Kernel:
    """Takes the keys of a pipeline's entry. A constexpr may be a dtype or another jit function."""
    # Whoever holds such a function has imported Triton already.
    from tritonpipe.worker.bundle.lift import Lifter

    try:
        lifter = Lifter(fn)
    except TypeError as error:
        raise InputError(str(error)) from None
    values = lifter.values(constexprs or {})
    cells = {key: [lifter.value(value) for value in row] for key, row in (matrix or {}).items()}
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
        exclude=excluded,
        env=with_absolute_paths(env or {}),
        targets=listed(targets),
    )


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
