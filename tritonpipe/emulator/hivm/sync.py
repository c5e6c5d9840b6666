"""What a core knows of its place in the launch, and how it waits for the others."""

from tritonpipe.emulator.dtypes import I64
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.hivm.attributes import choose
from tritonpipe.emulator.hivm.cores import Core, Scope
from tritonpipe.emulator.hivm.views import View
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()
# Within a core, operations run in program order, which is the order that these ask for.
ops.ignore("hivm.hir.set_flag", "hivm.hir.wait_flag", "hivm.hir.pipe_barrier", "hivm.hir.dcci")
ops.ignore("hivm.hir.set_mask_norm", "hivm.hir.set_ffts_base_addr", "annotation.mark")

_IDS: dict[str, Compute] = {
    "hivm.hir.get_block_idx": lambda core: core.block.index,
    "hivm.hir.get_block_num": lambda core: core.block.run.block_count,
    "hivm.hir.get_sub_block_idx": lambda core: core.sub_block,
    "hivm.hir.get_sub_block_num": lambda core: len(core.siblings),
}
_SCOPES = {
    "INTER_BLOCK_SYNCHRONIZATION": Scope.LAUNCH,
    "INTER_SUBBLOCK_SYNCHRONIZATION": Scope.SIBLINGS,
    "INTRA_BLOCK_SYNCHRONIZATION": Scope.OTHER_KIND,
}


@ops.framed(*_IDS)
def identity(op: Op) -> Compute:
    read = _IDS[op.name]
    return lambda frame: I64.type(read(frame.context))


def _flag(op: Op) -> Compute:
    """Gives the flag's number, from the operands if it is not static."""
    static = op.get("static_flag_id")
    return lambda operands: int(operands[0]) if static is None else static


@ops.framed("hivm.hir.sync_block_set")
def sync_block_set(op: Op) -> Compute:
    flag, scope = _flag(op), choose(op, "tsync_instr_mode", _SCOPES, "INTRA_BLOCK_SYNCHRONIZATION")
    return lambda frame, *operands: frame.context.set_flag(flag(operands), scope)


@ops.framed("hivm.hir.sync_block_wait")
def sync_block_wait(op: Op) -> Compute:
    flag = _flag(op)
    return lambda frame, *operands: frame.context.wait_flag(flag(operands))


@ops.framed("hivm.hir.sync_block_lock", "hivm.hir.sync_block_unlock", "hivm.hir.free_lock_var")
def lock(op: Op) -> Compute:
    """A lock holds the number of the core whose turn it is, so the cores pass it in order."""
    counts_sub_blocks = op.get("hivm.sync_block_lock_with_subblock") is not None
    acquires, releases = (
        op.name != "hivm.hir.sync_block_unlock",
        op.name != "hivm.hir.sync_block_lock",
    )

    def run(frame: Frame, variable: View) -> None:
        core: Core = frame.context
        turn, holder = core.block.turn, variable.array
        if counts_sub_blocks:
            turn = turn * len(core.siblings) + core.sub_block
        # Sub-blocks with one number race for their turn. They are taken to arrive together.
        is_shared = not counts_sub_blocks and len(core.siblings) > 1
        if acquires and releases and holder[0] > turn:
            return
        if acquires:
            core.wait_until(lambda: holder[0] in (turn, turn + is_shared), "its turn at a lock")
        if releases:
            holder[0] = turn + 1
            core.block.run.note_progress()

    return run
