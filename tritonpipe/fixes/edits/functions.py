"""A kernel or a helper in the user's source: its parameters, its body, and edits to them."""

import ast
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tritonpipe.fixes.edits.imports import MAX_REEXPORTS, builtin, imports, module_files, qualified
from tritonpipe.fixes.edits.source import Edit, Node, Source, Unfixable, last_line
from tritonpipe.fixes.edits.syntax import assigned, names_in
from tritonpipe.fixes.edits.workspace import Workspace
from tritonpipe.model.location import Location


@dataclass(frozen=True)
class Function:
    source: Source
    node: ast.FunctionDef

    @property
    def parameters(self) -> list[str]:
        return [argument.arg for argument in (*self.node.args.args, *self.node.args.kwonlyargs)]

    @property
    def constexprs(self) -> list[str]:
        """The parameters that are annotated so."""
        arguments = (*self.node.args.args, *self.node.args.kwonlyargs)
        typed = ((one.arg, ast.unparse(one.annotation)) for one in arguments if one.annotation)
        return [name for name, annotation in typed if "constexpr" in annotation]

    @property
    def defaults(self) -> dict[str, ast.expr]:
        arguments = self.node.args
        positional = zip(reversed(arguments.args), reversed(arguments.defaults), strict=False)
        by_keyword = zip(arguments.kwonlyargs, arguments.kw_defaults, strict=True)
        return {argument.arg: value for argument, value in (*positional, *by_keyword) if value}

    @property
    def body(self) -> list[ast.stmt]:
        """Without the docstring."""
        return self.node.body[ast.get_docstring(self.node) is not None :]

    @property
    def lengths(self) -> Iterator[ast.expr]:
        """Those of its ranges, and of its block pointers' axes."""
        for call in (node for node in ast.walk(self.node) if isinstance(node, ast.Call)):
            keywords = {keyword.arg: keyword.value for keyword in call.keywords}
            match builtin(self.source, call.func):
                case "arange":
                    yield from [keywords["end"]] if "end" in keywords else call.args[1:2]
                case "make_block_ptr":
                    shape = [*call.args[4:5], keywords.get("block_shape")][0]
                    yield from getattr(shape, "elts", ())

    @property
    def indent_step(self) -> str:
        """One level of indentation, as this function writes it."""
        return self.source.indent(self.body[0]).removeprefix(self.source.indent(self.node))

    def binding_count(self, name: str) -> int:
        """How many places give a variable a value. Being a parameter counts as one."""
        return [*self.parameters, *(node.id for node in assigned(self.node))].count(name)

    def arguments_of(self, call: ast.Call) -> dict[str, ast.expr]:
        """What a call passes, by name. Positions after a `*args` are unknown and left out."""
        passed = {}
        for name, argument in zip(self.parameters, call.args, strict=False):
            if isinstance(argument, ast.Starred):
                break
            passed[name] = argument
        return passed | {keyword.arg: keyword.value for keyword in call.keywords if keyword.arg}

    def helper_called(self, workspace: Workspace, call: ast.Call) -> "Function | None":
        """None unless the text shows which function runs, and what each parameter is given."""
        helper = callee(workspace, self.source, call.func)
        if helper is None or any(self.binding_count(name.id) for name in names_in(call.func)):
            return None
        passed = helper.arguments_of(call)
        is_plain = len(passed) == len(call.args) + len(call.keywords)
        return helper if is_plain and not helper.node.args.posonlyargs else None

    def fresh_name(self, wanted: str) -> str:
        taken = {node.id for node in names_in(self.node)}
        while wanted in taken or wanted in self.parameters:
            wanted += "_"
        return wanted

    def spell(self, member: str) -> str:
        """Names a member of `triton` by an import that this function, and so its bundle, has."""
        names = {imports(self.source).get(node.id, ""): node.id for node in names_in(self.node)}
        owner = max(
            (name for name in names if f"triton.{member}.".startswith(f"{name}.")), default="triton"
        )
        return names.get(owner, owner) + f"triton.{member}".removeprefix(owner)

    def edited(self, edits: Iterable[Edit]) -> "Function":
        """With edits of its own text, for a rewrite that takes several steps."""
        return function_around(self.source.edited(edits), self.node.lineno)

    def replaced_by(self, other: "Function") -> Edit:
        start, end = self._lines()
        return Edit(self.source.path, start, end, other.source.text[slice(*other._lines())])

    def _lines(self) -> tuple[int, int]:
        start = self.source.line_start
        return start(self.node.lineno), start(last_line(self.node) + 1)

    def prepend(self, *lines: str) -> Edit:
        first = self.body[0]
        return self.source.insert_lines(self.opening_line(first), self.source.indent(first), *lines)

    def cast_first(self, parameter: str, dtype: str) -> Edit:
        """Uses `tl.cast`, since an argument that equals 1 becomes a constant, with no `.to`."""
        cast, dtype = self.spell("language.cast"), self.spell(f"language.{dtype}")
        return self.prepend(f"{parameter} = {cast}({parameter}, {dtype})")

    def parameters_added(self, *added: str) -> Edit:
        source, arguments = self.source, self.node.args
        written: list[Node] = [*arguments.args, *arguments.kwonlyargs, *self.defaults.values()]
        if not written:
            raise Unfixable("this helper takes no arguments", source.place(self.node))
        last = max(written, key=source.end)
        return _appended(source, last, source.end(last), added)

    def opening_line(self, statement: ast.stmt) -> int:
        """The first line of the comment above a statement, or else its own."""
        line = statement.lineno
        while self.source.lines[line - 2].lstrip().startswith("#"):
            line -= 1
        return line


def keyword_added(source: Source, call: ast.Call, name: str, value: str) -> Edit:
    written: list[Node] = [*call.args, *call.keywords]
    last = max(written, key=source.end)
    end = source.end(last)
    # An argument's span leaves out any brackets around it.
    while source.text[end] == ")" and end < source.end(call) - 1:
        end += 1
    return _appended(source, last, end, [f"{name}={value}"])


def _appended(source: Source, last: Node, end: int, members: Iterable[str]) -> Edit:
    """In a list whose last line ends in a comma, each new member gets a line of its own."""
    line = last_line(last)
    if line == last.lineno and re.fullmatch(
        r",\s*(#.*\s*)?", source.text[end : source.line_start(line + 1)]
    ):
        return source.insert_lines(line + 1, source.indent(last), *(f"{text}," for text in members))
    return source.insert(end, "".join(f", {text}" for text in members))


def function_at(workspace: Workspace, place: Location) -> Function:
    return function_around(workspace.source(place.file), place.line)


def function_around(source: Source, line: int) -> Function:
    """The innermost function that contains the line."""
    around = [
        node
        for node in ast.walk(source.tree)
        if isinstance(node, ast.FunctionDef) and node.lineno <= line <= last_line(node)
    ]
    if not around:
        reason = "the kernel is generated, or its source has changed"
        raise Unfixable(reason, Location(source.path, line))
    return Function(source, max(around, key=lambda node: node.lineno))


def callee(workspace: Workspace, source: Source, node: ast.expr, hops: int = 0) -> Function | None:
    """The user's own function that a name stands for, in this file or one that it imports."""
    if isinstance(node, ast.Name):
        found = [
            binding
            for binding in source.bindings.get(node.id, ())
            if isinstance(binding, ast.FunctionDef)
        ]
        if found:
            return Function(source, found[0]) if len(found) == 1 else None
    full_name = qualified(source, node)
    if not full_name or hops == MAX_REEXPORTS:
        return None
    module = next(module_files(source, full_name), None)
    name = ast.Name(full_name.rpartition(".")[2])
    return callee(workspace, workspace.source(str(module)), name, hops + 1) if module else None
