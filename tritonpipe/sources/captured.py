"""Captured kernels: a pipeline file, a bundle for each function, and excerpts of their sources."""

import dataclasses
import json
import os
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from tritonpipe.config.launches import contiguous_strides
from tritonpipe.config.pipeline import Entry
from tritonpipe.model.base_dir import is_outside, relative, resolved
from tritonpipe.model.bundle import Bundle
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.files import read_text, write_atomically
from tritonpipe.model.kernel import Kernel, StatedLaunch
from tritonpipe.model.launch import Tensor
from tritonpipe.model.location import Location
from tritonpipe.sources.context import Context, Loaded
from tritonpipe.sources.excerpts import as_text, excerpts, relocated, still_in
from tritonpipe.sources.lift import declared_kernel

VERSION = 1
PIPELINE_FILE = "pipeline.yaml"
_AGAIN = "capture it again"
_SUFFIX = ".kernel.json"
_KEYS = ("signature", "constexprs", "options", "args", "grid", "env", "matrix", "exclude")
_WORDS = re.compile(r"[A-Za-z_*][ -~]*")
_HEADING = "# Recorded by tritonpipe. It needs only this folder: tritonpipe run pipeline.yaml\n"


class _Versioned(Struct, frozen=True):
    version: int


class _Saved(_Versioned, frozen=True):
    bundle: Bundle
    excerpts: dict[str, str]
    """For each source file, a copy of its kernels' lines, relative to this file."""


def claims(path: Path) -> bool:
    return path.name.endswith(_SUFFIX)


def load(entry: Entry, context: Context) -> Loaded:
    path = Path(entry.source)
    saved = _read(path, entry)
    if entry.function not in (None, saved.bundle.name):
        names = [saved.bundle.name]
        raise unknown("function", str(entry.function), names, entry.place_of("function"))
    kernel = replace(declared_kernel(entry, _with_sources(saved, path)), recorded=True)
    return Loaded((kernel,), files=(entry.source,))


def _with_sources(saved: _Saved, path: Path) -> Bundle:
    """Findings point at the original for as long as its lines are the ones that were captured."""
    try:
        moved = {
            file: original
            if still_in(original := os.path.abspath(resolved(file)), excerpt)
            else str((path.parent / saved.excerpts[file]).resolve())
            for file, excerpt in excerpts([saved.bundle]).items()
        }
    except (KeyError, TypeError, AttributeError) as error:
        raise _damaged(path, repr(error)) from None
    return relocated(saved.bundle, moved)


def _damaged(path: Path, cause: str) -> InputError:
    return InputError(f"this is not a captured kernel: {cause}", Location(str(path)), _AGAIN)


def _read(path: Path, entry: Entry) -> _Saved:
    text = read_text(path, entry.place_of("source"))
    try:
        if (version := msgspec.json.decode(text, type=_Versioned).version) != VERSION:
            message = f"this kernel was captured in format {version}, and only {VERSION} is known"
            raise InputError(message, Location(str(path)), f"{_AGAIN}, or update tritonpipe")
        return msgspec.json.decode(text, type=_Saved)
    except msgspec.DecodeError as error:
        raise _damaged(path, str(error)) from None


def save(kernels: Mapping[str, Sequence[Kernel]], folder: Path) -> Path:
    """Writes each target's kernels under `folder`, and returns the pipeline file."""
    bundles: dict[str, Bundle] = {}
    for bundle in (kernel.bundle for listed in kernels.values() for kernel in listed):
        if bundle and (bundle.identity or _code_of(bundle) not in bundles):
            bundles[_code_of(bundle)] = bundle
    sources = _unique_paths(
        {key: bundle.name for key, bundle in bundles.items()}, "kernels", _SUFFIX
    )
    files = _bundle_files({sources[key]: bundle for key, bundle in bundles.items()})
    # The pipeline comes last, so that it never names a file that is not there yet.
    files[PIPELINE_FILE] = _pipeline_text(kernels, sources, folder)
    try:
        for name, text in files.items():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            write_atomically(folder / name, text.encode())
    except OSError as error:
        raise InputError(f"cannot write to {Location(str(folder))}: {error.strerror}") from None
    return folder / PIPELINE_FILE


def require_replaceable(folder: Path) -> None:
    """An earlier capture may be overwritten, but not a pipeline that someone wrote."""
    path = folder / PIPELINE_FILE
    if path.exists() and not read_text(path).startswith(_HEADING):
        raise InputError("this would be overwritten", Location(str(path)), "choose another folder")


def _code_of(bundle: Bundle | None) -> str:
    """Targets share a file, although only some of their toolchains give the bundle an identity."""
    return digest(bundle and dataclasses.replace(bundle, identity=None))


def _unique_paths(names: dict[str, str], folder: str, suffix: str) -> dict[str, str]:
    paths: dict[str, str] = {}
    seen: dict[str, int] = defaultdict(int)
    for key, name in names.items():
        stem = re.sub(r"\W", "_", name)[:100]
        seen[stem.lower()] += 1
        number = f"-{seen[stem.lower()]}" if seen[stem.lower()] > 1 else ""
        paths[key] = f"{folder}/{stem}{number}{suffix}"
    return paths


def _bundle_files(bundles: dict[str, Bundle]) -> dict[str, str]:
    lines = excerpts(bundles.values())
    copies = _unique_paths({file: Path(file).stem for file in lines}, "excerpts", ".py")
    files = {copies[file]: as_text(excerpt) for file, excerpt in lines.items()}
    for path, bundle in bundles.items():
        names = {file: _portable_name(file, copies[file]) for file in excerpts([bundle])}
        own_copies = {name: f"../{copies[file]}" for file, name in names.items()}
        saved = _Saved(VERSION, relocated(bundle, names), own_copies)
        files[path] = json.dumps(msgspec.to_builtins(saved), indent=1) + "\n"
    return files


def _portable_name(file: str, if_outside: str) -> str:
    """Under a base directory, a capture does not tell where anything lies on this machine."""
    return if_outside if is_outside(file) else relative(file)


def _site(site: Location, folder: Path) -> str:
    path = os.path.relpath(site.file, folder)
    if is_outside(site.file) or is_outside(folder / PIPELINE_FILE):
        path = _portable_name(site.file, os.path.basename(site.file))
    return f"{path}:{site.line}"


def _pipeline_text(
    kernels: Mapping[str, Sequence[Kernel]], sources: dict[str, str], folder: Path
) -> str:
    """What was launched alike for several targets is one entry."""
    targets: dict[str, list[str]] = defaultdict(list)
    for target, listed in kernels.items():
        for text in dict.fromkeys(
            _entry_text(kernel, sources, folder) for kernel in listed if kernel.bundle
        ):
            targets[text].append(target)
    entries = [
        text + ("" if len(suited) == len(kernels) else f"    targets: {_flow(suited)}\n")
        for text, suited in targets.items()
    ]
    return "".join([_HEADING, f"version: 1\ntargets: {_flow(list(kernels))}\nkernels:\n", *entries])


def _entry_text(kernel: Kernel, sources: dict[str, str], folder: Path) -> str:
    values = {key: getattr(kernel, key) for key in _KEYS} | {
        "tensors": _tensors(kernel.tensors, kernel)
    }
    lines = [f"  - source: {sources[_code_of(kernel.bundle)]}"]
    lines += [f"    {key}: {_flow(value)}" for key, value in values.items() if value]
    if kernel.launches:
        lines.append("    launches:")
        lines += [f"      - {_flow(_launch(launch, kernel, folder))}" for launch in kernel.launches]
    if kernel.omitted_launches:
        lines.append(f"    omitted-launches: {kernel.omitted_launches}")
    if kernel.autotune_groups:
        lines.append(f"    autotune-groups: {_flow(kernel.autotune_groups)}")
    if timing := kernel.autotune_timing:
        section = {"restores": timing.restores, "has-hooks": timing.has_hooks}
        lines.append(f"    autotune-timing: {_flow(section)}")
    if kernel.generated_from is not None:
        sites = [_site(line, folder) for line in kernel.generated_from]
        lines.append(f"    generated-from: {_flow(sites)}")
    return "".join(f"{line}\n" for line in lines)


def _launch(launch: StatedLaunch, kernel: Kernel, folder: Path) -> dict[str, Any]:
    """Less what the entry says already, so that editing the entry changes its largest launch."""
    values = {
        "site": launch.site and _site(launch.site, folder),
        "count": launch.count > 1 and launch.count,
        "grid": launch.grid != kernel.grid and launch.grid,
        "args": {
            name: value for name, value in launch.args.items() if value != kernel.args.get(name)
        },
        "tensors": _tensors(launch.tensors, kernel),
    }
    return {key: value for key, value in values.items() if value}


def _tensors(tensors: Mapping[str, Tensor], kernel: Kernel) -> dict[str, Any]:
    """Less the defaults."""
    written: dict[str, Any] = {}
    for name, tensor in tensors.items():
        is_pointer = str(kernel.signature.get(name)).partition(":")[0] == f"*{tensor.dtype}"
        is_tight = tensor.storage_bytes == (tensor.offset + tensor.span) * tensor.itemsize
        is_shared = sum(other.storage == tensor.storage for other in tensors.values()) > 1
        values = {
            "dtype": not is_pointer and tensor.dtype,
            "strides": tensor.strides != contiguous_strides(tensor.shape) and tensor.strides,
            "offset": tensor.offset,
            "storage": tensor.storage != name and tensor.storage,
            "storage-bytes": (is_shared or not is_tight) and tensor.storage_bytes,
        }
        unusual = {key: value for key, value in values.items() if value}
        written[name] = {"shape": tensor.shape} | unusual if unusual else tensor.shape
    return written


def _flow(value: Iterable[Any]) -> str:
    import yaml

    class Dumper(yaml.SafeDumper):
        def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> Any:
            """A pipeline's reader takes more for a number than PyYAML does, such as `1e3`."""
            unclear = tag.endswith(":str") and not _WORDS.fullmatch(value)
            return super().represent_scalar(tag, value, '"' if unclear else style)

    plain = json.loads(json.dumps(value))
    text = yaml.dump(
        plain,
        Dumper=Dumper,
        default_flow_style=True,
        sort_keys=False,
        width=10**6,
        allow_unicode=True,
    )
    return text.strip()
