"""Runs Python under the guard on writes, on the machines that users have.

`python guarding.py SCRATCH CODE [nobody] [REFUSED_CALL...]`, where no SCRATCH means no guard.
"""

import ctypes
import errno
import os
import struct
import sys
from pathlib import Path

NOBODY = 65534
_NUMBERS = {"unshare": (272, 97), "mount": (165, 40), "ptrace": (101, 117), "landlock": (444, 444)}


def refuse(*calls):
    """As a container's seccomp profile does, for this process and its descendants."""
    steps = [(0x20, 0, 0, 0)]
    for call in calls:
        number = _NUMBERS[call][os.uname().machine == "aarch64"]
        steps += [(0x15, 0, 1, number), (0x06, 0, 0, 0x50000 | errno.EPERM)]
    steps.append((0x06, 0, 0, 0x7FFF0000))
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    _prctl(38, 1)
    _prctl(22, 2, struct.pack("HP", len(steps), ctypes.addressof(code)))


def snapshot(folder):
    """All that a write could change. Reading may change a file's atime."""
    states = {}
    for path in (folder, *Path(folder).rglob("*")):
        found = path.lstat()
        content = path.read_bytes() if path.is_file() and not path.is_symlink() else None
        states[path] = (found.st_mode, found.st_ino, found.st_mtime_ns, found.st_ctime_ns, content)
    return states


def _prctl(*arguments):
    padded = (*arguments, 0, 0, 0)[:5]
    widened = (ctypes.c_long(value) if isinstance(value, int) else value for value in padded)
    assert ctypes.CDLL(None).prctl(*widened) == 0


def main(scratch, code, *flags):
    from tritonpipe.worker.writes.guard import guard_files

    # The other user may be unable to read this Python's library.
    names = {}
    imports, _, body = code.strip().partition("\n")
    exec(imports, names)
    if "nobody" in flags and os.getuid() == 0:
        os.setgid(NOBODY)
        os.setuid(NOBODY)
        _prctl(4, 1)  # PR_SET_DUMPABLE, as after an exec.
    refuse(*(flag for flag in flags if flag != "nobody"))
    if scratch:
        guard_files(scratch, print)
    exec(body, names)


if __name__ == "__main__":
    main(*sys.argv[1:])
