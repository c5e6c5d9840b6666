"""Walks over a graph of values: back to sources, forward with labels, and to a fixed point."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from heapq import heappop, heappush
from typing import TypeVar

from tritonpipe.ir.value_flow import MERGE, PARAMETER, Node

T = TypeVar("T")


def backward_slice(
    roots: Iterable[Node], follows: Callable[[Node], bool] = lambda node: True
) -> list[Node]:
    """`roots` and all that they are computed from, in program order.

    A node that `follows` rejects is included, but not what lies behind it.
    """
    pending = list(roots)
    seen = set(pending)
    while pending:
        node = pending.pop()
        if follows(node):
            unseen = set(node.inputs) - seen
            pending += unseen
            seen |= unseen
    return sorted(seen, key=lambda node: node.position)


def spread(seeds: dict[Node, T], neighbours: Callable[[Node], Iterable[Node]]) -> dict[Node, T]:
    """Gives each node the label of the first seed that reaches it, in linear time."""
    labels: dict[Node, T] = {}
    for seed, label in seeds.items():
        pending = [seed]
        while pending:
            if (node := pending.pop()) not in labels:
                labels[node] = label
                pending += neighbours(node)
    return labels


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


def solve(
    nodes: Sequence[Node],
    transfer: Callable[[Node, list[T]], T],
    join: Callable[[T, T], T],
    needs_inputs: Callable[[Node], bool],
) -> dict[Node, T]:
    """The fixed point of a forward analysis, starting from the best case around each loop.

    `transfer` gets a fact for each input of a node that `needs_inputs`, and for a merge those that
    are known so far. Time is linear, provided that `join` can weaken a fact only a few times.
    """
    inputs = {node: node.inputs if needs_inputs(node) else [] for node in nodes}
    dependents = defaultdict(list)
    for index, node in enumerate(nodes):
        for source in inputs[node]:
            dependents[source].append(index)
    facts: dict[Node, T] = {}
    queue = list(range(len(nodes)))
    queued = set(queue)
    while queue:
        index = heappop(queue)
        queued.remove(index)
        node = nodes[index]
        known = [facts[source] for source in inputs[node] if source in facts]
        starts_early = bool(known) and node.kind in (MERGE, PARAMETER)
        if len(known) < len(inputs[node]) and not starts_early:
            continue
        fact = transfer(node, known)
        if node in facts:
            fact = join(facts[node], fact)
            if fact == facts[node]:
                continue
        facts[node] = fact
        for dependent in dependents[node]:
            if dependent not in queued:
                queued.add(dependent)
                heappush(queue, dependent)
    return facts
