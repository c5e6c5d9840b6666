"""Changes the list of configs of `@triton.autotune`."""

import ast
import json

from tritonpipe.fixes.analysis.callers import is_exported, launch_calls
from tritonpipe.fixes.analysis.scopes import constant, follow, is_private, other_uses, returned
from tritonpipe.fixes.analysis.sites import Site, heuristics
from tritonpipe.fixes.edits.imports import imports
from tritonpipe.fixes.edits.source import Edit, Source, Unfixable, last_line
from tritonpipe.fixes.rewrites.configs.coverage import assumption
from tritonpipe.fixes.rewrites.configs.editor import Assignment, Override
from tritonpipe.fixes.rewrites.configs.grid import division
from tritonpipe.fixes.rewrites.configs.launch import launch_of
from tritonpipe.model.bundle import Value
from tritonpipe.model.kernel import Job

_CONFIG_OPTIONS = ("num_warps", "num_stages", "num_ctas", "maxnreg")


class AutotunerEditor:
    def __init__(self, site: Site, configs: ast.expr) -> None:
        self._site, self._source, self._configs = site, site.function.source, configs
        self._constructor = "Config" if "Config" in imports(self._source) else "triton.Config"
        given = {name for job in site.jobs for name in _given_elsewhere(site, job)}
        self._kwargs = [name for name in site.kernel.constexprs if name not in given]
        self.tuned = [
            name
            for name in (*self._kwargs, *_CONFIG_OPTIONS)
            if any(name in job.config for job in site.jobs) and name not in given
        ]

    def assign(self, overrides: list[Override], before: Job, after: Job) -> Assignment:
        place = self._source.place(self._configs)
        if "pre_hook" in self._source.text:
            raise Unfixable("a new config would lose the `pre_hook` of the old ones", place)
        if unknown := [
            override.name
            for override in overrides
            if override.name not in (*self.tuned, *_CONFIG_OPTIONS)
        ]:
            raise Unfixable(f"the configs do not set {unknown[0]}", place)
        kwargs = {name: after.config[name] for name in self._kwargs}
        if not all(isinstance(value, int) for value in kwargs.values()):
            raise Unfixable("these configs set more than numbers", place)
        members = ", ".join(f'"{name}": {value}' for name, value in kwargs.items())
        own = self._own_list()
        if is_exported(self._site.workspace, self._source, follow(self._source, self._configs)[1]):
            own = None
        # An option that no config names is left to its default.
        named = [option for option in _CONFIG_OPTIONS if own is None or option in self._source.text]
        wanted = dict.fromkeys(
            [*named, *(override.name for override in overrides if override.name in _CONFIG_OPTIONS)]
        )
        options = [
            f", {option}={after.options[option]}" for option in wanted if after.options.get(option)
        ]
        config = f"[{self._constructor}({{{members}}}{''.join(options)})]"
        unsafe = max(self._assumption(override, before) for override in overrides)
        return Assignment([self._source.replace(own or self._configs, config)], unsafe)

    def _assumption(self, override: Override, before: Job) -> str:
        """Each launch must follow the new block through `meta`."""
        if (proof := override.proof) is None:
            return ""
        name, kernel, found = override.name, self._site.function, []
        for launch in launch_calls(self._site):
            axis = proof.axis
            grid = None if axis is None else division(launch.source, launch.grid, axis, name)
            if grid and (grid.divisors or grid.total is None):
                raise Unfixable(f"the grid does not read {name} from the config", launch.place)
            found.append(
                assumption(kernel, launch, proof, grid, before.config[name], override.value)
            )
        return max(found, default="")

    def prune(self, names: list[str], unwanted: list[tuple[Value, ...]]) -> list[Edit]:
        match self._own_list():
            case ast.List(members) | ast.Tuple(members):
                values = [
                    tuple(_config_value(member, name) for name in names) for member in members
                ]
                found = [tuple(node and constant(node) for node in nodes) for nodes in values]
                if not any(None in row for row in found):
                    return _without(self._source, members, [row in unwanted for row in found])
            case ast.ListComp(config, loops) if len(names) == 1:
                if members := _looped_over(_config_value(config, names[0]), loops):
                    dropped = [(constant(member),) in unwanted for member in members]
                    return _without(self._source, members, dropped)
        return self._filter(names, unwanted)

    def keep(
        self, names: list[str], wanted: list[tuple[Value, ...]], others: list[tuple[Value, ...]]
    ) -> list[Edit]:
        """As `prune` for `others`, but a list that is computed gets a filter for the `wanted`."""
        pruned = self.prune(names, others)
        return (
            self._filter(names, wanted, "in") if pruned == self._filter(names, others) else pruned
        )

    def _own_list(self) -> ast.expr | None:
        """The expression that lists the configs, or None if other code also uses that list."""
        source = self._source
        found, chain = follow(source, self._configs)
        if isinstance(found, ast.Call) and isinstance(name := found.func, ast.Name):
            maker = follow(source, name)[0]
            if isinstance(maker, ast.FunctionDef) and not other_uses(source, name):
                found, further = follow(source, returned(maker) or found)
                chain += further
        if isinstance(found, ast.List | ast.Tuple | ast.ListComp) and is_private(source, chain):
            return found
        return None

    def _filter(
        self, names: list[str], rows: list[tuple[Value, ...]], relation: str = "not in"
    ) -> list[Edit]:
        read = [
            f"c.{name}" if name not in self._kwargs else f"c.kwargs[{json.dumps(name)}]"
            for name in names
        ]
        key = read[0] if len(read) == 1 else f"({', '.join(read)})"
        values = [row[0] if len(row) == 1 else row for row in rows]
        brackets = "()" if isinstance(self._configs, ast.IfExp) else ("", "")
        test = f"{brackets[1]} if {key} {relation} {values}]"
        return self._source.wrap(self._configs, f"[c for c in {brackets[0]}", test)


def _given_elsewhere(site: Site, job: Job) -> set[object]:
    """The config keys that come from the launch, from `@triton.heuristics` or from a default."""
    function = site.function
    given = {*function.arguments_of(launch_of(site, job)[1]), *heuristics(function)}
    parameters = job.kernel.bundle.parameters if job.kernel.bundle else ()
    return given | {
        parameter.name
        for parameter in parameters
        if parameter.has_default
        and all(other.config.get(parameter.name) == parameter.default for other in site.jobs)
    }


def _config_value(config: ast.expr, name: str) -> ast.expr | None:
    """What `triton.Config({...}, ...)` gives a constexpr or an option."""
    if not isinstance(config, ast.Call):
        return None
    written = {keyword.arg: keyword.value for keyword in config.keywords}
    kwargs = config.args[0] if config.args else written.get("kwargs")
    if isinstance(kwargs, ast.Dict):
        keys = (getattr(key, "value", None) for key in kwargs.keys)
        written |= dict(zip(keys, kwargs.values, strict=True))
    return written.get(name)


def _looped_over(variable: ast.expr | None, loops: list[ast.comprehension]) -> list[ast.expr]:
    for loop in loops:
        match variable, loop.target, loop.iter:
            case ast.Name(name), ast.Name(target), ast.List(members) | ast.Tuple(members):
                numbers = all(constant(member) is not None for member in members)
                if name == target and numbers:
                    return members
    return []


def _without(source: Source, members: list[ast.expr], dropped: list[bool]) -> list[Edit]:
    """Removes members of a list, and their lines if each is on a line of its own."""
    if all(map(source.stands_alone, members)):
        gone = (member for member, drop in zip(members, dropped, strict=True) if drop)
        return [source.remove_lines(member.lineno, last_line(member)) for member in gone]
    kept = [
        source.spelling(member) for member, drop in zip(members, dropped, strict=True) if not drop
    ]
    start, end = source.start(members[0]), source.end(members[-1])
    separator = source.text[source.end(members[0]) : source.start(members[1])]
    lone = len(kept) == 1 and isinstance(source.parents[members[0]], ast.Tuple)
    comma = "," if lone and not source.text[end:].lstrip().startswith(",") else ""
    return [Edit(source.path, start, end, separator.join(kept) + comma)]
