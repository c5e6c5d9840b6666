"""Puts a kernel's body in a loop whose trips stand for the programs of its old grid."""

import ast
from collections.abc import Collection, Iterator
from typing import NamedTuple

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.loops import indented, renamed
from tritonpipe.fixes.edits.returns import without_returns
from tritonpipe.fixes.edits.source import Edit, Unfixable, last_line
from tritonpipe.fixes.edits.syntax import assigned, literal, names_in
from tritonpipe.fixes.rewrites.programs.hazards import GRID_FUNCTIONS


class Axis(NamedTuple):
    size: str
    """The name for how many programs it had."""
    parameter: str
    """That name, unless the kernel has to divide this one by `block` to get it."""
    block: str = ""


class _Use(NamedTuple):
    """A call of `program_id` or `num_programs`."""

    call: ast.Call
    name: str
    axis: int


def looped(function: Function, axes: list[Axis], integers: Collection[str]) -> Edit:
    """`integers` are the parameters that every launch gives an integer."""
    source, first = function.source, function.body[0]
    if not source.stands_alone(first):
        raise Unfixable("this statement shares its line with another", source.place(first))
    branching = without_returns(function, integers)
    return function.replaced_by(branching.edited(_loop_around(branching, axes)))


def _loop_around(function: Function, axes: list[Axis]) -> Iterator[Edit]:
    source, body = function.source, function.body
    # The new grid has one axis, so any axis that no launch had is still 0 of 1.
    loop = _Loop(function, axes, [use for use in _uses(function) if use.axis < len(axes)])
    indent, first = source.indent(body[0]), function.opening_line(body[0])
    step = function.indent_step
    sizes = (
        f"{axis.size} = {function.spell('language.cdiv')}({axis.parameter}, {axis.block})"
        for axis in axes
        if axis.block
    )
    ids = (step + line for line in loop.ids)
    yield source.insert_lines(first, indent, *sizes, loop.header(), *ids)
    for line in range(first, last_line(body[-1]) + 1):
        if loop.absorbed and line == loop.absorbed.lineno:
            yield source.remove_lines(line, line)
        else:
            yield from indented(source, line, line, step)
    inside = [statement for statement in body if statement is not loop.absorbed]
    yield from renamed(function, inside, step, dict.fromkeys(function.parameters, "own"))
    yield from loop.replacements()
    default = "=None" if function.defaults else ""
    yield function.parameters_added(*(axis.parameter + default for axis in axes))


def _uses(function: Function) -> Iterator[_Use]:
    for node in ast.walk(function.node):
        if (
            isinstance(node, ast.Call)
            and (name := builtin(function.source, node.func)) in GRID_FUNCTIONS
        ):
            axis = literal([*node.args, *(keyword.value for keyword in node.keywords)][0])
            if not isinstance(axis, int):
                raise Unfixable(
                    "this axis of the grid is not a literal", function.source.place(node)
                )
            yield _Use(node, name, axis)


class _Loop:
    """Triton's interpreter gives a loop's counter as a Python integer, which has no `.to` and does
    not wrap. So the counter stands for a program only where that cannot show."""

    def __init__(self, function: Function, axes: list[Axis], uses: list[_Use]) -> None:
        self._function, self._axes, self._uses = function, axes, uses
        self._own = f"{function.spell('language.program_id')}(0)"
        self._counter = function.fresh_name("program")
        self._end = " * ".join(axis.size for axis in axes)
        self._start = self._own
        self._names: dict[int, str] = {}
        self.ids: list[str] = []
        """The statements that open the loop."""
        self.absorbed: ast.stmt | None = None
        """A `row = tl.program_id(0)` that the loop's header replaces."""
        calls = [use.call for use in uses if use.name == "program_id"]
        if len(axes) == 1:
            self._name_only_axis(calls)
            return
        unnamed = (use for use in uses if use.name == "program_id" and not self._is_named(use.call))
        for axis in sorted({use.axis for use in unnamed}):
            self._names[axis] = function.fresh_name(f"pid_{'xyz'[axis]}")
            self.ids.append(f"{self._names[axis]} = {self._id(axis)}")

    def header(self) -> str:
        step = f"{self._function.spell('language.num_programs')}(0)"
        source, remark = self._function.source, ""
        if self.absorbed:
            end = source.line_start(self.absorbed.lineno + 1)
            remark = source.text[source.end(self.absorbed) : end].rstrip()
        return f"for {self._counter} in range({self._start}, {self._end}, {step}):{remark}"

    def replacements(self) -> Iterator[Edit]:
        source = self._function.source
        for call, name, axis in self._uses:
            if self.absorbed and source.parents[call] is self.absorbed:
                continue
            text = self._axes[axis].size
            if name == "program_id":
                text = ("" if self._is_named(call) else self._names.get(axis)) or self._id(axis)
            # An argument that equals 1 becomes a constant, which has no methods either.
            if text in (self._counter, self._axes[axis].size) and (cast := self._cast_of(call)):
                dtype = source.spelling(cast.args[0])
                yield source.replace(
                    cast, f"{self._function.spell('language.cast')}({text}, {dtype})"
                )
            else:
                yield source.replace(call, text)

    def _name_only_axis(self, calls: list[ast.Call]) -> None:
        function = self._function
        statement = self._assignment(calls[0]) if len(calls) == 1 else None
        if statement:
            (target,) = assigned(statement)
            names = names_in(function.node)
            others = [node for node in names if node.id == target.id and node is not target]
            is_line = function.source.stands_alone(statement)
            if (
                is_line
                and target.id not in function.parameters
                and all(map(self._is_plain_use, others))
            ):
                self._counter, self.absorbed = target.id, statement
                return
        elif all(self._is_plain_use(call) or self._cast_of(call) for call in calls):
            return
        self._counter = function.fresh_name("first")
        self._start, self._end = "0", f"{self._end} - {self._own}"
        if not all(map(self._is_named, calls)):
            self._names[0] = function.fresh_name("pid")
            self.ids.append(f"{self._names[0]} = {self._id(0)}")

    def _id(self, axis: int) -> str:
        if len(self._axes) == 1:
            return self._counter if self._start == self._own else f"{self._counter} + {self._own}"
        quotient = "".join(f" // {faster.size}" for faster in self._axes[:axis])
        remainder = f" % {self._axes[axis].size}" if axis < len(self._axes) - 1 else ""
        return self._counter + quotient + remainder

    def _is_named(self, call: ast.Call) -> bool:
        """Whether the user assigns it to a variable, alone or in a tuple."""
        parents = self._function.source.parents
        user = parents[parents[call]] if isinstance(parents[call], ast.Tuple) else parents[call]
        return isinstance(user, ast.Assign)

    def _assignment(self, call: ast.Call) -> ast.Assign | None:
        """The `name = CALL` that it is all of, if that always runs."""
        match statement := self._function.source.parents[call]:
            case ast.Assign([ast.Name()]) if statement in self._function.body:
                return statement
        return None

    def _cast_of(self, node: ast.expr) -> ast.Call | None:
        parents = self._function.source.parents
        match parents[node], parents.get(parents[node]):
            case ast.Attribute(_, "to"), ast.Call(_, [_], []) as cast:
                return cast
        return None

    def _is_plain_use(self, node: ast.expr) -> bool:
        """Whether it is only compared, added to a variable, or scaled on its way into a sum."""
        parents = self._function.source.parents
        match parents[node], parents[parents[node]]:
            case ast.Compare(), _:
                return True
            case ast.BinOp(left, ast.Add() | ast.Mult(), right), user:
                is_by_variable = isinstance(right if left is node else left, ast.Name)
                match user:
                    case ast.Assign() | ast.AugAssign() | ast.BinOp(op=ast.Add()):
                        return is_by_variable and not isinstance(parents[user], ast.Attribute)
                    case ast.Call(function):
                        name = builtin(self._function.source, function)
                        return is_by_variable and name.startswith(("load", "store", "atomic_"))
        return False
