"""A pipeline for the user to correct, with guesses for kernels that nothing has launched."""

import json
import re
from collections.abc import Iterable

from tritonpipe.model.bundle import Bundle
from tritonpipe.model.location import display_path
from tritonpipe.model.target import Target

_SIZE_NAME = re.compile(r"[MNKmnk]|.*(stride|size|count|numel|dim|len).*|(n|num)_.*")
_REAL_NAME = re.compile(r"eps|epsilon|alpha|beta|(\w+_)?scale")
_FLAG_NAME = re.compile(r"(is|has|use|even)(_\w+)?", re.IGNORECASE)


def skeleton(bundles: Iterable[Bundle], target: Target) -> str:
    entries = (line for bundle in bundles for line in _entry(bundle))
    return "\n".join(["version: 1", f"targets: [{target}]", "kernels:", *entries])


def _entry(bundle: Bundle) -> list[str]:
    source = re.sub("#.*", "", bundle.definitions[bundle.name]["source"])
    names = [parameter.name for parameter in bundle.parameters if not parameter.constexpr]
    types = [f"{name}: {_guessed_type(name, source)}" for name in names]
    constexprs = [
        parameter.name
        for parameter in bundle.parameters
        if parameter.constexpr and not parameter.has_default
    ]
    values = [f"{name}: {_guessed_value(name, source)}" for name in constexprs]
    return [
        f"  - source: {json.dumps(display_path(bundle.file), ensure_ascii=False)}",
        f"    function: {bundle.name}",
        f"    signature: {{{', '.join(types)}}}",
        *([f"    constexprs: {{{', '.join(values)}}}"] if values else []),
    ]


def _guessed_type(name: str, source: str) -> str:
    """Pointers are only ever added to, so what is multiplied or compared is a number."""
    if _REAL_NAME.fullmatch(name):
        return "fp32"
    in_arithmetic = re.search(rf"[*/%<>]=? *{name}\b|\b{name} *[*/%<>]", source)
    is_size = in_arithmetic or _SIZE_NAME.fullmatch(name)
    return "i32" if is_size and "ptr" not in name.lower() else '"*fp32:16"'


def _guessed_value(name: str, source: str) -> str:
    is_condition = re.search(rf"\b(if|elif|not|and|or) {name}(:| (and|or|else)\b)", source)
    if is_condition or _FLAG_NAME.fullmatch(name):
        return "false"
    is_dtype = re.search(rf"(\.to\(|dtype=){name}\b", source)
    return "tl.float32" if is_dtype else "64"
