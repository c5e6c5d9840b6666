"""Turns a kernel's early returns into branches, since Triton allows no `return` inside a loop."""

import ast
from collections.abc import Collection, Iterator

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.loops import indented, renamed
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable, last_line
from tritonpipe.fixes.edits.syntax import assigned, returns_in

_OPPOSITES = {ast.Eq: "!=", ast.NotEq: "==", ast.Lt: ">=", ast.LtE: ">", ast.Gt: "<=", ast.GtE: "<"}
_INDEXING = ("program_id", "num_programs", "cdiv", "to")
_NOT_PLAIN = "Triton allows no `return` inside a loop, and this one is not a plain early exit"


def without_returns(function: Function, integers: Collection[str]) -> Function:
    """`integers` are the parameters that cannot be NaN. It goes from the last exit to the first."""
    while exits := [at for at, statement in enumerate(function.body) if returns_in(statement)]:
        function = function.edited(_Exit(function, exits[-1], integers).edits())
    return function


class _Exit:
    """A statement of the function's own body that may return."""

    def __init__(self, function: Function, at: int, integers: Collection[str]) -> None:
        self._function, self._source, self._integers = function, function.source, integers
        self._before, self._rest = function.body[: at + 1], function.body[at + 1 :]
        self._indent = self._source.indent(self._before[-1])
        self._step = function.indent_step

    def edits(self) -> list[Edit]:
        source, statement = self._source, self._before[-1]
        first, *others = returns_in(statement)
        match statement:
            case ast.Return() if not self._rest and source.stands_alone(statement):
                return [source.remove_lines(statement.lineno, statement.lineno)]
            case ast.If(test, [ast.Return()], []) if self._rest:
                return [*self._negated(test), *self._dropped(statement), *self._guarded_rest()]
            case ast.If(_, [_, *_, last], orelse) if last is first and not others:
                # The rest joins the `else`, which an `elif` would leave out of its own branch.
                has_elif = bool(orelse) and source.indent(orelse[0]) == self._indent
                if source.stands_alone(first) and not has_elif:
                    removal = source.remove_lines(first.lineno, first.lineno)
                    otherwise = f"{self._indent}else:\n" if self._rest and not orelse else ""
                    return [removal._replace(text=otherwise), *self._guarded_rest()]
            case ast.If() if self._rest:
                return self._flagged(statement)
        raise Unfixable(_NOT_PLAIN, source.place(first))

    def _flagged(self, statement: ast.If) -> list[Edit]:
        """For exits that end the arms of a branch, as under `if IS_VARLEN:`."""
        source, flag = self._source, self._function.fresh_name("is_active")
        opening = self._function.opening_line(statement)
        edits = [source.insert_lines(opening, self._indent, f"{flag} = True")]
        for branch in _last_exits(source, statement):
            text = source.edited_spelling(branch.test, self._negated(branch.test))
            text = f"({text})" if "\n" in text else text
            edits.append(source.replace(branch, f"{flag} = {text}"))
        guard = source.insert_lines(last_line(statement) + 1, self._indent, f"if {flag}:")
        return [*edits, guard, *self._guarded_rest()]

    def _dropped(self, branch: ast.If) -> Iterator[Edit]:
        """Removes the `return`, and a blank line after it. Its comments go above the branch."""
        source, found = self._source, branch.body[0]
        if not source.stands_alone(found):
            start = len(source.text[: source.start(found)].rstrip())
            yield Edit(source.path, start, source.end(found), "")
            return
        first = self._function.opening_line(found)
        if comments := [line.strip() for line in source.lines[first - 1 : found.lineno - 1]]:
            yield source.insert_lines(branch.lineno, self._indent, *comments)
        has_blank_line = not source.lines[found.lineno].strip()
        yield source.remove_lines(first, found.lineno + has_blank_line)

    def _guarded_rest(self) -> Iterator[Edit]:
        function, first = self._function, last_line(self._before[-1]) + 1
        prefixes = dict.fromkeys(function.parameters, "own")
        prefixes |= {node.id: "active" for before in self._before for node in assigned(before)}
        yield from indented(self._source, first, last_line(function.node), self._step)
        yield from renamed(function, self._rest, self._step, prefixes)

    def _negated(self, test: ast.expr) -> list[Edit]:
        source = self._source
        match test:
            case ast.UnaryOp(ast.Not()) if source.spelling(test).startswith("not "):
                return [Edit(source.path, source.start(test), source.start(test) + len("not "), "")]
            case ast.Compare(left, [sign], [right]) if type(sign) in _OPPOSITES:
                # With a NaN, `a < b` and `a >= b` are both false.
                is_exact = isinstance(sign, ast.Eq) or self._is_on_integers(test)
                between = source.text[source.end(left) : source.start(right)]
                old = between.strip(" ()")
                if is_exact and old in _OPPOSITES.values():
                    text = between.replace(old, _OPPOSITES[type(sign)])
                    return [Edit(source.path, source.end(left), source.start(right), text)]
                return source.wrap(test, "not (", ")")
            case ast.Compare() | ast.BoolOp():
                return source.wrap(test, "not (", ")")
            # Triton's `not` takes no integer tensor, and None does not equal 0.
            case ast.Name(name) if self._is_constexpr(name):
                return source.wrap(test, "not ", "")
            case ast.Name(name) if name in self._function.parameters:
                return source.wrap(test, f"(0 if {name} is None else ", ") == 0")
            case ast.Name() | ast.Call():
                return source.wrap(test, "", " == 0")
        return source.wrap(test, "(", ") == 0")

    def _is_constexpr(self, name: str) -> bool:
        own = (node for node in assigned(self._function.node) if node.id == name)
        return name in self._function.constexprs or any(
            isinstance(self._source.parents[node], ast.AnnAssign) for node in own
        )

    def _is_on_integers(self, test: ast.expr) -> bool:
        """Whether it is computed from nothing but program ids and integer arguments."""
        nodes = list(ast.walk(test))
        for statement in reversed(self._before):
            names = {node.id for node in nodes if isinstance(node, ast.Name)}
            if any(node.id in names for node in assigned(statement)):
                nodes += ast.walk(statement)
        floats = set(self._function.parameters) - set(self._integers)
        return not any(
            (isinstance(node, ast.Name) and node.id in floats)
            or isinstance(node, ast.Div)
            or (isinstance(node, ast.Call) and not ast.unparse(node.func).endswith(_INDEXING))
            for node in nodes
        )


def _last_exits(source: Source, branch: ast.If) -> Iterator[ast.If]:
    """Each `if test: return` in it. Nothing else in the branch may run after one."""
    for arm in (branch.body, branch.orelse):
        for statement in filter(returns_in, arm):
            is_last = statement is arm[-1]
            match statement:
                case ast.If(_, [ast.Return()], []) if (
                    is_last and source.spelling(statement)[:2] == "if"
                ):
                    yield statement
                case ast.If() if is_last:
                    yield from _last_exits(source, statement)
                case _:
                    raise Unfixable(_NOT_PLAIN, source.place(returns_in(statement)[0]))
