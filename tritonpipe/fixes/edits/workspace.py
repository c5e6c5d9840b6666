"""The user's files with the fixes so far, held in memory until they are written."""

import difflib
import os
import stat
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from tritonpipe.fixes.edits.source import Edit, Source, Unfixable
from tritonpipe.model.errors import InputError
from tritonpipe.model.files import write_atomically
from tritonpipe.model.installed import is_installed
from tritonpipe.model.location import Location, display_path


@dataclass(frozen=True)
class Workspace:
    """`edited` gives a new workspace. All share `originals`, so a file is read once."""

    originals: dict[str, Source] = field(default_factory=dict)
    changed: dict[str, Source] = field(default_factory=dict)
    scripts: tuple[str, ...] = ()
    """The files that the user named. Any other was imported."""

    def source(self, path: str) -> Source:
        if path not in self.originals:
            try:
                self.originals[path] = Source.decode(path, Path(path).read_bytes())
            except (OSError, SyntaxError, UnicodeDecodeError) as error:
                cause = getattr(error, "strerror", error)
                raise Unfixable(f"cannot read the source: {cause}", Location(path)) from None
        return self.changed.get(path, self.originals[path])

    def edited(self, edits: Iterable[Edit]) -> "Workspace":
        by_path: dict[str, list[Edit]] = {}
        for edit in edits:
            by_path.setdefault(edit.path, []).append(edit)
        sources = {path: self.source(path).edited(own) for path, own in by_path.items()}
        return Workspace(self.originals, self.changed | sources, self.scripts)

    @property
    def overlay(self) -> dict[str, str]:
        return {path: source.text.replace("\r\n", "\n") for path, source in self.changed.items()}

    def diff(self) -> str:
        return "".join(line for path in sorted(self.changed) for line in self._diff_of(path))

    def _diff_of(self, path: str) -> Iterator[str]:
        name = display_path(path)
        # Only a plain codec keeps the BOM, which `patch` takes as part of the first line.
        before, after = (
            Source(path, source.content.decode(source.encoding.removesuffix("-sig"))).lines
            for source in (self.originals[path], self.changed[path])
        )
        for line in difflib.unified_diff(before, after, name, name):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"

    def write(self) -> None:
        """Writes no file unless all can be written. Each keeps its mode, and links stay links."""
        try:
            for path in self.changed:
                _require_writable(self.originals[path])
            for path, source in self.changed.items():
                real = Path(path).resolve()
                write_atomically(real, source.content, stat.S_IMODE(real.stat().st_mode))
        except OSError as error:
            raise InputError(f"cannot write the file: {error.strerror}", Location(path)) from None


def _require_writable(original: Source) -> None:
    path, place = Path(original.path), Location(original.path)
    if is_installed(os.path.realpath(original.path)):
        hint = "apply the diff to a checkout of the package, or choose your own kernels with -k"
        raise InputError("nothing was written: this file is in an installed package", place, hint)
    if path.read_bytes() != original.content:
        raise InputError("nothing was written: this file changed meanwhile", place, "run fix again")
    if not path.stat().st_mode & stat.S_IWUSR or not os.access(path.resolve().parent, os.W_OK):
        raise InputError("nothing was written: this file or its folder is read-only", place)
