"""A pipeline for the user to correct, for kernels that nothing has launched."""

import json
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from tritonpipe.backends import BACKENDS, backend_of
from tritonpipe.backends.contract import Backend
from tritonpipe.model.bundle import Bundle, Value
from tritonpipe.model.location import display_path
from tritonpipe.model.target import Target
from tritonpipe.sources.context import Loaded
from tritonpipe.sources.uses import Use, Uses, uses_in

GUESS = "# guess:"
_POINTER_NAME = re.compile(r"(\w+_)?ptrs?\d*(_\w+)?", re.IGNORECASE)
_REAL_NAME = re.compile(r"eps|epsilon|alpha|beta|(\w+_)?(scale|eps)", re.IGNORECASE)
_FLAG_NAME = re.compile(r"(is|has|use|even)(_\w+)?", re.IGNORECASE)
_ANNOTATED_TYPE = re.compile(r"\*?([iu]|fp|bf)\d+\w*")
_RETURNS = re.compile(r"^ +return +[^ #\n]", re.MULTILINE)
# YAML reads these as booleans or null.
_KEYWORD = re.compile(r"true|false|null|yes|no|on|off", re.IGNORECASE)


def unlaunched(loads: Sequence[Loaded]) -> list[Bundle]:
    """The kernels that these sources only define. A function that another calls is no kernel."""
    defined = {(bundle.file, bundle.line): bundle for loaded in loads for bundle in loaded.defined}
    launched = [kernel.bundle for loaded in loads for kernel in loaded.kernels if kernel.bundle]
    taken = {(bundle.file, bundle.line) for bundle in launched} | {
        (definition.get("file"), definition.get("line"))
        for bundle in (*defined.values(), *launched)
        for key, definition in bundle.definitions.items()
        if key != bundle.name
    }
    return [
        bundle
        for place, bundle in defined.items()
        if place not in taken and not _RETURNS.search(bundle.definitions[bundle.name]["source"])
    ]


def skeleton(bundles: Iterable[Bundle], targets: Collection[Target], folder: str = "") -> str:
    """Its paths start at `folder`. Each value that the kernel's text leaves open has a comment."""
    numbered = enumerate(bundles, 1)
    foreign = _launch_options(BACKENDS.values()) - _launch_options(map(backend_of, targets))
    entries = (
        line for number, bundle in numbered for line in _entries(bundle, folder, number, foreign)
    )
    head = ["version: 1", f"targets: [{', '.join(map(str, targets))}]", "kernels:"]
    return "\n".join([*head, *entries, ""])


def _launch_options(backends: Iterable[Backend]) -> set[str]:
    return {name for backend in backends for name in backend.launch_options}


def _entries(bundle: Bundle, folder: str, number: int, foreign: set[str]) -> Iterator[str]:
    """One for each config of its autotuner. The later ones take the guesses from the first."""
    first, *others = _configs(bundle)
    uses, annotations = uses_in(bundle), bundle.definitions[bundle.name]["annotations"]
    types, values = {}, {}
    for parameter in bundle.parameters:
        name = parameter.name
        if name in first:
            values[name] = json.dumps(first[name]), ""
        elif not parameter.constexpr:
            types[name] = _type(name, uses, annotations.get(name, ""))
        elif not parameter.has_default:
            values[name] = _value(name, uses[name])
    source = os.path.relpath(bundle.file, folder) if folder else display_path(bundle.file)
    yield from [f"  - &kernel-{number}"] if others else []
    yield f"  {' ' if others else '-'} source: {json.dumps(source, ensure_ascii=False)}"
    yield f"    function: {_quoted(bundle.name)}"
    yield from _section("signature:", types)
    yield from _section(f"constexprs: &constexprs-{number}" if others else "constexprs:", values)
    if first.keys() - values:
        yield _options(first, values, foreign)
    if others:
        yield "    autotune-groups: [autotune]"
    for config in others:
        yield f"  - <<: *kernel-{number}"
        if tuned := _pairs({name: config[name] for name in values if name in config}):
            yield f"    constexprs: {{<<: *constexprs-{number}, {tuned}}}"
        yield _options(config, values, foreign)


def _configs(bundle: Bundle) -> list[dict[str, Value]]:
    """At least one. A parameter that only some of them set has its default in the others."""
    configs = bundle.definitions[bundle.name].get("configs") or [{}]
    defaults = {
        parameter.name: parameter.default
        for parameter in bundle.parameters
        if any(parameter.name in config for config in configs)
    }
    return [defaults | config for config in configs]


def _section(heading: str, values: dict[str, tuple[str, str]]) -> Iterator[str]:
    if values:
        yield f"    {heading}"
    for name, (text, doubt) in values.items():
        yield f"      {_quoted(name)}: {text}" + (f"  {GUESS} {doubt}" if doubt else "")


def _options(config: dict[str, Value], constexprs: Collection[str], foreign: set[str]) -> str:
    """`foreign` are the options that none of the targets has."""
    names = [name for name in config if name not in constexprs]
    taken = _pairs({name: config[name] for name in names if name not in foreign})
    left_out = ", ".join(name for name in names if name in foreign)
    remark = f"  # without {left_out}, which is for another back end" if left_out else ""
    return f"    options: {{{taken}}}{remark}"


def _pairs(values: dict[str, Value]) -> str:
    return ", ".join(f"{_quoted(name)}: {json.dumps(value)}" for name, value in values.items())


def _type(name: str, uses: Uses, annotation: str) -> tuple[str, str]:
    """The type, and what about it is guessed."""
    own, loaded = uses[name], uses[f"*{name}"]
    if _ANNOTATED_TYPE.fullmatch(annotation):
        return json.dumps(annotation), ""
    if "address" in own or (_POINTER_NAME.fullmatch(name) and "number" not in own):
        if "offset" in loaded:
            return '"*i32:16"', "it holds indices; their width and its alignment"
        element = "fp16" if "dot" in loaded else "fp32"
        return f'"*{element}:16"', "the element type and the alignment"
    if "offset" in own:
        is_stride = "stride" in name.lower()
        return "i32", "the width; write i32:1 if it is 1" if is_stride else "the width"
    if _REAL_NAME.fullmatch(name) or "data" in own:
        return "fp32", "it meets the data, and may be an integer"
    if own == {"condition"}:
        return "i1", "it is only a condition"
    return "i32", "a number" if own else "its use does not show"


def _value(name: str, uses: set[Use]) -> tuple[str, str]:
    if "dtype" in uses:
        return "tl.float32", "a dtype"
    if uses == {"condition"} or _FLAG_NAME.fullmatch(name):
        return "false", "a condition"
    if "offset" not in uses and _REAL_NAME.fullmatch(name):
        return "1.0", "a factor"
    if name.lower() == "num_stages":
        return "2", "a depth"
    return ("4", "a count") if name == "num_warps" else ("64", "a size" if uses else "no known use")


def _quoted(name: str) -> str:
    return json.dumps(name) if _KEYWORD.fullmatch(name) else name
