"""Walks a kernel's ttgir, and counts the work of one launch."""

from collections import Counter
from math import prod

import numpy as np

from tritonpipe.analysis import Launch
from tritonpipe.ir import (
    Array,
    AxisAnalysis,
    Module,
    Node,
    Operation,
    Samples,
    ValueFlow,
    attribute,
    mlir,
)
from tritonpipe.ir.gpu import global_accesses

from .instructions import add_operation, add_transposition, tile
from .traffic import Traffic
from .work import Stretch, Work

_SAMPLES = 64
_ASYNC_COPY = "ttg.async_copy_global_to_local"
_BULK_LOADS = ("ttng.async_tma_copy_global_to_local", "ttng.async_tma_gather")
_BULK_STORES = (
    *("ttng.async_tma_copy_local_to_global", "ttng.async_tma_scatter"),
    "ttng.async_tma_reduce",
)


def count_work(module: Module, launch: Launch) -> Work:
    assert launch.grid is not None
    return _Counter(module, launch.grid, launch).work


class _Counter:
    def __init__(self, module: Module, grid: tuple[int, ...], launch: Launch) -> None:
        self.flow = module.analysis(ValueFlow)
        self.facts = module.analysis(AxisAnalysis).facts
        self.accesses = {access.op: access for access in module.analysis(global_accesses)}
        names = {node: node.argument_name for node in self.flow.nodes if node.is_argument}
        args = {node: launch.args[name] for node, name in names.items() if name in launch.args}
        self.samples, ends = (Samples(self.flow, grid, args, count) for count in (_SAMPLES, 2))
        self.traffic = Traffic(self.flow, ends, launch.tensors)
        self.functions = {op.attributes["sym_name"].value: op for op in module.walk("tt.func")}
        self.work = Work(prod(grid))
        self.copies: Counter[Node] = Counter()
        # By value: the stop for loads, of all so far, after which it is there.
        self.ready: dict[Node, int] = {}
        self.stops = self.fence = 0

        kernel = next(filter(_is_public, self.functions.values()))
        warps = module.operation.attributes["ttg.num-warps"].value
        self.body(kernel.regions[0], np.ones(_SAMPLES), warps, team=0)
        self.traffic.total(self.work)

    def body(self, region: mlir.Region, runs: Array, warps: int, team: int) -> None:
        """An early `return` splits a function into blocks, which only some programs reach."""
        reached = {region.blocks[0]: runs}
        for block in region.blocks:
            runs = reached.get(block, runs)
            stretch = Stretch(float(runs.mean()), float(runs.max()), warps, team)
            self.work.stretches.append(stretch)
            self.fence = self.stops
            for view in block.operations:
                self.operation(op := view.operation, runs, stretch)
            if op.name in ("cf.br", "cf.cond_br"):
                taken = (
                    self.samples.share(self.flow[op.operands[0]]) if op.name == "cf.cond_br" else 1
                )
                for successor, share in zip(op.successors, (taken, 1 - taken), strict=False):
                    reached[successor] = reached.get(successor, 0) + runs * share
        self.fence = self.stops

    def operation(self, op: Operation, runs: Array, stretch: Stretch) -> None:
        barriers = stretch.barriers + stretch.product_waits
        ready = max((self.ready.get(self.flow[value], 0) for value in op.operands), default=0)
        if op in self.accesses or op.name in (*_BULK_LOADS, *_BULK_STORES):
            ready = self.transfer(op, ready, runs, stretch)
        elif op.name == "tt.call" or op.name.startswith(("scf.", "ttg.warp_specialize")):
            self.control_flow(op, runs, stretch)
        else:
            add_operation(op, self.flow, self.facts, stretch)
        self.ready.update((self.flow[result], ready) for result in op.results)
        if stretch.barriers + stretch.product_waits > barriers:
            self.fence = self.stops

    def control_flow(self, op: Operation, runs: Array, stretch: Stretch) -> None:
        warps, team = stretch.warps, stretch.team
        match op.name:
            case "scf.for" | "scf.while":
                self.body(op.regions[0], runs * self.samples.trips(op), warps, team)
            case "scf.if":
                taken = self.samples.share(self.flow[op.operands[0]])
                for region, share in zip(op.regions, (taken, 1 - taken), strict=True):
                    if len(region.blocks):
                        self.body(region, runs * share, warps, team)
            case "tt.call":
                callee = self.functions[op.attributes["callee"].value]
                self.body(callee.regions[0], runs, warps, team)
            case "ttg.warp_specialize":
                self.body(op.regions[0], runs, warps, team=1)
                partitions = op.regions[1].blocks[0].operations[0].regions
                sizes = op.attributes["partitionNumWarps"]
                for team, (region, warps) in enumerate(zip(partitions, sizes, strict=True), 2):
                    self.body(region, runs, warps, team)

    def transfer(self, op: Operation, ready: int, runs: Array, stretch: Stretch) -> int:
        """Counts a global access, and returns the stop after which its result is there."""
        operands = [self.flow[value] for value in op.operands]
        buffers = [node for node in operands if "memdesc" in node.type.element]
        buffer = max(buffers, key=lambda node: prod(tile(node)[0]), default=None)
        if access := self.accesses.get(op):
            is_load, active = access.verb == "load", self.active(access.mask, runs)
            self.traffic.add_access(access, access.width(self.facts), active, stretch)
            if buffer:
                add_transposition(access.address, buffer, stretch)
        else:
            assert buffer
            is_load, (shape, size) = op.name in _BULK_LOADS, tile(buffer)
            mask = next((node for node in operands if node.type.element == "i1"), None)
            moved = prod(shape) * size * self.active(mask, runs)
            self.traffic.add_bulk_copy(op, moved, not is_load, stretch)
        if not is_load:
            self.fence = self.stops
            return ready
        if buffer and (ahead := self.copies_ahead(op, buffer, stretch)):
            stretch.prefetched = min(stretch.prefetched or ahead, ahead)
            return ready
        # The compiler starts loads together, as far back as the last store or barrier.
        ready = max(ready, self.fence) + 1
        if ready > self.stops:
            self.stops = ready
            stretch.load_waits += 1
        return ready

    def copies_ahead(self, op: Operation, buffer: Node, stretch: Stretch) -> int:
        """For a copy in a pipelined loop, how many were started before the loop. Otherwise 0."""
        while buffer.inputs:
            buffer = buffer.inputs[0]
        if stretch.team:
            return tile(buffer)[0][0]
        if op.parent.name == "scf.for" and buffer.op.parent != op.parent:
            return self.copies[buffer]
        self.copies[buffer] += 1
        return 0

    def active(self, mask: Node | None, runs: Array) -> float:
        if not mask or not runs.any() or self.samples.guess_in(mask):
            return 1
        return float((self.samples.share(mask) * runs).sum() / runs.sum())


def _is_public(function: Operation) -> bool:
    visibility = attribute(function, "sym_visibility")
    return not visibility or visibility.value == "public"
