"""Takes the reductions along the block out of their statements, as steps of their own."""

import ast
from dataclasses import replace

from tritonpipe.fixes.analysis import language
from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.edits.syntax import literal
from tritonpipe.fixes.rewrites.rows.calls import Call, Calls
from tritonpipe.fixes.rewrites.rows.expressions import BlockFacts
from tritonpipe.fixes.rewrites.rows.steps import Item, Kind, Reduction, Step
from tritonpipe.fixes.rewrites.rows.values import LANE, Precision, Value, untyped

_COMBINABLE = language.names("sum max min argmax argmin xor_sum")


class Axes(Calls):
    def __init__(self, function: Function, found: BlockFacts, variables: dict[str, Value]) -> None:
        super().__init__(function, found, variables)
        self.carried: set[str] = set()
        """The variables that a loop around the statement at hand carries, with fixed types."""
        self.taken_out: list[Item] = []
        """The reductions of the statement at hand."""

    def pair_of(self, call: ast.Call) -> tuple[str, str] | None:
        """The names in `best, index = tl.max(..., return_indices=True)`, if only it sets them."""
        asks = any(one.arg == "return_indices" and literal(one.value) for one in call.keywords)
        match self.function.source.parents[call]:
            case ast.Assign([ast.Tuple([ast.Name(best), ast.Name(index)])]) if asks:
                return (
                    (best, index) if self._is_set_once(best) and self._is_set_once(index) else None
                )
        return None

    def _is_set_once(self, name: str) -> bool:
        return self.function.binding_count(name) == 1 and name not in self.function.parameters

    def along_axis(self, call: Call) -> Value:
        if pair := self.pair_of(call.node):
            call = replace(call, name=f"arg{call.name}")
        outer, self.step = self.step, Step(self.step.statement, self.step.parents)
        operand = self.value(self.required(call, 0, "input"))
        inner, self.step = self.step, outer
        result = self._reduced(call, operand)
        if not operand.is_wide or (result.is_wide and call.name in language.REDUCTIONS):
            outer.reads |= inner.reads
            outer.accesses += inner.accesses
            return result
        kind, block = language.ALONG_AN_AXIS[call.name], self.found.block
        if call.name not in _COMBINABLE or operand.is_uneven:
            reason = f"`{call.name}` is a {kind} over {block} elements, which fix cannot split"
            raise self.refuse(call.node, reason)
        if self.is_conditional:
            raise self.refuse(call.node, f"this `{call.name}` runs only if a condition holds")
        result = replace(result, in_pass=False)
        best, variable = pair or ("", self._variable_for(call, operand))
        inner.kind, inner.writes = Kind.REDUCTION, set(pair or [variable])
        if self._is_added_up(call, operand):
            inner.kind = Kind.OUTPUT
            inner.reads.add(variable)
        else:
            inner.reduction = Reduction(call.node, call.name, operand, result, variable, best)
            self.found.spellings[call.node] = variable
        inner.order = Step(inner.statement, ()).order
        self.taken_out.append(Item(inner))
        outer.reads.add(variable)
        return result

    def _reduced(self, call: Call, operand: Value) -> Value:
        written, shape = call.get(1, "axis"), operand.shape
        axis = literal(written)
        is_whole = written is None or ast.unparse(written) == "None"
        extra = {keyword.arg for keyword in call.node.keywords} - {"axis", "input", "keep_dims"}
        extra -= {"return_indices"} if self.pair_of(call.node) else set()
        keep = call.get(99, "keep_dims")
        if call.name not in language.REDUCTIONS and (isinstance(axis, int) or not operand.is_wide):
            number = self.found.symbols.of(call.node, operand.number)
            if operand.is_wide and shape[axis] != LANE:
                raise self.refuse(call.node, f"fix does not split a block around `{call.name}`")
            return untyped(replace(operand, number=number, bounds=frozenset()))
        is_known = is_whole or (isinstance(axis, int) and -len(shape) <= axis < len(shape))
        if not is_known or extra or len(call.positional) > 2 or (keep and literal(keep) is None):
            raise self.refuse(call.node, f"fix cannot follow this form of `{call.name}`")
        gone = range(len(shape)) if is_whole else [axis % len(shape)]
        kept = ("1" if at in gone else length for at, length in enumerate(shape))
        shape = tuple(length for at, length in enumerate(kept) if literal(keep) or at not in gone)
        number = self.found.symbols.of(call.node, operand.number)
        if operand.is_wide and LANE not in shape:
            trips = (Polynomial.of(parent.trip) for parent in self.step.parents if parent.trip)
            number = self.found.symbols.of(call.node, *trips)
        result = Value(number, shape, in_pass=operand.in_pass, is_uneven=operand.is_uneven)
        if call.name.startswith("arg"):
            return replace(result, is_index=True)
        is_widened = call.name in ("max", "min") and operand.precision
        precision = Precision.FP32 if is_widened else operand.precision
        return replace(result, precision=precision, doubles=operand.doubles)

    def _is_added_up(self, call: Call, operand: Value) -> bool:
        """Whether this is `total += tl.sum(floats)`, which can add each part to `total` itself."""
        match self.step.statement:
            case ast.AugAssign(ast.Name(total), ast.Add(), value) if value is call.node:
                is_float = operand.precision == Precision.FP32
                is_carried = total in self.carried and not self.variables[total].in_pass
                return call.name == "sum" and is_float and is_carried
        return False

    def _variable_for(self, call: Call, operand: Value) -> str:
        statement, stem = self.step.statement, "row"
        match statement:
            case ast.AugAssign(ast.Name(name)) if self._is_added_up(call, operand):
                return name
            case ast.Assign([ast.Name(name)], value) if value is call.node:
                if self._is_set_once(name):
                    return name
                stem = name
            case ast.Assign([ast.Name(name)]) | ast.AugAssign(ast.Name(name)):
                stem = name
        if isinstance(first := call.arguments[0], ast.Name):
            stem = first.id
        taken = set(self.found.spellings.values())
        names = (f"{stem}_{call.name}{suffix}" for suffix in ("", *range(2, len(taken) + 3)))
        return next(name for name in map(self.function.fresh_name, names) if name not in taken)
