"""The user's own text for a step, with its names and ranges as one pass needs them."""

import ast
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from tritonpipe.fixes.analysis.dtypes import is_index
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.source import ATOMS, Node, Source, last_line
from tritonpipe.fixes.edits.sub_blocks import SubBlocks
from tritonpipe.fixes.edits.syntax import is_sum_or_product
from tritonpipe.fixes.rewrites.rows.expressions import BlockFacts


@dataclass(frozen=True)
class Text:
    function: Function
    found: BlockFacts
    loop: SubBlocks
    reads: Mapping[str, str] = field(default_factory=dict)
    """The name for each variable that the step reads."""
    writes: Mapping[str, str] = field(default_factory=dict)
    is_first: bool = False
    """Whether it is for the first sub-block alone, which starts at 0."""

    @property
    def source(self) -> Source:
        return self.function.source

    def of(self, node: Node) -> str:
        """As it was written, but for its parts."""
        source, pieces = self.source, []
        done = source.start(node)
        for part in sorted(_parts(node), key=source.start):
            pieces += [source.text[done : source.start(part)], self.part(part)]
            done = source.end(part)
        return "".join(pieces) + source.text[done : source.end(node)]

    def part(self, node: Node) -> str:
        is_kept = isinstance(node, ast.Attribute) and ast.unparse(node.value) in self.reads
        if node in self.found.spellings and not is_kept:
            return self.found.spellings[node]
        if node in self.found.sizes:
            return self.loop.size
        text = self.of(node)
        if isinstance(node, ast.Name):
            names = self.writes if isinstance(node.ctx, ast.Store) else self.reads
            text = names.get(node.id, text)
        return (
            self._shifted(node, text) if node in self.found.starts and not self.is_first else text
        )

    def statement(self, node: ast.stmt) -> str:
        match node:
            case ast.AugAssign(ast.Name(name), op, value) if (
                old := self.reads.get(name, name)
            ) != (new := self.writes.get(name, name)):
                operand = self.part(value) if isinstance(value, ATOMS) else f"({self.part(value)})"
                return f"{new} = {ast.unparse(ast.BinOp(ast.Name(old), op, ast.Name(operand)))}"
        return self.of(node)

    def _shifted(self, node: Node, text: str) -> str:
        if text == "0":
            return self.loop.start
        term = text if is_sum_or_product(node) or isinstance(node, ATOMS) else f"({text})"
        shifted = f"{self.loop.start} + {term}"
        match self.source.parents[node]:
            case (
                ast.Assign() | ast.Tuple() | ast.List() | ast.Call() | ast.keyword() | ast.Compare()
            ):
                return shifted
            # A float to its left would be rounded twice.
            case ast.BinOp(left, ast.Add()) if left is node or is_index(self.function, left):
                return shifted
        return f"({shifted})"


def _parts(node: ast.AST) -> Iterator[Node]:
    for child in ast.iter_child_nodes(node):
        if isinstance(child, ast.expr | ast.keyword) and not isinstance(child, ast.JoinedStr):
            yield child


def comments_above(source: Source, node: ast.stmt) -> list[str]:
    """With the blank lines among and before them."""
    line = node.lineno
    if (
        source.lines[line - 1].strip()
        != source.text[source.start(node) :].partition("\n")[0].strip()
    ):
        return []
    while source.lines[line - 2].lstrip()[:1] in ("#", ""):
        line -= 1
    return [text.strip() for text in source.lines[line - 1 : node.lineno - 1]]


def comment_after(source: Source, node: Node) -> str:
    rest = source.text[source.end(node) : source.line_start(last_line(node) + 1)].rstrip()
    code, sign, comment = rest.partition("#")
    is_own = sign and not code.strip(" \t:)")
    return code[len(code.rstrip()) :] + sign + comment if is_own else ""
