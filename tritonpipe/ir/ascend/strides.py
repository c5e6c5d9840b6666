"""A transfer whose innermost stride is not 1: the argument behind it, and how to avoid it."""

from collections.abc import Mapping
from typing import Any

from tritonpipe.ir.ascend.transfers import Transfer, is_workspace
from tritonpipe.ir.module import Module
from tritonpipe.ir.operations import operand_groups
from tritonpipe.ir.signatures import passed_arguments
from tritonpipe.ir.value_flow import Node, ValueFlow

_CASTS = {"arith.index_cast", "arith.extsi"}
_GRID_AXES = 3


def stride_argument(module: Module, transfer: Transfer, signature: Mapping[str, Any]) -> str | None:
    """The user's name for the argument that is a transfer's innermost stride, if one is."""
    if transfer.gm.innermost_stride is not None:
        return None
    if transfer.pointers.kind != "memref.reinterpret_cast":
        return None
    *_, dynamic_strides = operand_groups(transfer.pointers.op)
    # Only the strides that are not constants are operands, and axes of one element are ignored.
    tile = transfer.tile
    sizes = [size for size, stride in zip(tile.shape, tile.strides, strict=True) if stride is None]
    strides = [stride for size, stride in zip(sizes, dynamic_strides, strict=False) if size != 1]
    if not strides:
        return None
    flow = module.analysis(ValueFlow)
    stride = flow[strides[-1]]
    while stride.kind in _CASTS:
        stride = stride.inputs[0]
    return _name(flow, stride, signature) if stride.op.name == "func.func" else None


def stride_remedy(transfer: Transfer, argument: str | None) -> str:
    """What to write instead. `argument` is from `stride_argument`."""
    if any(stride == 1 for _, stride in transfer.gm.axes):
        return "put the axis of stride 1 last, and transpose the values with `tl.trans`"
    match transfer.gm.innermost_stride, transfer.verb:
        case None, _:
            stride = f"`{argument}`" if argument else "the stride"
            return f"if {stride} is always 1, leave it out or make it a `tl.constexpr`"
        case 2, "load":
            return "load the pairs as one contiguous block, and part them with `tl.split`"
        case 2, "store":
            return (
                "if the kernel writes both halves, join the pairs with `tl.interleave` and "
                "store them as one contiguous block"
            )
        case _, "load":
            return "make the last axis contiguous in the tensor, or load whole rows and select"
    return (
        "make the last axis contiguous in the tensor, or write whole rows if no other program "
        "writes them, keeping the old values in between"
    )


def _name(flow: ValueFlow, argument: Node, signature: Mapping[str, Any]) -> str | None:
    """The user's name for an argument, found by its position since HIVM keeps no names.

    The compiler puts its own arguments first and the grid's size last.
    """
    nodes = [flow[value] for value in argument.value.owner.arguments]
    own = [node for node in nodes if not is_workspace(node)][:-_GRID_AXES]
    names = passed_arguments(signature)
    return dict(zip(own, names, strict=True)).get(argument) if len(own) == len(names) else None
