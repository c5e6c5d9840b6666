"""Changes a kernel's entry in a pipeline file, or its `# tritonpipe: kernel` comment."""

import json
import re
from collections.abc import Iterator

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.source import Edit, Unfixable
from tritonpipe.fixes.rewrites.configs.editor import Assignment, Override
from tritonpipe.graph.grid import evaluate
from tritonpipe.model.bundle import Value
from tritonpipe.model.kernel import Job

_KEY = r"""["']?\w+["']?\s*:[ \t]*"""
_NUMBER = r"""["']?\d\w*["']?"""
_FLOW_LIST = r"\s*\[[^\]\[]*\]"
_BLOCK_LIST = r"(?:[ \t]*(?:#.*)?\r?\n(?:[ \t]*(?:#.*)?\r?\n)*[ \t]*- +[\w.]+(?![\w.]*:))+"


class PipelineEntryEditor:
    def __init__(self, site: Site) -> None:
        self._kernel = site.kernel
        self._source = site.workspace.source(site.kernel.place_of("constexprs").file)
        self.tuned = list(site.kernel.matrix)

    def assign(self, overrides: list[Override], before: Job, after: Job) -> Assignment:
        if self.tuned and self._kernel.exclude:
            raise Unfixable(
                "new values would not agree with `exclude`", self._kernel.keys["exclude"]
            )
        edits = [self._list(name, [after.config[name]]) for name in self.tuned]
        new: dict[str, dict[str, int]] = {}
        for override in overrides:
            if override.name not in self.tuned:
                section = "constexprs" if override.name in before.constexprs else "options"
                new.setdefault(section, {})[override.name] = override.value
            edits += self._regrid(override, before, after)
        return Assignment([*edits, *(edit for item in new.items() for edit in self._set(*item))])

    def _set(self, section: str, values: dict[str, int]) -> Iterator[Edit]:
        keys, start = self._kernel.keys, self._kernel.declared or self._kernel.location
        if keys.get(section, start) < start:
            # The section comes from a YAML merge of an earlier entry, so write a copy here.
            own = min((key for key in keys if keys[key] >= start), key=keys.__getitem__)
            merged = getattr(self._kernel, section) | values
            yield self._insert_before(own, f"{section}: {_flow(merged)}")
            return
        for name in filter(lambda name: f"{section}.{name}" in keys, values):
            yield self._rewrite(f"{section}.{name}", f"{_KEY}({_NUMBER})", str(values[name]))
        if added := {
            name: value for name, value in values.items() if f"{section}.{name}" not in keys
        }:
            yield self._add(section, added)

    def prune(self, names: list[str], unwanted: list[tuple[Value, ...]]) -> list[Edit]:
        if len(names) == 1:
            kept = [value for value in self._kernel.matrix[names[0]] if (value,) not in unwanted]
            return [self._list(names[0], kept)]
        if self._kernel.exclude:
            first = _flow(dict(zip(names, unwanted[0], strict=True)))
            reason = f"add {first} and the other failing configs here"
            raise Unfixable(reason, self._kernel.keys["exclude"])
        cells = [_flow(dict(zip(names, cell, strict=True))) for cell in unwanted]
        return [self._insert_before("matrix", f"exclude: [{', '.join(cells)}]")]

    def _regrid(self, override: Override, before: Job, after: Job) -> list[Edit]:
        written, axis = self._kernel.grid, override.axis
        if axis is None or written is None or after.grid is None:
            return []
        values, key = after.args | after.constexprs, f"grid.{axis}"
        if evaluate(written[axis], values) == after.grid[axis]:
            return []
        if isinstance(written[axis], int):
            return [self._rewrite(key, f"({_NUMBER})", str(after.grid[axis]))]
        old, expression = before.config[override.name], str(written[axis])
        named = re.sub(rf"\b{old}\b", override.name, expression)
        named = re.sub(rf"\b{old - 1}\b", f"{override.name} - 1", named)
        if evaluate(named, values) != after.grid[axis]:
            raise Unfixable(f"the grid does not follow {override.name}", self._kernel.keys[key])
        return [self._rewrite(key, f"[\"']?({re.escape(expression)})", named)]

    def _list(self, name: str, values: list[Value]) -> Edit:
        pattern = rf"""["']?\w+["']?\s*:({_FLOW_LIST}|{_BLOCK_LIST})"""
        return self._rewrite(f"matrix.{name}", pattern, f" {json.dumps(values)}")

    def _add(self, section: str, values: dict[str, int]) -> Edit:
        first = next((key for key in self._kernel.keys if key.startswith(f"{section}.")), None)
        if first:
            return self._insert_before(
                first, *(f"{name}: {value}" for name, value in values.items())
            )
        if section in self._kernel.keys:
            return self._rewrite(section, _KEY + r"(\{\s*\})", _flow(values))
        return self._insert_before("signature", f"{section}: {_flow(values)}")

    def _offset(self, key: str) -> int:
        place = self._kernel.keys.get(key)
        if place is None or place.file != self._source.path:
            raise Unfixable(f"`{key}` is not written in this entry", self._kernel.declared)
        return self._source.line_start(place.line) + place.column - 1

    def _rewrite(self, key: str, pattern: str, text: str) -> Edit:
        """Replaces the pattern's group, where the pattern starts at the key."""
        found = re.compile(pattern).match(self._source.text, self._offset(key))
        if found is None:
            reason = f"`{key}` is an alias or an anchor, which other entries may share"
            raise Unfixable(reason, self._kernel.keys[key])
        return Edit(self._source.path, *found.span(1), text)

    def _insert_before(self, key: str, *members: str) -> Edit:
        offset = self._offset(key)
        in_braces = self._source.text[:offset].rstrip(" \t\r\n#").endswith(("{", ","))
        separator = ", " if in_braces else "\n" + " " * (self._kernel.keys[key].column - 1)
        return self._source.insert(offset, "".join(member + separator for member in members))


def _flow(values: dict[str, Value]) -> str:
    return "{" + ", ".join(f"{name}: {json.dumps(value)}" for name, value in values.items()) + "}"
