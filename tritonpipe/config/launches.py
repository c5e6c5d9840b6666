"""From the `tensors` and `launches` of a kernel's entry to the model's classes."""

import math
import os
import re
from collections.abc import Callable, Mapping, Sequence
from functools import partial

from tritonpipe.config.schema import LaunchSection, TensorSection
from tritonpipe.model.errors import InputError
from tritonpipe.model.kernel import StatedLaunch
from tritonpipe.model.launch import Tensor
from tritonpipe.model.location import Location

Place = Callable[..., Location | None]
"""Where the key at a path, below the one being read, was written."""


def launches_from(
    sections: Sequence[LaunchSection], place: Place, folder: str
) -> tuple[StatedLaunch, ...]:
    return tuple(
        StatedLaunch(
            site=site_from(section.site, place(at, "site"), folder) if section.site else place(at),
            grid=tuple(section.grid) or None,
            args=section.args,
            tensors=tensors_from(section.tensors, partial(place, at, "tensors")),
            count=section.count,
        )
        for at, section in enumerate(sections)
    )


def tensors_from(
    sections: Mapping[str, TensorSection | list[int]], place: Place
) -> dict[str, Tensor]:
    """A `dtype` or a `storage_bytes` that is left out stays empty until the signature is known."""
    tensors = {}
    for name, written in sections.items():
        section = TensorSection(shape=written) if isinstance(written, list) else written
        shape = tuple(section.shape)
        strides = tuple(section.strides) or contiguous_strides(shape)
        if len(strides) != len(shape):
            message = f"'{name}' has {len(shape)} size(s) and {len(strides)} stride(s)"
            raise InputError(message, place(name, "strides"))
        storage = section.storage or name
        tensors[name] = Tensor(
            section.dtype, shape, strides, section.offset, storage, section.storage_bytes
        )
    return tensors


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(
        math.prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape))
    )


def site_from(written: str, place: Location | None, folder: str) -> Location:
    if (match := re.fullmatch(r"(.+?):([0-9]{1,9})(?::([0-9]{1,9}))?", written, re.DOTALL)) is None:
        raise InputError(f"'{written}' is not a line of a file", place, "write train.py:12")
    file = os.path.normpath(os.path.join(folder, match[1]))
    return Location(file, int(match[2]), int(match[3] or 0))
