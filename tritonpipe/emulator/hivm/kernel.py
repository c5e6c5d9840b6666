"""Launches the functions of an HIVM module as Ascend's runtime does."""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from math import inf, prod
from typing import Any, NamedTuple

import numpy as np

from tritonpipe.emulator.dialects import UPSTREAM
from tritonpipe.emulator.dtypes import I8, I32, I64
from tritonpipe.emulator.errors import EmulationError, NotEmulated
from tritonpipe.emulator.frames import Context, Frame, Function, Step
from tritonpipe.emulator.hivm import (
    affine,
    casts,
    cube,
    debug,
    elementwise,
    memref,
    reductions,
    scalar,
    shapes,
    sync,
    transfers,
)
from tritonpipe.emulator.hivm.attributes import case, refuse_unknown_properties
from tritonpipe.emulator.hivm.cores import Block, Core, Run
from tritonpipe.emulator.hivm.runtime import kernel_arguments, requirements
from tritonpipe.emulator.hivm.views import Buffer, View
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.observer import Observer
from tritonpipe.emulator.prepare import Functions
from tritonpipe.emulator.registry import Registry
from tritonpipe.emulator.scheduler import Scheduler
from tritonpipe.ir import Module, attribute
from tritonpipe.ir.ascend.chip import chip_figures, cores
from tritonpipe.ir.ascend.hivm import ON_CHIP
from tritonpipe.model.launch import Launch, three_axes

_FAMILIES = (
    scalar,
    affine,
    memref,
    transfers,
    elementwise,
    casts,
    shapes,
    reductions,
    cube,
    sync,
    debug,
)
OPS = Registry(UPSTREAM, *(family.ops for family in _FAMILIES))

_SPACES = {"AIV": ("ub",), "AIC": ("cbuf", "cc")}


class _Entry(NamedTuple):
    """The function that one kind of core runs."""

    kind: str
    function: Function
    hidden: list[str]
    """What the runtime passes before the kernel's own arguments, such as `workspace`."""


class HivmKernel:
    """A prepared module. Making one raises `NotEmulated` if it has anything that is missing."""

    def __init__(self, module: Module) -> None:
        self.module = module  # An operation does not keep its module alive.
        refuse_unknown_properties(module)
        functions = Functions(module, OPS)
        self._entries = _entries(functions)
        self._requirements = requirements(module, functions)
        self._chip = chip_figures(module)
        physical = cores(module)
        if not self._entries or physical is None:
            raise NotEmulated("HIVM", detail="from before the compiler chose its cores")
        loops = any(
            attribute(op, scalar.OVER_PROGRAMS) is not None for op in module.walk("scf.for")
        )
        self._max_blocks = physical.count if loops else None

    def run(
        self,
        launch: Launch,
        signature: Mapping[str, Any],
        memory: Memory,
        *,
        programs: Iterable[int] | Iterable[Sequence[int]] | None = None,
        deadline: float | None = None,
        observer: Observer | None = None,
        watch: Callable[[Step, Frame], None] | None = None,
        usual_trips: float = inf,
    ) -> None:
        """As `TtirKernel.run`, but programs start in Ascend's order: the last axis is fastest.

        The observer gets progress and prints. `watch` is called after each operation.
        A `while` loop that goes on far past `usual_trips` raises `EmulationError`.
        """
        if launch.grid is None:
            raise EmulationError("the launch has no grid")
        grid = three_axes(launch.grid)
        count = min(prod(grid), self._max_blocks or prod(grid))
        chosen = None if programs is None else {_position(program, grid) for program in programs}
        blocks = range(count) if chosen is None else sorted({at % count for at in chosen})
        observer = observer or Observer()
        run = Run(memory, grid, count, chosen, blocks, deadline, observer, watch, usual_trips)
        types = self._entries[0].function.body.arguments[len(self._entries[0].hidden) :]
        arguments = [*kernel_arguments(launch, signature, memory, types), *map(I32.type, grid)]
        idle: list[list[dict[str, Buffer]]] = []
        start = partial(self._run_block, run, arguments, self._requirements.new_locks(), idle)
        run.scheduler = Scheduler(partial(start, *numbers) for numbers in enumerate(blocks))
        run.scheduler.run()

    def _run_block(
        self,
        run: Run,
        arguments: list[Any],
        locks: View,
        idle: list[list[dict[str, Buffer]]],
        turn: int,
        index: int,
    ) -> None:
        """`idle` has the buffers of blocks that have ended, for later ones to use."""
        Context(run.deadline).check_deadline()
        block, places = Block(run, index, turn), self._places()
        buffers = idle.pop() if idle else self._new_buffers()
        for buffer in (buffer for group in buffers for buffer in group.values()):
            buffer.poison()
        # The kernel looks for its own share of a workspace that has one for each block.
        workspace = buffers[-1]["workspace"]
        hidden = {
            "ffts_base_address": I64.type(0),
            "sync_block_lock": locks,
            "workspace": View(workspace, -index * workspace.data.size, I8, 0, (0,), (1,)),
        }

        def run_core(core: Core, entry: _Entry) -> None:
            run.note_progress()
            entry.function(core, core.program[None], [*map(hidden.get, entry.hidden), *arguments])
            run.note_progress()

        block.cores = [
            Core(block, entry.kind, sub_block, own)
            for (entry, sub_block), own in zip(places, buffers, strict=False)
        ]
        tasks = zip(block.cores, (entry for entry, _ in places), strict=True)
        block.scheduler = Scheduler(partial(run_core, *task) for task in tasks)
        block.scheduler.run()
        idle.append(buffers)
        run.finished += 1
        if run.observer.progress:
            run.observer.progress(run.finished, len(run.blocks))

    def _places(self) -> list[tuple[_Entry, int]]:
        """The function and the sub-block of each core of a block."""
        counts = {"AIC": 1, "AIV": self._requirements.sub_blocks if len(self._entries) > 1 else 1}
        return [(entry, at) for entry in self._entries for at in range(counts[entry.kind])]

    def _new_buffers(self) -> list[dict[str, Buffer]]:
        """Those of each core, and then the block's workspace."""
        names = [{space: ON_CHIP[space] for space in _SPACES[e.kind]} for e, _ in self._places()]
        on_chip = [
            {space: Buffer(name, self._chip[f"{name}_SIZE"] // 8) for space, name in own.items()}
            for own in names
        ]
        size = self._requirements.workspace_bytes
        return [*on_chip, {"workspace": Buffer("the program's workspace", size)}]


def _position(program: int | Sequence[int], grid: tuple[int, ...]) -> int:
    """In Ascend's order, of a program given by its ids or by its position in ttir's order."""
    if isinstance(program, int | np.integer):
        program = [int(at) for at in np.unravel_index(program, grid, order="F")]
    return int(np.ravel_multi_index((*program, 0, 0)[:3], grid))


def _entries(functions: Functions) -> list[_Entry]:
    entries = []
    for name, op in functions.operations.items():
        kind = case(attribute(op, "hivm.func_core_type"))
        if attribute(op, "hacc.entry") is not None and kind in _SPACES:
            hidden = re.findall(r"#hacc\.arg_type<(\w+)>", str(attribute(op, "arg_attrs")))
            for unknown in set(hidden) - {"ffts_base_address", "sync_block_lock", "workspace"}:
                raise NotEmulated(name, detail=f"with the argument {unknown}")
            entries.append(_Entry(kind, functions[name], hidden))
    return entries
