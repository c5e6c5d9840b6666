"""Changes the block sizes and options of a launch in a script, with its grid to match."""

import ast

from tritonpipe.fixes.analysis.callers import LaunchCall, is_exported, is_local
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.analysis.scopes import constant, follow, host_value, other_uses
from tritonpipe.fixes.analysis.sites import Site, heuristics
from tritonpipe.fixes.edits.functions import keyword_added
from tritonpipe.fixes.edits.source import Edit, Unfixable
from tritonpipe.fixes.rewrites.configs.coverage import assumption
from tritonpipe.fixes.rewrites.configs.editor import Assignment, Override
from tritonpipe.fixes.rewrites.configs.grid import Division, division, regrid
from tritonpipe.model.bundle import Value
from tritonpipe.model.kernel import Job


class LaunchEditor:
    def __init__(self, site: Site) -> None:
        self.tuned: list[str] = []
        self._workspace, self._kernel = site.workspace, site.function
        self._launch = launch_of(site, site.jobs[0])
        self._source, self._call, self._grid = self._launch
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
        if override.proof is None:
            return Assignment([self._write(override, argument, self._own_value(argument, []))])
        name, old, new = override.name, before.config[override.name], override.value
        found = None if override.axis is None else division(source, self._grid, override.axis, name)
        is_own_grid = found is not None and is_local(self._workspace, source, found.chain)
        origin = self._own_value(argument, found.divisors if found and is_own_grid else [])
        if new > old and self._is_computed(origin or argument):
            raise Unfixable(f"the host computes {name}", source.place(self._call))
        edits = [self._write(override, argument, origin)]
        if found:
            texts = self._in_grid(found, override, old, argument, origin)
            edits += regrid(source, found, texts, is_own_grid)
        unsafe = assumption(self._kernel, self._launch, override.proof, found, old, new)
        return Assignment(edits, unsafe)

    def _in_grid(
        self,
        found: Division,
        override: Override,
        old: int,
        argument: ast.expr | None,
        origin: ast.expr | None,
    ) -> dict[ast.expr, str]:
        """The new text for the parts of the grid that do not follow the block by themselves."""
        source, new = self._source, override.value
        block = host_value(source, argument) if argument else Polynomial.of(old)
        for divisor in found.divisors:
            if host_value(source, divisor) != block:
                reason = f"the grid does not divide by {override.name}"
                raise Unfixable(reason, source.place(divisor))
        texts = {
            divisor: self._limited(divisor, new)
            for divisor in found.divisors
            if follow(source, divisor)[0] is not origin
        }
        if found.padding:
            texts[found.padding] = str(new - 1)
        if found.total is None:
            # The same reach keeps every result, whatever the masks and the sizes are.
            reach = (host_value(source, found.size) * block).evaluate({})
            if reach is None or reach % new:
                reason = f"the grid is a number, which cannot follow {override.name} exactly"
                raise Unfixable(reason, source.place(found.grid))
            texts[found.size] = str(reach // new)
        return texts

    def _argument(self, name: str) -> ast.expr | None:
        """What the launch passes for this name, directly or in a `**` of a literal dict."""
        if name in self._computed:
            raise Unfixable(f"`@triton.heuristics` sets {name}", self._source.place(self._call))
        if name in self._passed:
            return self._passed[name]
        for spread in (keyword.value for keyword in self._call.keywords if keyword.arg is None):
            found, chain = follow(self._source, spread)
            members = _members(found)
            if members is None or (
                name in members and not is_local(self._workspace, self._source, chain)
            ):
                reason = f"{name} may come from `**{ast.unparse(spread)}`, which other code sets"
                raise Unfixable(reason, self._source.place(spread))
            if name in members:
                return members[name]
        if any(isinstance(passed, ast.Starred) for passed in self._call.args) and name.isupper():
            raise Unfixable(f"{name} may come from a `*`", self._source.place(self._call))
        return None

    def _own_value(
        self, argument: ast.expr | None, allowed_uses: list[ast.expr]
    ) -> ast.expr | None:
        """What a variable stands for, if its only other uses are `allowed_uses`."""
        if argument is None:
            return None
        origin, chain = follow(self._source, argument)
        others = {use for name in chain for use in other_uses(self._source, name)}
        is_own = others <= {*allowed_uses, *chain}
        if (
            isinstance(origin, ast.expr)
            and is_own
            and not is_exported(self._workspace, self._source, chain)
        ):
            return origin
        return None

    def _is_computed(self, node: ast.expr | None) -> bool:
        return node is not None and host_value(self._source, node).evaluate({}) is None

    def _limited(self, node: ast.expr, size: int) -> str:
        """A number for a number. What is computed, or named for other code too, only gets a cap."""
        known = host_value(self._source, node).evaluate({})
        if constant(node) is not None or (known is not None and known < size):
            return str(size)
        match node:
            case ast.Call(ast.Name("min"), members, []) if len(members) > 1:
                kept = [member for member in members if (constant(member) or 0) < size]
            case _:
                kept = [node]
        return f"min({', '.join(map(self._source.spelling, kept))}, {size})"

    def _write(
        self, override: Override, argument: ast.expr | None, origin: ast.expr | None
    ) -> Edit:
        if node := origin or argument:
            is_raised = override.name == "num_warps"
            text = str(override.value) if is_raised else self._limited(node, override.value)
            return self._source.replace(node, text)
        return keyword_added(self._source, self._call, override.name, str(override.value))


def launch_of(site: Site, job: Job) -> LaunchCall:
    """The `kernel[grid](...)` that made a job, and its grid."""
    place = job.kernel.declared or job.kernel.location
    source = site.workspace.source(place.file)
    launches = [
        launch
        for node in ast.walk(source.tree)
        if isinstance(node, ast.Call) and isinstance(node.func, ast.Subscript)
        if (launch := LaunchCall(source, node, node.func.slice)).is_at(place)
    ]
    if len(launches) > 1:
        name = site.function.node.name
        launches = [launch for launch in launches if ast.unparse(launch.kernel).endswith(name)]
    if len(launches) != 1:
        raise Unfixable("this launch is not written as one `kernel[grid](...)`", place)
    return launches[0]


def _members(node: ast.AST) -> dict[object, ast.expr] | None:
    match node:
        case ast.Dict(keys, values) if all(isinstance(key, ast.Constant) for key in keys):
            return {
                getattr(key, "value", None): value for key, value in zip(keys, values, strict=True)
            }
        case ast.Call(ast.Name("dict"), [], keywords) if all(keyword.arg for keyword in keywords):
            return {keyword.arg: keyword.value for keyword in keywords}
    return None
