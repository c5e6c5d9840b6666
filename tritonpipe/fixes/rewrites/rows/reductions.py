"""How the parts of a reduction are started and put together."""

import ast
from dataclasses import dataclass

from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.rewrites.rows.expressions import BlockFacts
from tritonpipe.fixes.rewrites.rows.steps import Reduction
from tritonpipe.fixes.rewrites.rows.text import Text
from tritonpipe.fixes.rewrites.rows.values import UNKNOWN, Precision

_IDENTITIES = {"sum": "0.0", "max": 'float("-inf")', "min": 'float("inf")'}


@dataclass(frozen=True)
class Accumulator:
    """It has exactly the type that the reduction of the whole block has, for every input type."""

    function: Function
    found: BlockFacts
    reduction: Reduction

    @property
    def _is_indexed(self) -> bool:
        return self.reduction.function.startswith("arg")

    @property
    def _kind(self) -> str:
        return self.reduction.function.removeprefix("arg")

    @property
    def _best(self) -> str:
        return self.reduction.best or self.function.fresh_name(f"{self.reduction.variable}_value")

    def _tl(self, name: str) -> str:
        return self.function.spell(f"language.{name}")

    @property
    def has_known_type(self) -> bool:
        """Otherwise the first sub-block is reduced before the loop, which gives the type."""
        operand, shape = self.reduction.operand, self.reduction.result.shape
        least = Precision.FP32 if self._kind == "sum" else Precision.FLOAT
        is_known = UNKNOWN not in (*operand.doubles, *shape) and self._kind in _IDENTITIES
        # A value that comes with its index is not widened, and may be NaN.
        return is_known and operand.precision >= least and not self.reduction.best

    def start(self) -> list[str]:
        variable, doubles = self.reduction.variable, sorted(self.reduction.operand.doubles)
        dtype, double = self._tl("float32"), self._tl("float64")
        if doubles:
            test = " or ".join(f"{name} == {double}" for name in doubles)
            dtype = f"{double} if {test} else {dtype}"
        identity = self._filled(_IDENTITIES[self._kind], dtype, is_plain=not doubles)
        if not self._is_indexed:
            return [f"{variable} = {identity}"]
        index = self._filled("0", self._tl("int32"), is_plain=True)
        return [f"{self._best} = {identity}", f"{variable} = {index}"]

    def _filled(self, value: str, dtype: str, is_plain: bool) -> str:
        shape = f"[{', '.join(self.reduction.result.shape)}]"
        if shape == "[]" and is_plain:
            return value
        if value.startswith("0"):
            return f"{self._tl('zeros')}({shape}, {dtype})"
        return f"{self._tl('full')}({shape}, {value}, {dtype})"

    def update(self, text: Text, is_peeled: bool) -> list[str]:
        variable, part = self.reduction.variable, text.of(self.reduction.call)
        if self._is_indexed:
            return self._update_index(text)
        if text.is_first:
            return [f"{variable} = {part}"]
        if self._kind in ("sum", "xor_sum"):
            return [f"{variable} {'+=' if self._kind == 'sum' else '^='} {part}"]
        better = self._tl(f"{self._kind}imum")
        if is_peeled or self._is_only_subtracted():
            return [f"{variable} = {better}({variable}, {part})"]
        own = self.function.fresh_name(f"sub_{self._kind}")
        return [
            f"{own} = {part}",
            "# The first result replaces the infinity, so that a row of NaNs gives NaN.",
            f"{variable} = {self._tl('where')}"
            f"({text.loop.start} == 0, {own}, {better}({variable}, {own}))",
        ]

    def _update_index(self, text: Text) -> list[str]:
        """A strict comparison keeps the first of equal elements, as Triton does."""
        call, variable, best = self.reduction.call, self.reduction.variable, self._best
        keywords = (keyword for keyword in call.keywords if keyword.arg != "return_indices")
        arguments = [*map(text.part, call.args), *map(text.part, keywords)]
        if isinstance(call.func, ast.Attribute) and call.func.value in self.found.values:
            arguments.insert(0, text.part(call.func.value))
        part = f"{self._tl(self._kind)}({', '.join(arguments)}, return_indices=True)"
        if text.is_first:
            return [f"{best}, {variable} = {part}"]
        value, index, wins = map(self.function.fresh_name, ("sub_value", "sub_index", "sub_wins"))
        where = self._tl("where")
        return [
            f"{value}, {index} = {part}",
            f"{wins} = {value} {'>' if self._kind == 'max' else '<'} {best}",
            f"{variable} = {where}({wins}, {text.loop.start} + {index}, {variable})",
            f"{best} = {where}({wins}, {value}, {best})",
        ]

    def _is_only_subtracted(self) -> bool:
        """Whether it is used only as in `x - max(x)`, which is NaN for a row of NaNs anyway."""
        reduction, values, parents = self.reduction, self.found.values, self.function.source.parents
        uses = (
            node
            for node in ast.walk(self.function.node)
            if node is reduction.call or getattr(node, "id", "") == reduction.variable
        )
        for use in uses:
            while isinstance(parents[use], ast.Subscript):
                use = parents[use]
            match parents[use]:
                case ast.Assign([ast.Name(name)]) if name == reduction.variable:
                    pass
                case ast.BinOp(left, ast.Sub()) if values[left] == reduction.operand:
                    pass
                case _:
                    return False
        return True
