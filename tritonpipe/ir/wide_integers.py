"""Where the 64-bit integers of a kernel come from."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from tritonpipe.ir.operations import element_type
from tritonpipe.ir.traversal import spread
from tritonpipe.ir.value_flow import Node


def i64_sources(
    inputs: Mapping[Node, Sequence[Node]],
    rank: Callable[[Node], Any],
    is_load: Callable[[Node], bool] = lambda node: node.is_loaded,
) -> dict[Node, Node]:
    """For each node that is i64 or has an i64 input, the source that brought the i64 in.

    `inputs` is the graph to search: the nodes that each node is computed from. A source is an i64
    node that is loaded, or that has no i64 input, such as a cast or an argument. Of several, the
    one with the lowest `rank` counts. One whose rank is None is ignored.
    """
    wide = {node for node in inputs if str(element_type(node.value)) == "i64"}
    dependents = defaultdict(list)
    sources = []
    for node, operands in inputs.items():
        is_derived = not wide.isdisjoint(operands)
        if is_derived:
            for operand in operands:
                dependents[operand].append(node)
        if node in wide and (is_load(node) or not is_derived) and rank(node) is not None:
            sources.append(node)
    return spread({source: source for source in sorted(sources, key=rank)}, dependents.__getitem__)
