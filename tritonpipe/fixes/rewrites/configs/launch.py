"""Changes the block sizes and options of a launch in a script, with its grid to match."""

import ast

from tritonpipe.fixes.analysis.scopes import constant, follow, is_private, other_uses
from tritonpipe.fixes.analysis.sites import Site, heuristics
from tritonpipe.fixes.edits.functions import keyword_added
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable, last_line
from tritonpipe.fixes.rewrites.configs.editor import Assignment, Override
from tritonpipe.fixes.rewrites.configs.grid import division, regrid
from tritonpipe.model.bundle import Value
from tritonpipe.model.kernel import Job


class LaunchEditor:
    def __init__(self, site: Site) -> None:
        self.tuned: list[str] = []
        self._source, self._call, self._grid = launch_of(site, site.jobs[0])
        self._computed = heuristics(site.function)
        self._passed = site.function.arguments_of(self._call)

    def prune(self, names: list[str], unwanted: list[tuple[Value, ...]]) -> list[Edit]:
        raise Unfixable("a launch has one config", self._source.place(self._call))

    def assign(self, overrides: list[Override], before: Job, after: Job) -> Assignment:
        parts = [self._assign(override, before, after) for override in overrides]
        edits = [edit for part in parts for edit in part.edits]
        if sum(edit.start == self._source.start(self._grid) for edit in edits) > 1:
            raise Unfixable("other code uses this grid", self._source.place(self._grid))
        return Assignment(edits, max(part.unsafe for part in parts))

    def _assign(self, override: Override, before: Job, after: Job) -> Assignment:
        source, argument = self._source, self._argument(override.name)
        if override.axis is None or after.grid is None:
            return Assignment([self._write(override, argument, self._own_constant(argument, []))])
        found = division(source, self._grid, override.axis, override.name)
        name, old, new = override.name, before.config[override.name], override.value
        for divisor in found.divisors:
            same = argument is not None and ast.dump(divisor) == ast.dump(argument)
            if not same and constant(follow(source, divisor)[0]) != old:
                raise Unfixable(f"the grid does not divide by {name}", source.place(divisor))
        allowed_uses = found.divisors if is_private(source, found.chain) else []
        origin = self._own_constant(argument, allowed_uses)
        numbers = {
            divisor: new for divisor in found.divisors if follow(source, divisor)[0] is not origin
        }
        if found.padding:
            numbers[found.padding] = new - 1
        if found.is_number:
            numbers[found.size] = after.grid[override.axis]
        edits = [self._write(override, argument, origin), *regrid(source, found, numbers)]
        if found.rounds_up or new < old:
            return Assignment(edits)
        return Assignment(edits, f"the grid rounds down, so sizes must be multiples of {new}")

    def _argument(self, name: str) -> ast.expr | None:
        """What the launch passes for this name, directly or in a `**` of a literal dict."""
        if name in self._computed:
            raise Unfixable(f"`@triton.heuristics` sets {name}", self._source.place(self._call))
        if name in self._passed:
            return self._passed[name]
        for spread in (keyword.value for keyword in self._call.keywords if keyword.arg is None):
            found, chain = follow(self._source, spread)
            members = _members(found)
            if members is None or (name in members and not is_private(self._source, chain)):
                reason = f"{name} may come from `**{ast.unparse(spread)}`, which other code sets"
                raise Unfixable(reason, self._source.place(spread))
            if name in members:
                return members[name]
        if any(isinstance(passed, ast.Starred) for passed in self._call.args) and name.isupper():
            raise Unfixable(f"{name} may come from a `*`", self._source.place(self._call))
        return None

    def _own_constant(
        self, argument: ast.expr | None, allowed_uses: list[ast.expr]
    ) -> ast.expr | None:
        """The number that a variable stands for, if its only other uses are `allowed_uses`."""
        if argument is None:
            return None
        origin, chain = follow(self._source, argument)
        others = {use for name in chain for use in other_uses(self._source, name)}
        if isinstance(origin, ast.expr) and constant(origin) and others <= {*allowed_uses, *chain}:
            return origin
        return None

    def _write(
        self, override: Override, argument: ast.expr | None, origin: ast.expr | None
    ) -> Edit:
        if node := origin or argument:
            return self._source.replace(node, str(override.value))
        return keyword_added(self._source, self._call, override.name, str(override.value))


def launches_in(source: Source) -> list[tuple[ast.Call, ast.Subscript]]:
    calls = (node for node in ast.walk(source.tree) if isinstance(node, ast.Call))
    return [(call, call.func) for call in calls if isinstance(call.func, ast.Subscript)]


def launch_of(site: Site, job: Job) -> tuple[Source, ast.Call, ast.expr]:
    """The `kernel[grid](...)` that made a job, and its grid."""
    place = job.kernel.declared or job.kernel.location
    source = site.workspace.source(place.file)
    launches = [
        launch
        for launch in launches_in(source)
        if launch[0].lineno <= place.line <= last_line(launch[0])
    ]
    if len(launches) > 1:
        launches = [
            launch
            for launch in launches
            if ast.unparse(launch[1].value).endswith(site.function.node.name)
        ]
    if len(launches) != 1:
        raise Unfixable("this launch is not written as one `kernel[grid](...)`", place)
    call, subscript = launches[0]
    return source, call, subscript.slice


def _members(node: ast.AST) -> dict[object, ast.expr] | None:
    match node:
        case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
            return {
                getattr(key, "value", None): value for key, value in zip(keys, values, strict=True)
            }
        case ast.Call(ast.Name("dict"), [], keywords) if all(keyword.arg for keyword in keywords):
            return {keyword.arg: keyword.value for keyword in keywords}
    return None
