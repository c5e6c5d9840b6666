"""The C library, for the calls that Python does not wrap."""

from __future__ import annotations

import ctypes
import os
from typing import Any

_LIBC = ctypes.CDLL(None, use_errno=True)
_PR_SET_NO_NEW_PRIVS = 38


def call(function: str, *arguments: Any) -> int:
    """Integers are passed at the width of a pointer."""
    widened = [ctypes.c_long(value) if isinstance(value, int) else value for value in arguments]
    result: int = getattr(_LIBC, function)(*widened)
    if result == -1:
        raise error(ctypes.get_errno())
    return result


def error(number: int) -> OSError:
    return OSError(number, os.strerror(number))


def give_up_new_privileges() -> None:
    """Without root, seccomp and Landlock both require this."""
    call("prctl", _PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0)
