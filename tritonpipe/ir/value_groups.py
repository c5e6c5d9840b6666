"""Groups of values that are computed from one another."""

from collections import defaultdict
from collections.abc import Iterable

from tritonpipe.ir.hivm_flow import spread
from tritonpipe.ir.value_flow import Node


def connected(nodes: Iterable[Node]) -> list[list[Node]]:
    """Splits `nodes` into the groups that data flow joins without leaving them. Order is kept."""
    neighbours: dict[Node, list[Node]] = {node: [] for node in nodes}
    for node in neighbours:
        for source in filter(neighbours.__contains__, node.inputs):
            neighbours[node].append(source)
            neighbours[source].append(node)
    leaders = spread({node: node for node in neighbours}, neighbours.__getitem__)
    groups = defaultdict(list)
    for node in neighbours:
        groups[leaders[node]].append(node)
    return list(groups.values())
