"""A parsed module."""

import re
from collections import defaultdict
from collections.abc import Callable
from functools import cached_property
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from tritonpipe.ir.bindings import Operation, Value, mlir, new_context
from tritonpipe.ir.operations import nested

T = TypeVar("T")

_ALIAS = re.compile(r"^([#!](?!loc\d* )[\w.$-]+) = (.*)\n", re.MULTILINE)
_BY_CONTEXT: "WeakValueDictionary[int, Module]" = WeakValueDictionary()


class Module:
    """IR in generic form. No dialect is registered, so every operation is a plain `Operation`."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._context = new_context()
        self._module = mlir.Module.parse(text, self._context)
        _BY_CONTEXT[id(self._context)] = self
        self._analyses: dict[Callable[[Module], Any], Any] = {}
        self.operation: Operation = self._module.operation

    @cached_property
    def aliases(self) -> dict[str, str]:
        """What names such as `#blocked` stand for."""
        return dict(_ALIAS.findall(self._text))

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
        aliases = "".join(f"{name} = {meaning}\n" for name, meaning in self.aliases.items())
        body: str = self.operation.get_asm(
            enable_debug_info=True, print_generic_op_form=True, use_local_scope=True
        )
        return aliases + body


def module_of(value: Value) -> Module:
    """Each module has a context of its own."""
    return _BY_CONTEXT[id(value.context)]


def _index(module: Module) -> tuple[list[Operation], dict[str, list[int]]]:
    operations = list(nested(module.operation))
    positions = defaultdict(list)
    for position, op in enumerate(operations):
        positions[op.name].append(position)
    return operations, positions
