"""TorchInductor's `output_code.py`, and the single kernels in its cache, as kernels."""

import ast
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from tritonpipe.backends import backend_of
from tritonpipe.config.pipeline import Entry
from tritonpipe.model.bundle import Bundle
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location
from tritonpipe.model.rules import ASSUMED_CONFIG, NOT_CHECKED
from tritonpipe.sources.context import Context, Loaded
from tritonpipe.sources.excerpts import as_text
from tritonpipe.sources.inductor_configs import (
    Config,
    assumed_constexprs,
    assumed_warps,
    size_hints,
    stated_configs,
)
from tritonpipe.sources.inductor_file import Generated, read_kernels
from tritonpipe.sources.lift import lift_source

_OPTIONS_IN_META = (
    *("enable_fp_fusion", "launch_cooperative_grid", "launch_pdl"),
    *("matrix_instr_nonkdim", "waves_per_eu", "kpack"),
)
_HINTS = {("tt.divisibility", 16): ":16", ("tt.pointer_range", 32): ":2gb"}
_TUNED_OPTIONS = ("num_warps", "num_stages")


def load(entry: Entry, context: Context) -> Loaded:
    path = Path(entry.source)
    found = _chosen(read_kernels(path), entry)
    if not found:
        return Loaded(notes=(_no_kernels(path),), files=(str(path),))
    blocked = (
        [] if find_spec("torch") else [generated for generated in found if generated.needs_torch]
    )
    usable = [generated for generated in found if generated not in blocked]
    bundles = _bundles(path, usable, context)
    kernels = (
        kernel for generated in usable for kernel in _kernels(generated, bundles, entry, context)
    )
    notes = (_needs_torch(generated, path) for generated in blocked)
    return Loaded(tuple(kernels), tuple(notes), (str(path),))


def _chosen(found: list[Generated], entry: Entry) -> list[Generated]:
    if entry.function is None:
        return found
    if chosen := [
        generated
        for generated in found
        if entry.function in (generated.name, generated.function.name)
    ]:
        return chosen
    names = (generated.name for generated in found)
    raise unknown("kernel", entry.function, names, entry.place_of("function"))


def _bundles(path: Path, kernels: list[Generated], context: Context) -> dict[int, Bundle]:
    """By the line of the `def`. Kernels are lifted together unless their global names clash."""
    batches: list[list[Generated]] = []
    for kernel in kernels:
        if batches and not any(_clash(kernel, other) for other in batches[-1]):
            batches[-1].append(kernel)
        else:
            batches.append([kernel])
    bundles: dict[int, Bundle] = {}
    for batch in batches:
        lines = {number: line for generated in batch for number, line in generated.lines.items()}
        text = as_text(lines)
        lifted = lift_source(path, text, [generated.function.name for generated in batch], context)
        bundles |= {
            generated.function.lineno: lifted[generated.function.name] for generated in batch
        }
    return bundles


def _clash(first: Generated, second: Generated) -> bool:
    """Whether one global name means two things. Equal functions do: each has lines of its own."""
    for name in first.meanings.keys() & second.meanings.keys():
        is_function = first.meanings[name].startswith("@")
        if is_function or first.meanings[name] != second.meanings[name]:
            return True
    return False


def _kernels(
    found: Generated, bundles: dict[int, Bundle], entry: Entry, context: Context
) -> Iterator[Kernel]:
    """One for each config."""
    place = Location(entry.source, found.function.lineno)
    try:
        signature, constants = _signature(found)
        configs = [
            (config, _assumed(found, constants | config, entry)) for config in _configs(found)
        ]
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        why = f"has no {error}" if isinstance(error, KeyError) else f"cannot be read: {error}"
        message = f"this kernel's @{found.heuristic} {why}"
        raise InputError(message, place) from None
    tunable = {*found.parameters, *_TUNED_OPTIONS}
    # An entry covers every kernel of a file. Options are in lower case, and suit them all.
    matrix = _only(entry.matrix, tunable | set(filter(str.islower, entry.matrix)))
    for stated, assumed in configs:
        config = constants | stated | assumed | _only(entry.constexprs, tunable - signature.keys())
        options = {name: config[name] for name in config if name not in found.parameters}
        yield Kernel(
            name=entry.name or found.name,
            location=place,
            declared=entry.declared,
            bundle=bundles[place.line],
            signature=signature | _only(entry.signature, set(signature)),
            constexprs=_only(config, set(found.parameters)),
            options=_fixed_options(found, context) | options | entry.options,
            args=_only(entry.args, set(signature)),
            tensors=_only(entry.tensors, set(signature)),
            grid=entry.grid or _grid(found),
            launches=entry.launches,
            matrix=matrix,
            exclude=entry.exclude,
            env=entry.env,
            targets=entry.targets,
            notes=(_assumption(found, assumed, place),) if assumed else (),
            keys=entry.keys,
            recorded=True,
            autotune_groups=("inductor",) if len(configs) > 1 else (),
        )


def _only(values: dict[str, Any], names: set[str]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if name in names}


def _configs(found: Generated) -> list[Config]:
    return stated_configs(found) or [{"num_stages": 1}]


def _assumed(found: Generated, stated: Config, entry: Entry) -> Config:
    """What neither the file nor the user has set."""
    given = stated | entry.constexprs | entry.options
    config = assumed_constexprs(found)
    if size_hints(found) and not found.npu_axes:
        config["num_warps"] = assumed_warps(found, config | given)
    return _only(config, config.keys() - given.keys() - entry.matrix.keys())


def _meta(found: Generated) -> dict[str, Any]:
    meta: dict[str, Any] = found.decorator_args.get("triton_meta") or found.decorator_args["meta"]
    return meta


def _signature(found: Generated) -> tuple[dict[str, str], Config]:
    """The run-time arguments' types, and the values of the others."""

    def by_name(values: dict[str | int, Any]) -> dict[str, Any]:
        names = dict(enumerate(found.parameters))
        return {names[key] if isinstance(key, int) else key: values[key] for key in values}

    meta = _meta(found)
    constants = by_name(meta.get("constants", {}))
    # torch_npu gives the compiler no hints.
    hints = {} if found.npu_axes and "configs" not in meta else by_name(_hints(meta["configs"][0]))
    signature = {
        name: kind + hints.get(name, "")
        for name, kind in by_name(meta["signature"]).items()
        if kind != "constexpr" and name not in constants
    }
    return signature, constants


def _hints(known: dict[Any, Any]) -> dict[str | int, str]:
    """Such as `:16`, by the argument's position. Releases of Inductor spell them in three ways."""
    if "divisible_by_16" in known:
        return dict.fromkeys(known["divisible_by_16"], ":16")
    if "arg_properties" in known:
        positions = known["arg_properties"]
        pairs = [(at, hint) for hint in _HINTS for at in positions.get(hint[0], ())]
    else:
        pairs = [(path[0], hint) for hint in _HINTS for path in known if hint in known[path]]
    return {at: "".join(_HINTS[hint] for other, hint in pairs if other == at) for at, _ in pairs}


def _fixed_options(found: Generated, context: Context) -> Config:
    """What Inductor passes to `triton.compile` whatever the config."""
    asserts = found.decorator_args.get("inductor_meta", {}).get("assert_indirect_indexing", True)
    options = {
        "debug": asserts and backend_of(context.target).inductor_asserts,
        "sanitize_overflow": False,
    }
    if _meta(found).get("disable_ftz"):
        options["enable_reflect_ftz"] = False
    return options | _only(_meta(found), set(_OPTIONS_IN_META))


def _grid(found: Generated) -> tuple[int | str, ...] | None:
    """None where the sizes are symbolic, or the grid is of a rarer kind."""
    kind = found.decorator_args.get("inductor_meta", {}).get("grid_type", "Grid1D")
    if kind == "FixedGrid":
        grid = tuple(found.launch[-3:])
        return grid if grid and all(isinstance(size, int) for size in grid) else None
    if found.npu_axes:
        return _npu_grid(found)
    sizes = _static_sizes(found.function)
    axes = [axis for axis in "xyz" if axis in size_hints(found)]
    if not axes or not kind.startswith("Grid") or any(f"{axis}numel" not in sizes for axis in axes):
        return None
    blocks = {axis: f"{axis.upper()}BLOCK" for axis in axes}
    return tuple(
        f"cdiv({sizes[f'{axis}numel']}, {block if block in found.parameters else 1})"
        for axis, block in blocks.items()
    )


def _npu_grid(found: Generated) -> tuple[str, ...] | None:
    """An axis that is split among programs has a `BLOCK`, and its size is an argument."""
    arguments = dict(zip(found.parameters, found.launch, strict=False))
    blocks = {f"{axis.upper()}BLOCK": arguments.get(f"{axis}_numel") for axis in found.npu_axes}
    split = {block: size for block, size in blocks.items() if block in found.parameters}
    if not split or not all(isinstance(size, int) for size in split.values()):
        return None
    return tuple(f"cdiv({size}, {block})" for block, size in split.items())


def _static_sizes(function: ast.FunctionDef) -> dict[str, int]:
    """With static shapes, a kernel opens with lines such as `xnumel = 1024`."""
    sizes = {}
    for statement in function.body:
        match statement:
            case ast.Assign([ast.Name(name)], ast.Constant(int(size))):
                sizes[name] = size
    return sizes


def _assumption(found: Generated, assumed: Config, place: Location) -> Finding:
    hints = size_hints(found)
    basis = f" from size_hints {_spelled(hints)}" if hints else ""
    return Finding(
        rule=ASSUMED_CONFIG,
        severity="note",
        location=place,
        message=f"assumed {_spelled(assumed)}{basis}",
        help=f"Inductor picks these on the device; try others with --set {next(iter(assumed))}=N",
        data={"assumed": assumed, "size_hints": hints},
    )


def _spelled(values: dict[str, Any]) -> str:
    return " ".join(f"{name}={value}" for name, value in values.items())


def _needs_torch(found: Generated, path: Path) -> Finding:
    return Finding(
        rule=NOT_CHECKED,
        severity="error",
        location=Location(str(path), found.function.lineno),
        message=f"{found.name} calls Inductor's triton_helpers, which come with torch",
        help="install torch beside tritonpipe; its CPU build is enough",
    )


def _no_kernels(path: Path) -> Finding:
    return Finding(
        rule=NOT_CHECKED,
        severity="note",
        location=Location(str(path)),
        message="Inductor generated no Triton kernel in this file",
    )
