"""The block sizes and warps that Inductor leaves out of its files, and picks at run time.

It times several candidates on the device. These are typical of its candidates, and no more.
"""

import math
import re
from typing import Any

from tritonpipe.sources.inductor_file import Generated

Config = dict[str, Any]

# XBLOCK, R0_BLOCK, the older RBLOCK, and XBLOCK_1 for one part of a combo kernel.
_BLOCK = re.compile(r"([XYZ]|R\d*_?)BLOCK(?:_\d+)?")
_POINTWISE_TILE_SIDE = {2: 32, 3: 16}
_MATMUL_TILE_SIDE = 32
_LARGEST_POINTWISE_BLOCK = 1024
_REDUCTION_TILE = 2048
_INNER_REDUCTION_TILE = 512
_OUTER_REDUCTION_WIDTH = 64
_COOPERATING_PROGRAMS = 8
_NPU_TILE = 2048
_NPU_PROGRAMS = 40


def stated_configs(kernel: Generated) -> list[Config]:
    """The configs that the file spells out. Most kernels have none."""
    decorator_args = kernel.decorator_args
    match kernel.heuristic:
        case "template":
            return [{name: decorator_args[name] for name in ("num_warps", "num_stages")}]
        case "foreach":
            return [{"num_warps": decorator_args.get("num_warps", 8), "num_stages": 1}]
        case "fixed_config":
            return [decorator_args["config"]]
        case "user_autotune":
            return list(map(_flattened, decorator_args["configs"])) or [{}]
    return []


def _flattened(config: Config) -> Config:
    """Older files keep a config's constexprs under `kwargs`."""
    options = {name: value for name, value in config.items() if name != "kwargs"}
    return {**config.get("kwargs", {}), **options}


def size_hints(kernel: Generated) -> dict[str, int]:
    """By axis: `x`, `y`, `z`, and for reductions names that start with `r`."""
    hints = kernel.decorator_args.get("size_hints") or {}
    if isinstance(hints, dict):
        return hints
    if kernel.npu_axes:
        return dict(zip(kernel.npu_axes, hints, strict=False))
    # Up to PyTorch 2.5 they were a list, with the reduction last.
    axes = "zyx"[-len(hints) :] if kernel.heuristic == "pointwise" else "xr"
    return dict(zip(axes, hints, strict=False))


def assumed_constexprs(kernel: Generated) -> Config:
    """A value for each parameter that Inductor's autotuner would set."""
    if kernel.npu_axes:
        return _npu_blocks(kernel)
    meta = kernel.decorator_args.get("inductor_meta", {})
    tile = _tile(kernel)
    least = meta.get("tma_min_block_sizes", {})
    known = {
        "RSPLIT": _COOPERATING_PROGRAMS,
        "RSPLIT_SIZE": meta.get("RSPLIT_SIZE"),
        "NUM_STAGES": 1,
    }
    for name in kernel.parameters:
        if block := _BLOCK.fullmatch(name):
            size = tile.get(block[1].lower(), 1 if tile else _LARGEST_POINTWISE_BLOCK)
            known[name] = max(size, least.get(name, 1))
    if known["RSPLIT_SIZE"]:
        known["XBLOCK"] = 1
    known |= meta.get("combo_grid_meta", {}).get("default_config") or {}
    return {name: known[name] for name in kernel.parameters if known.get(name)}


def _npu_blocks(kernel: Generated) -> Config:
    """A `BLOCK` is one program's share of an axis, and a `BLOCK_SUB` what it takes at once."""
    sizes = size_hints(kernel)
    tiled = {
        axis: 1 << (size - 1).bit_length()
        for axis, size in sizes.items()
        if f"{axis.upper()}BLOCK_SUB" in kernel.parameters
    }
    is_persistent = kernel.heuristic.startswith("persistent")
    whole = {axis: size for axis, size in tiled.items() if is_persistent and axis[0] == "r"}
    rest = {axis: size for axis, size in tiled.items() if axis not in whole}
    tile = _fill(rest, _NPU_TILE // math.prod(whole.values())) | whole
    config, programs = {}, _NPU_PROGRAMS
    for axis, size in sizes.items():
        block, step = f"{axis.upper()}BLOCK", tile.get(axis, 1)
        if block in kernel.parameters:
            config[block] = math.ceil(size / programs / step) * step
            programs = max(programs // math.ceil(size / config[block]), 1)
        if axis in tile:
            config[f"{block}_SUB"] = step
    return config


def assumed_warps(kernel: Generated, constexprs: Config) -> int:
    tile = _tile(kernel)
    elements = math.prod(constexprs.get(f"{axis.upper()}BLOCK", tile[axis]) for axis in tile)
    if kernel.heuristic == "pointwise":
        return max(min(elements // 256, 8), 4) if elements >= 128 else 1
    most = 8 if kernel.heuristic == "persistent_reduction" else 16
    return max(min(elements // 128, most), 2)


def _tile(kernel: Generated) -> dict[str, int]:
    """The block size for each axis."""
    hints = size_hints(kernel)
    if kernel.decorator_args.get("triton_meta", {}).get("native_matmul"):
        return {axis: 1 if axis == "z" else _MATMUL_TILE_SIDE for axis in hints}
    if kernel.heuristic == "pointwise":
        flat = max(256, min(math.prod(hints.values()) // 128, _LARGEST_POINTWISE_BLOCK))
        side = _POINTWISE_TILE_SIDE.get(len(hints), flat)
        return {axis: min(size, side) for axis, size in hints.items()}
    reduced = {axis: size for axis, size in hints.items() if axis.startswith("r")}
    kept = {axis: size for axis, size in hints.items() if axis not in reduced}
    # Unless the reduced axis is known to be the contiguous one, the tile needs some width too.
    is_inner = kernel.decorator_args.get("reduction_hint") == "ReductionHint.INNER"
    if kernel.heuristic != "persistent_reduction":
        width = 1 if is_inner else min(math.prod(kept.values()), _OUTER_REDUCTION_WIDTH)
        reduced = _fill(reduced, _REDUCTION_TILE // width)
    elements = _INNER_REDUCTION_TILE if is_inner else _REDUCTION_TILE
    return _fill(kept, elements // math.prod(reduced.values())) | reduced


def _fill(sizes: dict[str, int], elements: int) -> dict[str, int]:
    """Shares `elements` out among the axes, innermost first."""
    blocks = {}
    for axis in reversed(sizes):
        blocks[axis] = max(min(sizes[axis], elements), 1)
        elements //= blocks[axis]
    return blocks
