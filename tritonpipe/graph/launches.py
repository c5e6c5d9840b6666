"""From the launches that a kernel states to those of each of its jobs."""

from dataclasses import replace

import msgspec

from tritonpipe.graph.grid import evaluate
from tritonpipe.graph.signature import scalar_type
from tritonpipe.model.bundle import Value
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.kernel import Kernel, StatedLaunch
from tritonpipe.model.launch import Launch, Tensor
from tritonpipe.model.location import Location

MAX_GRID_AXES = 3


def with_whole_launches(kernel: Kernel) -> Kernel:
    """The kernel with each launch spelled out, and every tensor checked and given its defaults."""
    if not (kernel.launches or kernel.grid or kernel.args or kernel.tensors):
        return kernel
    launches = tuple(
        StatedLaunch(
            site=launch.site or kernel.declared,
            grid=launch.grid or kernel.grid,
            args=kernel.args | launch.args,
            tensors=_completed(kernel.tensors | launch.tensors, kernel, at),
            count=launch.count,
        )
        for at, launch in enumerate(kernel.launches or [StatedLaunch()])
    )
    return msgspec.structs.replace(kernel, launches=launches)


def launches_of(kernel: Kernel, constexprs: dict[str, Value]) -> tuple[Launch, ...]:
    """Those of one job. The kernel has been through `with_whole_launches`."""
    return tuple(
        Launch(
            launch.site, _grid(kernel, at, constexprs), launch.args, launch.tensors, launch.count
        )
        for at, launch in enumerate(kernel.launches)
    )


def _place(kernel: Kernel, position: int, key: str) -> Location:
    return kernel.keys.get(key) or kernel.place_of(f"launches.{position}")


def _grid(kernel: Kernel, position: int, constexprs: dict[str, Value]) -> tuple[int, ...] | None:
    launch = kernel.launches[position]
    if launch.grid is None:
        return None
    # Whatever a program really passed is for the rules to judge.
    if kernel.recorded and all(isinstance(axis, int) for axis in launch.grid):
        return tuple(map(int, launch.grid[:MAX_GRID_AXES]))
    place = _place(kernel, position, "grid" if launch.grid == kernel.grid else "")
    grid = tuple(evaluate(axis, launch.args | constexprs, place) for axis in launch.grid)
    if len(grid) > MAX_GRID_AXES:
        raise InputError(f"a grid has at most {MAX_GRID_AXES} axes, not {len(grid)}", place)
    return grid


def _completed(written: dict[str, Tensor], kernel: Kernel, position: int) -> dict[str, Tensor]:
    def place(name: str) -> Location:
        is_kernels = written[name] is kernel.tensors.get(name)
        return _place(kernel, position, f"tensors.{name}" if is_kernels else "")

    tensors = {
        name: replace(tensor, dtype=_dtype(name, tensor, kernel, place(name)))
        for name, tensor in written.items()
    }
    for name, tensor in tensors.items():
        sharing = [other for other in tensors.values() if other.storage == tensor.storage]
        stated = sorted({other.storage_bytes for other in sharing} - {0})
        if len(stated) > 1 and not kernel.recorded:
            message = f"the storage '{tensor.storage}' has both {stated[0]} and {stated[1]} bytes"
            raise InputError(message, place(name), "give `storage-bytes` once")
        size = stated[-1] if stated else max(map(_end, sharing))
        # A recorded descriptor may well claim more than its tensor has.
        if _end(tensor) > size and not kernel.recorded:
            message = f"'{name}' ends at byte {_end(tensor)} of a storage of {size} bytes"
            raise InputError(message, place(name))
        tensors[name] = replace(tensor, storage_bytes=size)
    return tensors


def _end(tensor: Tensor) -> int:
    return tensor.span and (tensor.offset + tensor.span) * tensor.itemsize


def _dtype(name: str, tensor: Tensor, kernel: Kernel, place: Location) -> str:
    pointees = {
        argument: kind.partition(":")[0].removeprefix("*").removeprefix("k")
        for argument, kind in kernel.signature.items()
        if isinstance(kind, str) and kind.startswith("*")
    }
    if name in pointees:
        # A recorded tensor may differ, where the parameter's annotation gave the type.
        if kernel.recorded or not tensor.dtype:
            return tensor.dtype or pointees[name]
        if (dtype := scalar_type(tensor.dtype, place)) != pointees[name]:
            message = f"the tensor '{name}' is {dtype}, but the signature says {pointees[name]}"
            raise InputError(message, place, "leave out its `dtype`")
        return dtype
    # Descriptors, members of tuples and the arguments of IR have no plain pointer type.
    kind = kernel.signature.get(name.partition(".")[0])
    if kernel.bundle and not isinstance(kind, list) and "desc" not in str(kind):
        raise unknown("pointer argument", name, pointees, place)
    if not tensor.dtype:
        raise InputError(f"the tensor '{name}' needs a `dtype`", place, "such as dtype: fp16")
    return scalar_type(tensor.dtype, place)
