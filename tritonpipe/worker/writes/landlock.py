"""Has the kernel refuse writes, for a process that cannot be traced."""

from __future__ import annotations

import os
import struct

from tritonpipe.worker.writes import linux

_CREATE_RULESET, _ADD_RULE, _RESTRICT_SELF = 444, 445, 446
_ASK_VERSION, _PATH_BENEATH = 1, 1
_WRITE_FILE, _REMOVE_AND_MAKE, _REFER, _TRUNCATE = 1 << 1, 0x1FF0, 1 << 13, 1 << 14
# Python's locks between processes live in /dev/shm.
_OPEN_FOLDERS = ("/dev", "/proc")


def refuse_writes_outside(scratch: str) -> None:
    """Raises OSError where there is no Landlock."""
    version = linux.call("syscall", _CREATE_RULESET, 0, 0, _ASK_VERSION)
    rights = _WRITE_FILE | _REMOVE_AND_MAKE
    rights |= (_REFER if version >= 2 else 0) | (_TRUNCATE if version >= 3 else 0)
    ruleset = linux.call("syscall", _CREATE_RULESET, struct.pack("Q", rights), 8, 0)
    for folder in (scratch, *_OPEN_FOLDERS):
        descriptor = os.open(folder, os.O_PATH)
        rule = struct.pack("=Qi", rights, descriptor)
        linux.call("syscall", _ADD_RULE, ruleset, _PATH_BENEATH, rule, 0)
        os.close(descriptor)
    linux.give_up_new_privileges()
    linux.call("syscall", _RESTRICT_SELF, ruleset, 0)
    os.close(ruleset)
