"""A parsed module."""

import re
from collections import defaultdict
from collections.abc import Callable
from typing import Any, TypeVar

from tritonpipe.ir.bindings import Operation, mlir, new_context
from tritonpipe.ir.operations import nested

T = TypeVar("T")

_ALIAS = re.compile(r"^[#!](?!loc\d* )[\w.$-]+ = .*\n", re.MULTILINE)


class Module:
    """IR in generic form. No dialect is registered, so every operation is a plain `Operation`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._module = mlir.Module.parse(text, new_context())
        self._analyses: dict[Callable[[Module], Any], Any] = {}
        self.operation: Operation = self._module.operation

    def walk(self, *names: str) -> list[Operation]:
        """The operations with one of these names, or all of them, in program order."""
        operations, positions = self.analysis(_index)
        if not names:
            return list(operations)
        return [operations[at] for at in sorted(at for name in names for at in positions[name])]

    def analysis(self, analyse: Callable[["Module"], T]) -> T:
        """`analyse(self)`, computed once for all the passes that ask."""
        if analyse not in self._analyses:
            self._analyses[analyse] = analyse(self)
        result: T = self._analyses[analyse]
        return result

    def changed(self) -> None:
        """Forgets what `walk` and `analysis` know. Call it after adding or erasing operations."""
        self._analyses.clear()

    def __str__(self) -> str:
        # Opaque attributes and types still refer to the original aliases, such as `#blocked`.
        aliases = "".join(_ALIAS.findall(self._text))
        body: str = self.operation.get_asm(
            enable_debug_info=True, print_generic_op_form=True, use_local_scope=True
        )
        return aliases + body


def _index(module: Module) -> tuple[list[Operation], dict[str, list[int]]]:
    operations = list(nested(module.operation))
    positions = defaultdict(list)
    for position, op in enumerate(operations):
        positions[op.name].append(position)
    return operations, positions
