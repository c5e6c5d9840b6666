"""A table for the emulator that leaves out all that one access does not depend on.

So a witness costs no dots, waits for no lock, and is not stopped by an operation that the emulator
lacks. It follows the IR's own edges, and takes nothing from the forms that it is there to check.
"""

from collections.abc import Collection, Mapping
from functools import partial
from typing import Any

import numpy as np

from tritonpipe.emulator.dtypes import Array
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Builder, Compute, Entry, Form, Registry
from tritonpipe.emulator.ttir.kernel import TTIR
from tritonpipe.ir import MERGE, Module, Node, Operation, ValueFlow, nested

_CONTROL = {"scf.for": 3, "scf.if": 1, "scf.condition": 1, "cf.cond_br": 1}
"""How many of an operation's first operands decide what runs."""


class Slice:
    """The loops in `last_trips` stop there. With no `writers`, only the address is computed."""

    def __init__(
        self,
        module: Module,
        access: Operation,
        writers: Collection[Operation],
        last_trips: Mapping[Operation, int],
    ) -> None:
        self._module, self._flow = module, module.analysis(ValueFlow)
        self._access, self._has_values, self._last_trips = access, bool(writers), last_trips
        self._needed: set[Operation] = set()
        self._pending: list[Node] = []
        self._is_early = False
        for root in (access, *writers, *module.walk("cf.cond_br", "tt.call", "tt.return")):
            self._need(root)
        seen: set[Node] = set()
        while self._pending:
            if (node := self._pending.pop()) not in seen:
                seen.add(node)
                self._need(node.op)
                self._pending += node.inputs
        self._carrying = {node.op for node in seen if node.kind == MERGE}
        self._is_access_read = any(node.op == access for node in seen)

    def registry(self) -> Registry:
        ops = Registry()
        for name in {op.name for op in self._module.walk()}:
            form, build = TTIR.entries.get(name, (Form.PURE, _missing))
            is_step = form in (Form.PURE, Form.FRAMED)
            ops.entries[name] = Entry(form, partial(self._build, build) if is_step else build)
        return ops

    def _need(self, op: Operation) -> None:
        if op in self._needed or op.name == "builtin.module":
            return
        self._needed.add(op)
        operands = list(op.operands)
        if op.name.startswith(("scf.", "cf.")):
            operands = operands[: _CONTROL.get(op.name, 0)]
        elif op.name != "tt.func":
            self._needed.update(nested(op))
            operands += [value for inner in nested(op) for value in inner.operands]
        if op.name == "tt.store" and not self._has_values:
            del operands[1]
        if op.name == "scf.while":
            self._need(list(op.regions[0].blocks[0].operations)[-1].operation)
        self._pending += (self._flow[value] for value in operands)
        self._need(op.parent)

    def _build(self, build: Builder, op: Op) -> Compute:
        if op.operation not in self._needed:
            nothing = [None] * len(op.results) if len(op.results) > 1 else None
            return lambda *operands: nothing
        compute = build(op)
        if op.operation in self._last_trips:
            return partial(self._shortened_loop, compute, op.operation, len(op.results))
        if op.operation != self._access or self._has_values or self._is_access_read:
            return compute
        zero = [np.zeros((), op.operands[1].dtype)] if op.name == "tt.store" else []

        def address_only(frame: Frame, pointer: Any, *rest: Any) -> Any:
            return None if self._is_early else compute(frame, pointer, *zero, *rest[len(zero) :])

        return address_only

    def _shortened_loop(
        self, loop: Compute, op: Operation, results: int, frame: Frame, *operands: Array
    ) -> Any:
        start, stop, step, *carried = operands
        last = min(int(start) + self._last_trips[op] * int(step), int(stop))
        bounds = start.dtype.type(last), stop.dtype.type(min(last + 1, int(stop)))
        if self._has_values or op in self._carrying:
            was_early, self._is_early = self._is_early, True
            carried = loop(frame, start, bounds[0], step, *carried)
            carried, self._is_early = [carried] if results == 1 else carried, was_early
        return loop(frame, *bounds, step, *carried)


def _missing(op: Op) -> Compute:
    raise op.unsupported()
