"""A launch's values for the kernel's parameters.

The emulator binds them too. This stays apart from it, so that a right kernel never imports it and
a witness does not rest on the same reading twice.
"""

from collections.abc import Mapping
from typing import Any

from tritonpipe.analysis.launches.forms import ZERO, Form
from tritonpipe.analysis.launches.symbols import Number, Pointer, Symbol
from tritonpipe.ir import Node
from tritonpipe.ir.signatures import run_time_arguments
from tritonpipe.model.launch import Launch


def symbols(
    parameters: list[Node], launch: Launch, signature: Mapping[str, Any]
) -> dict[Node, Symbol]:
    """Those that the launch gives. None, if the signature is not that of the IR."""
    given: list[Pointer | float | None] = []
    for name, type in run_time_arguments(signature).items():
        if type.startswith("tensordesc") and (tensor := launch.tensors.get(name)):
            sizes, types = (*tensor.shape, *tensor.strides), [n.type.element for n in parameters]
            if any("tensordesc" in element for element in types):
                shape, strides = (tuple(map(Form, part)) for part in (tensor.shape, tensor.strides))
                given.append(Pointer(name, ZERO, shape, strides))
            else:
                # A target without descriptors gets their parts, and some flags.
                given += [Pointer(name), *sizes]
                given += [None] * types[len(given) :][:2].count("i1")
            given += sizes
        else:
            given.append(Pointer(name) if type.startswith("*") else launch.args.get(name))
    if len(given) != len(parameters):
        return {}
    found: dict[Node, Symbol] = {}
    for node, value in zip(parameters, given, strict=True):
        if isinstance(value, Pointer):
            found[node] = value
        elif isinstance(value, int) and node.type.element[0] == "i" and not node.type.is_pointer:
            found[node] = Number(Form(int(value)), "argument", node)
    return found
