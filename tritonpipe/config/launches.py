"""From the `tensors` and `launches` of a kernel's entry to the model's classes."""

import math
import os
import re
from collections.abc import Mapping, Sequence

from tritonpipe.config.document import Document, KeyPath
from tritonpipe.config.schema import LaunchSection, TensorSection
from tritonpipe.model.errors import InputError
from tritonpipe.model.kernel import StatedLaunch
from tritonpipe.model.launch import Tensor
from tritonpipe.model.location import Location


def launches_from(
    sections: Sequence[LaunchSection], document: Document, path: KeyPath
) -> tuple[StatedLaunch, ...]:
    return tuple(
        StatedLaunch(
            site=_site(section.site, document, (*path, at)),
            grid=tuple(section.grid) or None,
            args=section.args,
            tensors=tensors_from(section.tensors, document, (*path, at, "tensors")),
            count=section.count,
        )
        for at, section in enumerate(sections)
    )


def tensors_from(
    sections: Mapping[str, TensorSection | list[int]], document: Document, path: KeyPath
) -> dict[str, Tensor]:
    """A `dtype` or a `storage_bytes` that is left out stays empty until the signature is known."""
    tensors = {}
    for name, written in sections.items():
        section = TensorSection(shape=written) if isinstance(written, list) else written
        shape = tuple(section.shape)
        strides = tuple(section.strides) or contiguous_strides(shape)
        if len(strides) != len(shape):
            message = f"'{name}' has {len(shape)} size(s) and {len(strides)} stride(s)"
            raise InputError(message, document.place(*path, name, "strides"))
        storage = section.storage or name
        tensors[name] = Tensor(
            section.dtype, shape, strides, section.offset, storage, section.storage_bytes
        )
    return tensors


def contiguous_strides(shape: Sequence[int]) -> tuple[int, ...]:
    return tuple(
        math.prod(max(size, 1) for size in shape[axis + 1 :]) for axis in range(len(shape))
    )


def _site(written: str, document: Document, path: KeyPath) -> Location:
    if not written:
        return document.place(*path)
    if (match := re.fullmatch(r"(.+):([0-9]{1,9})", written, re.DOTALL)) is None:
        place = document.place(*path, "site")
        raise InputError(f"'{written}' is not a line of a file", place, "write train.py:12")
    file = os.path.join(os.path.dirname(document.file), match[1])
    return Location(os.path.normpath(file), int(match[2]))
