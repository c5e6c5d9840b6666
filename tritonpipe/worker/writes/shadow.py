"""The files as the script sees them: the real ones, under a folder that takes every change.

That folder mirrors `/`. A real file enters it as an empty placeholder, which can be listed, renamed
and removed, and is given its content only when the script is about to change that.
"""

from __future__ import annotations

import errno
import os
import shutil
import stat
from contextlib import suppress
from typing import NamedTuple

from tritonpipe.worker.writes.linux import error
from tritonpipe.worker.writes.log import SHADOW, Log

_MOST_LINKS = 40


class Place(NamedTuple):
    """What a path leads to."""

    path: str
    """As the script would spell it, with no symbolic links."""
    original: str
    """The real file with its content, or the real folder with its other names. "" for none."""
    mode: int
    """0 if nothing is there."""
    in_shadow: bool
    parent: Place | None
    is_direct: bool = True
    """Whether the real file system leads here too, by the way that was taken."""


class Shadow:
    def __init__(self, scratch: str, log: Log) -> None:
        self.root = os.path.join(scratch, SHADOW)
        self.is_empty = True
        self._log = log
        self._exempt = (os.path.join(scratch, ""), "/proc/", "/sys/")
        self._originals: dict[str, str] = {}
        """For each placeholder and mirrored folder, by its path, the real one."""
        self._taken: set[str] = set()
        """Real paths that have entered the shadow, which alone now says where they are."""
        self._folders: dict[str, Place] = {}

    def is_exempt(self, path: str) -> bool:
        return (path + "/").startswith(self._exempt)

    def unshadowed(self, path: str) -> str:
        """The kernel reports paths as they really are."""
        inside = (path + "/").startswith(self.root + "/")
        return (path[len(self.root) :] or "/") if inside else path

    def find(self, path: str, follow: bool, thread: int, links: int = 0) -> Place:
        """Resolves an absolute path as the kernel would, for that thread."""
        if (visible := self.unshadowed(path)) != path:
            return self.find(visible, follow, thread, links)._replace(is_direct=False)
        head, name = os.path.split(path)
        if head == path:
            return Place("/", "/", stat.S_IFDIR, not self.is_empty, None)
        folder = self._folders.get(head) or self.find(head, True, thread, links)
        if not stat.S_ISDIR(folder.mode):
            raise error(errno.ENOTDIR if folder.mode else errno.ENOENT)
        if not head.startswith(("/proc", "/dev")):
            self._folders[head] = folder
        if name in ("", ".", ".."):
            place = (folder.parent or folder) if name == ".." else folder
        elif follow and folder.path == "/proc" and name in ("self", "thread-self"):
            place = self._child(folder, str(thread))
        else:
            place = self._child(folder, name)
        is_direct = folder.is_direct and place.original == place.path
        if follow and stat.S_ISLNK(place.mode):
            place = self._followed(place, folder, thread, links + 1)
        return place._replace(is_direct=is_direct and place.is_direct)

    def to_read(self, place: Place) -> str:
        if stat.S_ISDIR(place.mode) and (place.in_shadow or place.original != place.path):
            return self._mirror(place)
        return place.original or self.root + place.path

    def to_list(self, place: Place) -> str:
        """Gives a mirrored folder a placeholder for each of the real one's names."""
        path = self.to_read(place)
        if path != place.path and place.original:
            place = place._replace(in_shadow=True)
            for name in os.listdir(place.original):
                if (child := self._child(place, name)).mode:
                    self._mirror(child)
        return path

    def to_create(self, place: Place) -> str:
        if place.mode:
            raise error(errno.EEXIST)
        return self._to_replace(place)

    def to_change(self, place: Place, keep_content: bool = True) -> str:
        if self.is_exempt(place.path):
            return place.path
        if not place.mode:
            raise error(errno.ENOENT)
        path = self._mirror(place)
        if place.original and stat.S_ISREG(place.mode):
            if keep_content:
                shutil.copy2(place.original, path)
            else:
                shutil.copymode(place.original, path)
            self._set_original(place.path, "")
        return path

    def remove(self, place: Place, is_folder: bool) -> None:
        (os.rmdir if is_folder else os.unlink)(self._to_replace(place))
        self._set_original(place.path, "")

    def rename(self, source: Place, target: Place) -> None:
        if self.is_exempt(target.path):
            self._copy_in(source)
        os.rename(self._to_move(source), self._to_replace(target))
        paths = [source.path]
        if stat.S_ISDIR(source.mode):
            paths += [path for path in self._originals if path.startswith(source.path + "/")]
        for path, original in [(path, self._originals.get(path, "")) for path in paths]:
            self._set_original(path, "")
            if not self.is_exempt(target.path):
                self._set_original(target.path + path[len(source.path) :], original)

    def _child(self, folder: Place, name: str) -> Place:
        path = os.path.join(folder.path, name)
        if self.is_exempt(path):
            return Place(path, path, _mode(path), False, folder)
        if folder.in_shadow and (mode := _mode(self.root + path)):
            original = self._originals.get(path, "")
            return Place(path, original, _mode(original) if original else mode, True, folder)
        original = folder.original and os.path.join(folder.original, name)
        if not original or original in self._taken:
            return Place(path, "", 0, False, folder)
        return Place(path, original, _mode(original), False, folder)

    def _followed(self, link: Place, folder: Place, thread: int, links: int) -> Place:
        if links > _MOST_LINKS:
            raise error(errno.ELOOP)
        target = os.path.join(folder.path, os.readlink(self.to_read(link)))
        if link.path.startswith("/proc/") and not os.path.lexists(target):
            return link  # A pipe, or a file with no name.
        return self.find(target, True, thread, links)

    def _mirror(self, place: Place) -> str:
        """Has something that exists enter the shadow, and gives its path there."""
        path = self.root + place.path
        if place.in_shadow or _mode(path):
            return path
        if place.parent:
            self._mirror(place.parent)
        if stat.S_ISDIR(place.mode):
            os.mkdir(path)
            os.chmod(path, stat.S_IMODE(place.mode) | stat.S_IRWXU)
        elif stat.S_ISLNK(place.mode):
            os.symlink(os.readlink(place.original), path)
        else:
            os.close(os.open(path, os.O_CREAT, 0o600))
        self.is_empty = False
        self._folders.clear()
        self._log.add("taken", place.original)
        self._taken.add(place.original)
        self._set_original(place.path, place.original)
        return path

    def _to_move(self, place: Place) -> str:
        """Where to add or remove this name."""
        self._folders.clear()
        if self.is_exempt(place.path):
            return place.path
        folder = place.parent or place
        if folder.original and not os.access(folder.original, os.W_OK):
            raise error(errno.EACCES)
        self._mirror(place if place.mode else folder)
        return self.root + place.path

    def _to_replace(self, place: Place) -> str:
        """The kernel has to see whether a folder is empty."""
        if stat.S_ISDIR(place.mode) and place.original and not self.is_exempt(place.path):
            self._log.add("listed", place.original)
            self._mirror(place)
            self.to_list(place._replace(in_shadow=True))
        return self._to_move(place)

    def _copy_in(self, place: Place) -> None:
        """A placeholder means nothing outside the shadow."""
        path = self.to_change(place)
        if stat.S_ISDIR(place.mode) and not self.is_exempt(place.path):
            place = place._replace(in_shadow=True)
            self.to_list(place)
            for name in os.listdir(path):
                self._copy_in(self._child(place, name))

    def _set_original(self, path: str, original: str) -> None:
        if self._originals.get(path, "") != original:
            self._log.add("original", path, original)
            self._originals[path] = original


def _mode(path: str) -> int:
    with suppress(FileNotFoundError):
        return os.lstat(path).st_mode
    return 0
