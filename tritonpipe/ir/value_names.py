"""Words for the values of ttir and ttgir that a user would recognize."""

from collections.abc import Iterable, Mapping
from typing import Any

from tritonpipe.ir.access_forms import LOADED
from tritonpipe.ir.bindings import mlir
from tritonpipe.ir.locations import user_location
from tritonpipe.ir.value_flow import PARAMETER, Node
from tritonpipe.model.location import Location

_COPIES = {"tt.splat", "tt.broadcast", "tt.expand_dims", "ttg.convert_layout", "tt.reshape"}
_CASTS = {"arith.extsi", "arith.extui", "arith.trunci"}


def origin(node: Node) -> Node:
    """The value that `node` is a cast or a broadcast of."""
    while node.kind in _COPIES or node.kind in _CASTS:
        node = node.inputs[0]
    return node


def is_argument(node: Node) -> bool:
    """Whether it is an argument of the kernel itself."""
    return node.kind == PARAMETER and not node.inputs


def argument_name(node: Node) -> str:
    """IR without names has only the position, as in `%arg2`."""
    name, location = f"%arg{node.value.arg_number}", node.value.location
    # Each variable that it is assigned to wraps another name around its own.
    while isinstance(location, mlir.NameLoc):
        name, location = location.name_str, location.child_loc
    return name


def passed_arguments(signature: Mapping[str, Any]) -> list[str]:
    """The names of the arguments that the IR has, in order. One that equals 1 is compiled in."""
    return [name for name, type in signature.items() if "1" not in str(type).split(":")[1:]]


def describe(node: Node) -> str:
    """Such as `` `n` `` or "the value loaded on line 12"."""
    if node.kind == PARAMETER:
        return f"`{argument_name(node)}`"
    if node.kind == "tt.get_program_id":
        return "the program id"
    noun = "the value loaded" if node.kind in LOADED else "the value computed"
    if node.kind.startswith(("arith.div", "arith.shr")):
        noun = "the quotient"
    place = user_location(node.op)
    return f"{noun} on line {place.line}" if place else f"{noun} by `{node.op.name}`"


def place_of(node: Node, among: Iterable[Node]) -> Location | None:
    """Where a value was made. For an argument, its first use `among` these says more."""
    if node.kind != PARAMETER:
        return user_location(node.op)
    computed = (other for other in among if origin(other) is other)
    uses = (other for other in computed if node in map(origin, other.inputs))
    return next(filter(None, (user_location(use.op) for use in uses)), None)
