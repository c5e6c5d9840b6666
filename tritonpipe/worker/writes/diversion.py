"""What becomes of each system call: it goes ahead, is given another path, or is done here."""

from __future__ import annotations

import errno
import os
import socket
import stat
import sys

from tritonpipe.model.installed import in_site_folder, in_standard_library
from tritonpipe.worker.writes.linux import error
from tritonpipe.worker.writes.log import Event, Log
from tritonpipe.worker.writes.shadow import Place, Shadow
from tritonpipe.worker.writes.syscalls import (
    AT_REMOVEDIR,
    AT_SYMLINK_FOLLOW,
    AT_SYMLINK_NOFOLLOW,
    Syscall,
)
from tritonpipe.worker.writes.tracee import Tracee

_WRITING = os.O_WRONLY | os.O_RDWR | os.O_TRUNC
_EXCLUSIVE = os.O_CREAT | os.O_EXCL
_RENAME_NOREPLACE = 1
_SOCKET_ADDRESS_BYTES = 110


class Call:
    """A system call that is about to be made. `paths` are absolute, or "" for a descriptor."""

    def __init__(self, tracee: Tracee, syscall: Syscall) -> None:
        self.tracee = tracee
        self.kinds = kinds = syscall.arguments
        self.flags = tracee.argument(kinds.index("f")) & 0xFFFFFFFF if "f" in kinds else 0
        self.positions = [at for at, kind in enumerate(kinds) if kind in "pl"]
        self.paths = [self._path(at) for at in self.positions] or [""]

    def _path(self, position: int) -> str:
        path = self.tracee.text(position)
        if not path or path.startswith("/"):
            return path
        has_folder = self.kinds[position - 1 : position] == "d"
        return os.path.join(self.tracee.path_of(position - 1 if has_folder else None), path)

    @property
    def follows(self) -> bool:
        return "p" in self.kinds and not self.flags & AT_SYMLINK_NOFOLLOW


class Diversion:
    def __init__(self, scratch: str, log: Log, worker: int) -> None:
        self._shadow = Shadow(scratch, log)
        self._log = log
        self._worker = worker
        self._noted: set[tuple[Event, str]] = set()

    def handle(self, tracee: Tracee, syscall: Syscall) -> None:
        try:
            call = Call(tracee, syscall)
            if tracee.thread == self._worker and all(map(_is_library_bytecode, call.paths)):
                return
            for path in filter(None, call.paths):
                self._note("looked" if syscall.action == "look" else "opened", path)
            getattr(self, f"_{syscall.action}")(call)
        except ProcessLookupError:
            raise
        except OSError as failure:
            tracee.skip(-(failure.errno or errno.EIO))

    def _look(self, call: Call) -> None:
        if call.paths[0] and not self._shadow.is_empty:
            place = self._find(call, call.follows)
            self._send(call, place, self._shadow.to_read(place))

    def _creat(self, call: Call) -> None:
        call.flags = os.O_CREAT | os.O_WRONLY | os.O_TRUNC
        self._open(call)

    def _open(self, call: Call) -> None:
        flags, shadow = call.flags, self._shadow
        if flags & os.O_DIRECTORY and not flags & (os.O_PATH | _WRITING):
            self._log.add("listed", os.path.normpath(shadow.unshadowed(call.paths[0])))
        if shadow.is_empty and not flags & (_WRITING | os.O_CREAT):
            return
        is_exclusive = flags & _EXCLUSIVE == _EXCLUSIVE
        place = self._find(call, not (is_exclusive or flags & os.O_NOFOLLOW))
        if flags & os.O_PATH:
            path = shadow.to_read(place)
        elif flags & os.O_TMPFILE == os.O_TMPFILE:
            path = shadow.to_change(place)
        elif is_exclusive or (flags & os.O_CREAT and not place.mode):
            path = shadow.to_create(place)
        elif flags & _WRITING and stat.S_ISREG(place.mode):
            if place.original and not os.access(place.original, os.W_OK):
                raise error(errno.EACCES)
            path = shadow.to_change(place, keep_content=not flags & os.O_TRUNC)
        else:
            path = shadow.to_list(place) if stat.S_ISDIR(place.mode) else shadow.to_read(place)
        self._send(call, place, path)

    def _change(self, call: Call) -> None:
        if call.paths[0]:
            place = self._find(call, call.follows)
            self._send(call, place, self._shadow.to_change(place))
        elif "d" in call.kinds:
            # Only a descriptor that reads can be of a real file, and it cannot be sent elsewhere.
            path = call.tracee.path_of(0)
            if path.startswith("/") and os.path.lexists(path) and not self._shadow.is_exempt(path):
                call.tracee.skip(0)

    def _create(self, call: Call) -> None:
        place = self._find(call, False)
        self._send(call, place, self._shadow.to_create(place))

    def _link(self, call: Call) -> None:
        source = self._find(call, bool(call.flags & AT_SYMLINK_FOLLOW))
        self._send(call, source, self._shadow.to_change(source))
        target = self._find(call, False, 1)
        self._send(call, target, self._shadow.to_create(target), 1)

    def _rename(self, call: Call) -> None:
        source, target = self._find(call, False), self._find(call, False, 1)
        if call.flags & ~_RENAME_NOREPLACE:
            raise error(errno.EINVAL)
        if call.flags and target.mode:
            raise error(errno.EEXIST)
        if source.path != target.path or not source.mode:
            self._shadow.rename(source, target)
        call.tracee.skip(0)

    def _unlink(self, call: Call) -> None:
        self._shadow.remove(self._find(call, False), bool(call.flags & AT_REMOVEDIR))
        call.tracee.skip(0)

    def _rmdir(self, call: Call) -> None:
        call.flags = AT_REMOVEDIR
        self._unlink(call)

    def _getcwd(self, call: Call) -> None:
        tracee, real = call.tracee, call.tracee.path_of(None)
        if (visible := self._shadow.unshadowed(real)) != real:
            content = os.fsencode(visible) + b"\0"
            if len(content) > tracee.argument(1):
                raise error(errno.ERANGE)
            tracee.write(tracee.argument(0), content)
            tracee.skip(len(content))

    def _bind(self, call: Call) -> None:
        """A Unix socket is a file, whose path in the shadow would be too long to connect to."""
        tracee = call.tracee
        size = min(tracee.argument(2) & 0xFFFFFFFF, _SOCKET_ADDRESS_BYTES)
        address = tracee.read(tracee.argument(1), size)
        name = os.fsdecode(address[2:].partition(b"\0")[0])
        if int.from_bytes(address[:2], sys.byteorder) == socket.AF_UNIX and name:
            path = os.path.realpath(os.path.join(tracee.path_of(None), name))
            if not self._shadow.is_exempt(path):
                raise error(errno.EACCES)

    def _find(self, call: Call, follow: bool, which: int = 0) -> Place:
        if not (path := call.paths[which]):
            raise error(errno.ENOENT)
        name = path.rstrip("/") or "/"
        looks_inside = name != path and "p" in call.kinds
        place = self._shadow.find(name, follow or looks_inside, call.tracee.thread)
        if name != path and stat.S_ISREG(place.mode):
            raise error(errno.ENOTDIR)
        if place.original not in ("", place.path):
            self._note("opened", place.original)
        return place

    def _send(self, call: Call, place: Place, path: str, which: int = 0) -> None:
        if path != place.path or not place.is_direct:
            call.tracee.replace_text(call.positions[which], path)

    def _note(self, event: Event, path: str) -> None:
        if (event, path) not in self._noted:
            self._noted.add((event, path))
            self._log.add(event, self._shadow.unshadowed(path))


def _is_library_bytecode(path: str) -> bool:
    """Some installers leave this to the first import. Without it, torch takes far longer."""
    return "/__pycache__" in path and (in_site_folder(path) or in_standard_library(path))
