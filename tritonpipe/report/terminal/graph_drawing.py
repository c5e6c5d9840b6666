"""The stage graph of each target, from a dry run, with what is stale marked."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import click

from tritonpipe.model.result import Report, StageResult
from tritonpipe.report.humanize import count, one_line


@dataclass(frozen=True)
class _Node:
    """One stage, over all of a target's jobs."""

    name: str
    needs: tuple[str, ...]
    state: str
    note: str

    @property
    def label(self) -> str:
        return f"{self.state}{self.note}"


Graphs = dict[str, list[_Node]]
_STATUS_PRIORITY = ("stale", "failed", "cached", "skipped")
_TERMINAL_COLORS = {
    "stale": "yellow",
    "cached": "green",
    "failed": "red",
    "skipped": "bright_black",
}
_FILLS = {"stale": "#ffe8a3", "cached": "#d3f0d8", "failed": "#ffd0cc", "skipped": "#eeeeee"}


def draw(report: Report, format: str) -> str:
    by_target: dict[str, dict[str, list[StageResult]]] = defaultdict(lambda: defaultdict(list))
    for job in report.jobs:
        for stage in job.stages:
            by_target[str(job.target)][stage.name].append(stage)
    graphs = {target: list(map(_node, stages.values())) for target, stages in by_target.items()}
    return "\n".join(DRAWINGS[format](graphs))


def _node(results: list[StageResult]) -> _Node:
    state = min((result.status for result in results), key=_STATUS_PRIORITY.index)
    those = [result for result in results if result.status == state]
    share = f" in {len(those)} of {count(len(results), 'job')}" if len(those) < len(results) else ""
    ((reason, _),) = Counter(result.reason for result in those).most_common(1)
    note = share + (f": {one_line(reason)}" if reason and state in ("stale", "skipped") else "")
    return _Node(results[0].name, max(result.needs for result in results), state, note)


def _text(graphs: Graphs) -> Iterator[str]:
    for target, nodes in graphs.items():
        rows = list(_branches(nodes, None, ""))
        width = max(len(text) for text, _ in rows)
        yield click.style(target, bold=True)
        for text, node in rows:
            yield f"{text:{width}}  " + click.style(node.label, fg=_TERMINAL_COLORS[node.state])
        yield ""


def _branches(nodes: list[_Node], parent: str | None, indent: str) -> Iterator[tuple[str, _Node]]:
    """A stage hangs off its first input. Passes come before the stages that lead on."""
    parents = {node.needs[0] for node in nodes if node.needs}
    children = [node for node in nodes if next(iter(node.needs), None) == parent]
    children.sort(key=lambda node: node.name in parents)
    for node in children:
        joint, below = ("└─ ", "   ") if node is children[-1] else ("├─ ", "│  ")
        also = f" (+ {', '.join(node.needs[1:])})" if node.needs[1:] else ""
        yield indent + joint + node.name + also, node
        yield from _branches(nodes, node.name, indent + below)


def _numbered(graphs: Graphs) -> Iterator[tuple[int, str, list[_Node], dict[str, str]]]:
    """Nodes get generated identifiers, so that a user's name for one is never read as syntax."""
    for number, (target, nodes) in enumerate(graphs.items()):
        ids = {node.name: f"n{number}_{at}" for at, node in enumerate(nodes)}
        yield number, target, nodes, ids


def _mermaid(graphs: Graphs) -> Iterator[str]:
    def escaped(text: str) -> str:
        return re.sub(r"[^\w .,:-]", lambda character: f"#{ord(character[0])};", text)

    yield "flowchart LR"
    for number, target, nodes, ids in _numbered(graphs):
        yield f'  subgraph t{number}["{target}"]'
        for node in nodes:
            label = f"{escaped(node.name)}<br>{escaped(node.label)}"
            yield f'    {ids[node.name]}["{label}"]:::{node.state}'
            yield from (f"    {ids[need]} --> {ids[node.name]}" for need in node.needs)
        yield "  end"
    yield from (f"  classDef {state} fill:{fill},color:#000" for state, fill in _FILLS.items())


def _dot(graphs: Graphs) -> Iterator[str]:
    yield 'digraph {\n  rankdir=LR\n  node [shape=box, style="rounded,filled"]'
    for number, target, nodes, ids in _numbered(graphs):
        yield f'  subgraph cluster_{number} {{\n    label="{target}"'
        for node in nodes:
            label = node.label.replace("\\", "\\\\").replace('"', '\\"')
            fill = _FILLS[node.state]
            yield f'    {ids[node.name]} [label="{node.name}\\n{label}", fillcolor="{fill}"]'
            yield from (f"    {ids[need]} -> {ids[node.name]}" for need in node.needs)
        yield "  }"
    yield "}"


DRAWINGS: dict[str, Callable[[Graphs], Iterator[str]]] = {
    "text": _text,
    "mermaid": _mermaid,
    "dot": _dot,
}
