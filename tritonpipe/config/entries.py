"""From a kernel's section of a document to an `Entry`."""

import os
from functools import partial

from tritonpipe.backends import BACKENDS, parse_target
from tritonpipe.config.document import Document, KeyPath
from tritonpipe.config.launches import launches_from, site_from, tensors_from
from tritonpipe.config.pipeline import Entry
from tritonpipe.config.schema import KernelSection, Word
from tritonpipe.model.base_dir import absolute
from tritonpipe.model.errors import InputError, did_you_mean
from tritonpipe.model.launch import Timing
from tritonpipe.model.location import Location
from tritonpipe.toolchains.environment import with_absolute_paths


def entry_from(section: KernelSection, document: Document, path: KeyPath) -> Entry:
    folder = os.path.dirname(document.file)
    keys = document.places_under(*path)
    declared = document.place(*path)
    return Entry(
        source=existing_path(section.source, folder, keys.get("source", declared)),
        function=section.function or None,
        name=section.name or None,
        argv=tuple(map(as_text, section.argv)),
        ir={
            stage: existing_path(file, folder, keys[f"ir.{stage}"])
            for stage, file in section.ir.items()
        },
        signature=section.signature,
        constexprs=section.constexprs,
        options=section.options,
        args=section.args,
        tensors=tensors_from(section.tensors, partial(document.place, *path, "tensors")),
        grid=tuple(section.grid) or None,
        launches=launches_from(
            section.launches, partial(document.place, *path, "launches"), folder
        ),
        omitted_launches=section.omitted_launches,
        autotune_groups=tuple(section.autotune_groups),
        autotune_timing=Timing(tuple(timing.restores), timing.has_hooks)
        if (timing := section.autotune_timing)
        else None,
        generated_from=None
        if (lines := section.generated_from) is None
        else tuple(site_from(line, keys.get("generated-from"), folder) for line in lines),
        matrix=section.matrix,
        exclude=tuple(section.exclude),
        env=variables(section.env, folder),
        targets=target_patterns(section.targets, keys.get("targets")),
        declared=declared,
        keys=keys,
    )


def existing_path(written: str, folder: str, location: Location | None) -> str:
    path = absolute(os.path.join(folder, os.path.expanduser(written)))
    if not os.path.exists(path):
        parent, name = os.path.split(path)
        neighbours = os.listdir(parent) if os.path.isdir(parent) else []
        hint = did_you_mean(name, neighbours)
        raise InputError(f"no such file: {Location(path)}", location, hint)
    return path


def absolute_toolchain(spec: str) -> str:
    """A toolchain as a flag names it. A `/` tells a path from a requirement."""
    return os.path.abspath(spec) if "/" in spec else spec


def target_patterns(written: list[str], location: Location | None) -> tuple[str, ...]:
    """Back ends and globs stay as they are. Anything else must be a target."""
    return tuple(
        text if is_pattern(text) else str(parse_target(text, location)) for text in written
    )


def is_pattern(text: str) -> bool:
    return text in BACKENDS or any(character in text for character in "*?[")


def variables(written: dict[str, Word], folder: str) -> dict[str, str]:
    """Triton reads `1` and `0` as true and false."""
    texts = {
        name: str(int(word) if isinstance(word, bool) else word) for name, word in written.items()
    }
    return with_absolute_paths(texts, folder)


def as_text(word: Word) -> str:
    return str(word).lower() if isinstance(word, bool) else str(word)
