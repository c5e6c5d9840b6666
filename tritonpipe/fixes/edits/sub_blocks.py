"""The one way in which a rewritten kernel loops over the sub-blocks of a block."""

import ast
import re
from typing import NamedTuple

from tritonpipe.fixes.edits.functions import Function


class SubBlocks(NamedTuple):
    block: str
    """The block's length, as the kernel spells it."""
    size: str
    start: str

    @classmethod
    def named(cls, block: str, *functions: Function) -> "SubBlocks":
        """With names that none of these functions uses."""

        def fresh(name: str) -> str:
            return max((function.fresh_name(name) for function in functions), key=len)

        size = f"SUB_{block}" if block.isidentifier() else "SUB_BLOCK"
        return cls(block, fresh(size), fresh("sub_start"))

    def chosen(self, size: int) -> str:
        """It suits every launch: a block that `size` does not divide stays in one piece."""
        if self.block.isdigit():
            return str(size)
        dividend = self.block if re.fullmatch(r"[\w.]+", self.block) else f"({self.block})"
        return f"{size} if {dividend} % {size} == 0 else {self.block}"

    def definition(self, function: Function, size: int) -> str:
        return f"{self.size}: {function.spell('language.constexpr')} = {self.chosen(size)}"

    def loop(self, first: str = "0") -> str:
        return f"for {self.start} in range({first}, {self.block}, {self.size}):"


def is_sub_block_size(node: ast.expr, block: str) -> bool:
    """Whether an earlier fix wrote this with `SubBlocks.chosen`, so that it divides the block."""
    return re.fullmatch(rf"(\d+) if {block} % \1 == 0 else {block}", ast.unparse(node)) is not None
