"""Changes the block sizes and options of a launch in a script, with its grid to match."""

import ast

from tritonpipe.fixes.analysis.scopes import constant, follow, is_private, other_uses
from tritonpipe.fixes.analysis.sites import Site, heuristics
from tritonpipe.fixes.edits.functions import keyword_added
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable, last_line
from tritonpipe.fixes.rewrites.configs.editor import Assignment, Setting
from tritonpipe.fixes.rewrites.configs.grid import division, regrid
from tritonpipe.model.kernel import Job, Value


class Launch:
    def __init__(self, site: Site) -> None:
        self.tuned: list[str] = []
        self._source, self._call, self._grid = launch_of(site, site.jobs[0])
        self._computed = heuristics(site.function)
        self._passed = site.function.arguments_of(self._call)

    def prune(self, names: list[str], unwanted: list[tuple[Value, ...]]) -> list[Edit]:
        raise Unfixable("a launch has one config", self._source.place(self._call))

    def assign(self, settings: list[Setting], before: Job, after: Job) -> Assignment:
        parts = [self._assign(each, before, after) for each in settings]
        edits = [edit for each in parts for edit in each.edits]
        if sum(edit.start == self._source.start(self._grid) for edit in edits) > 1:
            raise Unfixable("other code uses this grid", self._source.place(self._grid))
        return Assignment(edits, max(each.unsafe for each in parts))

    def _assign(self, setting: Setting, before: Job, after: Job) -> Assignment:
        source, argument = self._source, self._argument(setting.name)
        if setting.axis is None or after.grid is None:
            return Assignment([self._write(setting, argument, self._own_constant(argument, []))])
        found = division(source, self._grid, setting.axis, setting.name)
        name, old, new = setting.name, before.config[setting.name], setting.value
        for divisor in found.divisors:
            same = argument is not None and ast.dump(divisor) == ast.dump(argument)
            if not same and constant(follow(source, divisor)[0]) != old:
                raise Unfixable(f"the grid does not divide by {name}", source.place(divisor))
        allies = found.divisors if is_private(source, found.way) else []
        origin = self._own_constant(argument, allies)
        numbers = {x: new for x in found.divisors if follow(source, x)[0] is not origin}
        if found.padding:
            numbers[found.padding] = new - 1
        if found.is_number:
            numbers[found.size] = after.grid[setting.axis]
        edits = [self._write(setting, argument, origin), *regrid(source, found, numbers)]
        if found.rounds_up or new < old:
            return Assignment(edits)
        return Assignment(edits, f"the grid rounds down, so sizes must be multiples of {new}")

    def _argument(self, name: str) -> ast.expr | None:
        """What the launch passes for a setting, itself or in a `**` of a literal dict."""
        if name in self._computed:
            raise Unfixable(f"`@triton.heuristics` sets {name}", self._source.place(self._call))
        if name in self._passed:
            return self._passed[name]
        for spread in (each.value for each in self._call.keywords if each.arg is None):
            found, way = follow(self._source, spread)
            members = _members(found)
            if members is None or (name in members and not is_private(self._source, way)):
                reason = f"{name} may come from `**{ast.unparse(spread)}`, which other code sets"
                raise Unfixable(reason, self._source.place(spread))
            if name in members:
                return members[name]
        if any(isinstance(each, ast.Starred) for each in self._call.args) and name.isupper():
            raise Unfixable(f"{name} may come from a `*`", self._source.place(self._call))
        return None

    def _own_constant(self, argument: ast.expr | None, allies: list[ast.expr]) -> ast.expr | None:
        """The number that a variable stands for, if only `allies` use the variable too."""
        if argument is None:
            return None
        origin, way = follow(self._source, argument)
        others = {use for name in way for use in other_uses(self._source, name)}
        if isinstance(origin, ast.expr) and constant(origin) and others <= {*allies, *way}:
            return origin
        return None

    def _write(self, setting: Setting, argument: ast.expr | None, origin: ast.expr | None) -> Edit:
        if node := origin or argument:
            return self._source.replace(node, str(setting.value))
        return keyword_added(self._source, self._call, setting.name, str(setting.value))


def launches_in(source: Source) -> list[tuple[ast.Call, ast.Subscript]]:
    calls = (node for node in ast.walk(source.tree) if isinstance(node, ast.Call))
    return [(call, call.func) for call in calls if isinstance(call.func, ast.Subscript)]


def launch_of(site: Site, job: Job) -> tuple[Source, ast.Call, ast.expr]:
    """The `kernel[grid](...)` that made a job, and its grid."""
    place = job.kernel.declared or job.kernel.location
    source = site.draft.source(place.file)
    launches = [x for x in launches_in(source) if x[0].lineno <= place.line <= last_line(x[0])]
    if len(launches) > 1:
        launches = [
            x for x in launches if ast.unparse(x[1].value).endswith(site.function.node.name)
        ]
    if len(launches) != 1:
        raise Unfixable("this launch is not written as one `kernel[grid](...)`", place)
    call, subscript = launches[0]
    return source, call, subscript.slice


def _members(node: ast.AST) -> dict[object, ast.expr] | None:
    match node:
        case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
            return {getattr(key, "value", None): x for key, x in zip(keys, values, strict=True)}
        case ast.Call(ast.Name("dict"), [], keywords) if all(each.arg for each in keywords):
            return {each.arg: each.value for each in keywords}
    return None
