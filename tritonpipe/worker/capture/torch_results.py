"""Gives a compiled graph the results that its kernels would, by running its operators."""

from __future__ import annotations

import copy
from collections.abc import Callable
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from tritonpipe.worker.capture import torch_tracing
from tritonpipe.worker.capture.stand_ins import StandIns

_BUILT_IN = ("aten", "prims", "inductor")


class Results:
    """Make it before Inductor rewrites the graph."""

    def __init__(self, module: Any, stand_ins: StandIns) -> None:
        self._module, self._graph = module, copy.deepcopy(module.graph)
        self._stand_ins = stand_ins

    def added_to(self, generated: Callable[[list[Any]], Any]) -> Callable[[list[Any]], Any]:
        """The generated code still allocates the outputs, so they are laid out as on a GPU."""

        def run(inputs: list[Any]) -> Any:
            values = self._compute(inputs)
            outputs = generated(inputs)
            for output, value in zip(outputs, values):
                if isinstance(output, torch.Tensor) and isinstance(value, torch.Tensor):
                    _fill(output, value)
            return outputs

        return run

    def _compute(self, inputs: list[Any]) -> Any:
        try:
            with torch.no_grad(), torch_tracing.computing_on_cpu():
                interpreter = _Interpreter(self._module, graph=self._graph)
                return interpreter.run(*inputs, enable_io_processing=False)
        except Exception as error:  # Any operator may refuse the zeros that a kernel left.
            cause = str(error).partition("\n")[0]
            self._stand_ins.note("A compiled function's result", f"it is zeros, since: {cause}")
            return ()


class _Interpreter(torch.fx.Interpreter):  # type: ignore[misc]
    def __init__(self, module: Any, graph: Any = None) -> None:
        super().__init__(module, graph=graph)
        self._sizes: dict[Any, int] = {}

    def run_node(self, node: Any) -> Any:
        if node.target is torch.ops.higher_order.cond:
            (holds, *branches, operands), _ = self.fetch_args_kwargs_from_env(node)
            return _Interpreter(branches[0] if holds else branches[1]).run(*operands)
        if node.op == "call_function" and _may_launch(node.target):
            return tree_map_only(torch.Tensor, self._zeros_like, node.meta.get("val"))
        value, traced = super().run_node(node), node.meta.get("val")
        if isinstance(traced, torch.SymInt):
            self._sizes[traced.node.expr] = value
        return value

    def _zeros_like(self, traced: Any) -> Any:
        def size(length: Any) -> int:
            return int(length if isinstance(length, int) else length.node.expr.subs(self._sizes))

        shape, strides = (list(map(size, sizes)) for sizes in (traced.shape, traced.stride()))
        return torch.empty_strided(shape, strides, dtype=traced.dtype, device="cpu")


def _may_launch(operator: Any) -> bool:
    """The generated code calls these too, and their launches must count once."""
    if isinstance(operator, torch._ops.OpOverload):
        return operator.namespace not in _BUILT_IN
    return isinstance(operator, torch._ops.HigherOrderOperator)


def _fill(output: Any, value: Any) -> None:
    if output.data_ptr() != value.data_ptr():
        # torch refuses to write to an expanded axis.
        once = tuple(slice(None if stride else 1) for stride in output.stride())
        output.data[once].copy_(value[once])
