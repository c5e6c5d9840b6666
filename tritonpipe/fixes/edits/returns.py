"""Turns a kernel's early returns into branches, since Triton allows no `return` inside a loop."""

import ast

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.loops import assigned, indented
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable, last_line

_OPPOSITES = {ast.Eq: "!=", ast.NotEq: "==", ast.Lt: ">=", ast.LtE: ">", ast.Gt: "<=", ast.GtE: "<"}


def without_returns(
    function: Function, body: list[ast.stmt], step: str
) -> tuple[list[Edit], set[int]]:
    """The edits, and the lines that they remove. The caller indents the others by one `step`."""
    source = function.source
    exits = [
        (at, found) for at, statement in enumerate(body) if (found := _exit(source, statement))
    ]
    handled = {found for _, found in exits}
    for node in (node for statement in body for node in ast.walk(statement)):
        if isinstance(node, ast.Return) and node not in handled:
            reason = (
                "Triton allows no `return` inside a loop, and this one is not a plain early exit"
            )
            raise Unfixable(reason, source.place(node))
    removed = {found.lineno for found in handled}
    edits: list[Edit] = []
    for depth, (at, found) in enumerate(exits):
        branch = body[at]
        if not isinstance(branch, ast.If):
            edits.append(source.remove_lines(found.lineno, found.lineno))
            continue
        if not body[at + 1 :] or isinstance(body[at + 1], ast.Return):
            raise Unfixable("nothing follows this early exit", source.place(found))
        if len(branch.body) == 1:
            edits += _negated(function, branch.test)
            blank = found.lineno + 1
            removed |= set() if source.lines[blank - 1].strip() else {blank}
            edits.append(
                source.remove_lines(found.lineno, blank if blank in removed else found.lineno)
            )
        else:
            otherwise = f"{source.indent(branch)}{step * (depth + 1)}else:\n"
            edits.append(source.remove_lines(found.lineno, found.lineno)._replace(text=otherwise))
        lines = range(found.lineno + 1, last_line(body[-1]) + 1)
        edits += (
            edit
            for line in lines
            if line not in removed
            for edit in indented(source, line, line, step)
        )
    return edits, removed


def _exit(source: Source, statement: ast.stmt) -> ast.Return | None:
    match statement:
        case ast.Return() as found:
            return found if source.stands_alone(found) else None
        case ast.If(_, [*_, ast.Return() as found], []):
            return found if source.stands_alone(found) else None
    return None


def _negated(function: Function, test: ast.expr) -> list[Edit]:
    source = function.source
    match test:
        case ast.UnaryOp(ast.Not()) if source.spelling(test).startswith("not "):
            return [Edit(source.path, source.start(test), source.start(test) + len("not "), "")]
        case ast.Compare(left, [sign], [right]) if type(sign) in _OPPOSITES:
            # With a NaN, `a < b` and `a >= b` are both false.
            is_exact = isinstance(sign, ast.Eq) or not _reads_memory(function, test)
            between = source.text[source.end(left) : source.start(right)]
            old = between.strip(" ()")
            if is_exact and old in _OPPOSITES.values():
                text = between.replace(old, _OPPOSITES[type(sign)])
                return [Edit(source.path, source.end(left), source.start(right), text)]
            return source.wrap(test, "not (", ")")
        case ast.Compare() | ast.BoolOp():
            return source.wrap(test, "not (", ")")
        case ast.Name() | ast.Call():
            return source.wrap(test, "", " == 0")
    return source.wrap(test, "(", ") == 0")


def _reads_memory(function: Function, test: ast.expr) -> bool:
    """Whether a value may come from a load or a helper, and so may be a float."""
    values: list[ast.AST] = [test]
    for statement in reversed(function.body):
        names = {
            node.id for value in values for node in ast.walk(value) if isinstance(node, ast.Name)
        }
        if statement.lineno < test.lineno and any(node.id in names for node in assigned(statement)):
            values.append(statement)
    calls = (node for value in values for node in ast.walk(value) if isinstance(node, ast.Call))
    indexing = ("program_id", "num_programs", "cdiv", "to")
    return any(ast.unparse(call.func).rpartition(".")[2] not in indexing for call in calls)
