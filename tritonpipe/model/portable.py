"""Packed values, with a mark in place of the base directory wherever a string names it."""

import re
from typing import Any

import msgspec
from msgspec.msgpack import Encoder

from tritonpipe.model.base_dir import base_dir

_MARK = "\0base"


def portable(packed: bytes, encoder: Encoder) -> bytes:
    base = base_dir()
    if not base or base.encode() not in packed:
        return packed
    # Not where it is only a part of another name, as /src is of /usr/src and of /src2.
    whole = re.compile(rf"(?<![\w./-]){re.escape(base)}(?![\w.-])")
    return encoder.encode(_replaced(msgspec.msgpack.decode(packed), whole, _MARK))


def local(packed: bytes) -> bytes:
    base = base_dir()
    if not base or _MARK.encode() not in packed:
        return packed
    values = _replaced(msgspec.msgpack.decode(packed), re.compile(_MARK), base)
    return msgspec.msgpack.encode(values)


def _replaced(value: Any, old: re.Pattern[str], new: str) -> Any:
    if isinstance(value, str):
        return old.sub(lambda _: new, value)
    if isinstance(value, list):
        return [_replaced(member, old, new) for member in value]
    if isinstance(value, dict):
        return {_replaced(key, old, new): _replaced(own, old, new) for key, own in value.items()}
    return value
