"""The user's names for the arguments of a kernel in HIVM, which keeps only their order."""

from collections.abc import Mapping
from typing import Any

from tritonpipe.ir.hivm_transfers import Transfer, is_workspace
from tritonpipe.ir.value_flow import Node, ValueFlow, operand_groups

_CASTS = {"arith.index_cast", "arith.extsi"}
_GRID_AXES = 3


def stride_argument(
    flow: ValueFlow, transfer: Transfer, signature: Mapping[str, Any]
) -> str | None:
    """The argument that is a transfer's last run-time stride, if one is."""
    groups = operand_groups(transfer.pointers.op)
    if transfer.pointers.kind != "memref.reinterpret_cast" or not groups[-1]:
        return None
    stride = flow[groups[-1][-1]]
    while stride.kind in _CASTS:
        stride = stride.inputs[0]
    return _name(flow, stride, signature) if stride.op.name == "func.func" else None


def _name(flow: ValueFlow, argument: Node, signature: Mapping[str, Any]) -> str | None:
    """The compiler puts its own arguments first and the grid's size last, and drops those of 1."""
    nodes = [flow[each] for each in argument.value.owner.arguments]
    own = [node for node in nodes if not is_workspace(node)][:-_GRID_AXES]
    names = [name for name, type in signature.items() if "1" not in str(type).split(":")[1:]]
    return dict(zip(own, names, strict=True)).get(argument) if len(own) == len(names) else None
