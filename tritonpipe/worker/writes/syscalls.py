"""The system calls that name a file, and the seccomp filter that stops a process at each."""

from __future__ import annotations

import ctypes
import errno
import os
import struct
from functools import cache
from typing import NamedTuple

from tritonpipe.worker.writes import linux

AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, AT_SYMLINK_FOLLOW, AT_EMPTY_PATH = 0x100, 0x200, 0x400, 0x1000

# A call's name, its numbers on x86-64 and on AArch64, what it does, and its arguments:
#   p  a path                  l  a path, whose last symbolic link is not followed
#   d  a descriptor: of the folder in which the next path starts, or else of the file itself
#   f  flags                   -  anything else
_TABLE = """
    open                2    -  open    pf
    openat            257   56  open    dpf
    creat              85    -  creat   p
    stat                4    -  look    p
    lstat               6    -  look    l
    newfstatat        262   79  look    dp-f
    statx             332  291  look    dpf
    statfs            137   43  look    p
    access             21    -  look    p
    faccessat         269   48  look    dp
    faccessat2        439  439  look    dp-f
    readlink           89    -  look    l
    readlinkat        267   78  look    dl
    getxattr          191    8  look    p
    lgetxattr         192    9  look    l
    listxattr         194   11  look    p
    llistxattr        195   12  look    l
    inotify_add_watch 254   27  look    -p
    chdir              80   49  look    p
    execve             59  221  look    p
    execveat          322  281  look    dp--f
    truncate           76   45  change  p
    chmod              90    -  change  p
    fchmod             91   52  change  d
    fchmodat          268   53  change  dp
    chown              92    -  change  p
    lchown             94    -  change  l
    fchown             93   55  change  d
    fchownat          260   54  change  dp--f
    utime             132    -  change  p
    utimes            235    -  change  p
    futimesat         261    -  change  dp
    utimensat         280   88  change  dp-f
    setxattr          188    5  change  p
    lsetxattr         189    6  change  l
    fsetxattr         190    7  change  d
    removexattr       197   14  change  p
    lremovexattr      198   15  change  l
    fremovexattr      199   16  change  d
    ioctl              16   29  change  d
    mkdir              83    -  create  l
    mkdirat           258   34  create  dl
    mknod             133    -  create  l
    mknodat           259   33  create  dl
    symlink            88    -  create  -l
    symlinkat         266   36  create  -dl
    link               86    -  link    ll
    linkat            265   37  link    dldlf
    rename             82    -  rename  ll
    renameat          264   38  rename  dldl
    renameat2         316  276  rename  dldlf
    unlink             87    -  unlink  l
    unlinkat          263   35  unlink  dlf
    rmdir              84    -  rmdir   l
    getcwd             79   17  getcwd  -
    bind               49  200  bind    -
    acct              163   89  absent  -
    chroot            161   51  absent  -
    mount             165   40  absent  -
    move_mount        429  429  absent  -
    pivot_root        155   41  absent  -
    open_by_handle_at 304  265  absent  -
    io_uring_setup    425  425  absent  -
    openat2           437  437  absent  -
"""
# From fchmodat2 on, calls fail as on an older kernel, since a new one may write.
_FIRST_UNKNOWN = 452
# FS_IOC_SETFLAGS and FS_IOC_FSSETXATTR change a file through a descriptor that only reads.
_CHANGING_IOCTLS = (0x40086602, 0x401C5820)

_LOAD, _IF_EQUAL, _IF_AT_LEAST, _IF_ANY_BIT, _RETURN = 0x20, 0x15, 0x35, 0x45, 0x06
_ALLOW, _TRACE, _ABSENT = 0x7FFF0000, 0x7FF00000, 0x00050000 | errno.ENOSYS
_NUMBER, _ARCHITECTURE, _ARGUMENTS = 0, 4, 16  # Offsets in `struct seccomp_data`.
_PR_SET_SECCOMP, _SECCOMP_MODE_FILTER = 22, 2

_Instruction = tuple[int, int, int, int]
"""Classic BPF: an operation, how many to skip if true and if false, and an operand."""


class Syscall(NamedTuple):
    name: str
    action: str
    arguments: str


class Processor(NamedTuple):
    """Registers are given by their places in what PTRACE_GETREGSET reads."""

    column: int
    audit_number: int
    register_count: int
    number: int
    arguments: tuple[int, ...]
    result: int
    stack: int

    def syscalls(self) -> dict[int, Syscall]:
        rows = map(str.split, _TABLE.strip().splitlines())
        known = (row for row in rows if row[self.column] != "-")
        return {int(row[self.column]): Syscall(row[0], *row[3:]) for row in known}


PROCESSORS = {
    "x86_64": Processor(1, 0xC000003E, 27, 15, (14, 13, 12, 7, 9, 8), 10, 19),
    "aarch64": Processor(2, 0xC00000B7, 34, 8, (0, 1, 2, 3, 4, 5), 0, 31),
}


@cache
def this_processor() -> Processor:
    if processor := PROCESSORS.get(os.uname().machine):
        return processor
    raise linux.error(errno.ENOSYS)


def install_filter() -> None:
    """For good, and for all descendants. With no tracer, the calls that it stops at fail."""
    code = b"".join(struct.pack("HBBI", *step) for step in _program(this_processor()))
    buffer = ctypes.create_string_buffer(code)
    program = struct.pack("HP", len(code) // 8, ctypes.addressof(buffer))
    linux.give_up_new_privileges()
    linux.call("prctl", _PR_SET_SECCOMP, _SECCOMP_MODE_FILTER, program, 0, 0)


def _program(processor: Processor) -> list[_Instruction]:
    program = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, processor.audit_number)]
    program += [_return(_ABSENT), (_LOAD, 0, 0, _NUMBER)]
    program += [(_IF_AT_LEAST, 0, 1, _FIRST_UNKNOWN), _return(_ABSENT)]
    for number, syscall in processor.syscalls().items():
        verdict = _verdict(syscall)
        program += [(_IF_EQUAL, 0, len(verdict), number), *verdict]
    return [*program, _return(_ALLOW)]


def _verdict(syscall: Syscall) -> list[_Instruction]:
    if syscall.name == "ioctl":
        first, second = _CHANGING_IOCTLS
        tests = [(_LOAD, 0, 0, _ARGUMENTS + 8), (_IF_EQUAL, 1, 0, first), (_IF_EQUAL, 0, 1, second)]
        return [*tests, _return(_TRACE), _return(_ALLOW)]
    if syscall.action == "look" and "f" in syscall.arguments:
        # This is how the C library does `fstat`, which is frequent and names no file.
        flags = (_LOAD, 0, 0, _ARGUMENTS + 8 * syscall.arguments.index("f"))
        return [flags, (_IF_ANY_BIT, 1, 0, AT_EMPTY_PATH), _return(_TRACE), _return(_ALLOW)]
    return [_return(_ABSENT if syscall.action == "absent" else _TRACE)]


def _return(verdict: int) -> _Instruction:
    return _RETURN, 0, 0, verdict
