"""A traced thread's registers and memory."""

from __future__ import annotations

import ctypes
import errno
import os

from tritonpipe.worker.writes import linux
from tritonpipe.worker.writes.syscalls import Processor

_GETREGSET, _SETREGSET, _NT_PRSTATUS = 0x4204, 0x4205, 1
_RED_ZONE_BYTES = 128
_PATH_MAX = 4096
AT_FDCWD = -100


class Tracee:
    """Its methods need the thread to be stopped in a system call."""

    def __init__(self, thread: int, processor: Processor) -> None:
        self.thread = thread
        self._processor = processor
        self._registers = registers = (ctypes.c_long * processor.register_count)()
        self._vector = (ctypes.c_size_t * 2)(ctypes.addressof(registers), ctypes.sizeof(registers))
        self._memory: int | None = None
        self._free_stack = 0
        self._to_restore: dict[int, int] = {}

    def enter(self) -> int:
        """The number of the call that it is about to make."""
        self._transfer(_GETREGSET)
        self._free_stack = self._registers[self._processor.stack] - _RED_ZONE_BYTES
        return int(self._registers[self._processor.number])

    @property
    def must_leave(self) -> bool:
        """Whether the call was altered in a way that `leave` has to finish."""
        return bool(self._to_restore)

    def leave(self) -> None:
        """Compiled code counts on a call leaving its arguments' registers alone."""
        self._transfer(_GETREGSET)
        for register, value in self._to_restore.items():
            self._registers[register] = value
        self._to_restore = {}
        self._transfer(_SETREGSET)

    def close(self) -> None:
        if self._memory is not None:
            os.close(self._memory)

    def argument(self, position: int) -> int:
        return int(self._registers[self._processor.arguments[position]])

    def text(self, position: int) -> str:
        """The string that an argument points at, or "" for a null pointer."""
        if not (address := self.argument(position)):
            return ""
        for size in (256, _PATH_MAX):
            text, end, _ = self.read(address, size).partition(b"\0")
            if end:
                return os.fsdecode(text)
        raise linux.error(errno.ENAMETOOLONG)

    def path_of(self, position: int | None) -> str:
        """Of the descriptor in an argument, or with no argument, of the working folder."""
        descriptor = AT_FDCWD if position is None else ctypes.c_int(self.argument(position)).value
        link = "cwd" if descriptor == AT_FDCWD else f"fd/{descriptor}"
        try:
            return os.readlink(f"/proc/{self.thread}/{link}")
        except FileNotFoundError:
            raise linux.error(errno.EBADF) from None

    def replace_text(self, position: int, text: str) -> None:
        content = os.fsencode(text) + b"\0"
        self._free_stack -= len(content)
        self.write(self._free_stack, content)
        self._replace(position, self._free_stack)

    def skip(self, result: int) -> None:
        """Has the call do nothing, since -1 is neither a descriptor nor an address."""
        self._replace(0, -1)
        self._replace(1, -1)
        self._to_restore[self._processor.result] = result

    def read(self, address: int, size: int) -> bytes:
        return os.pread(self._opened_memory(), size, address)

    def write(self, address: int, content: bytes) -> None:
        if os.pwrite(self._opened_memory(), content, address) < len(content):
            raise linux.error(errno.EFAULT)

    def _opened_memory(self) -> int:
        if self._memory is None:
            self._memory = os.open(f"/proc/{self.thread}/mem", os.O_RDWR)
        return self._memory

    def _replace(self, position: int, value: int) -> None:
        register = self._processor.arguments[position]
        # On AArch64 the result comes back in the first argument's register.
        if register != self._processor.result:
            self._to_restore.setdefault(register, self._registers[register])
        self._registers[register] = value
        self._transfer(_SETREGSET)

    def _transfer(self, request: int) -> None:
        linux.call("ptrace", request, self.thread, _NT_PRSTATUS, self._vector)
