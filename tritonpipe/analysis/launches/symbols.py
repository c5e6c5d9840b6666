"""What one element of a value of ttir is."""

from dataclasses import dataclass

from tritonpipe.analysis.launches.forms import ZERO, Form
from tritonpipe.ir import Node, Operation

Index = tuple[Form, ...]
"""Which element of a tensor."""
Scope = tuple[Operation, ...]
"""The calls that lead to a value, and the loops around it whose steps are being measured."""


@dataclass(frozen=True, eq=False, slots=True)
class Number:
    """An integer before any wrap-around, or a truth as 0 or 1."""

    form: Form
    kind: str = ""
    """The operation's name, but for a comparison its predicate, such as `slt`."""
    node: Node | None = None
    inputs: tuple["Number", ...] = ()


@dataclass(frozen=True, slots=True)
class Pointer:
    """A block pointer or a descriptor also describes a tensor, and the former a place in it."""

    argument: str = ""
    """Empty if it is not known which tensor it points into."""
    bytes: Form = ZERO
    shape: tuple[Form, ...] = ()
    strides: tuple[Form, ...] = ()
    offsets: tuple[Form, ...] = ()


Symbol = Number | Pointer
