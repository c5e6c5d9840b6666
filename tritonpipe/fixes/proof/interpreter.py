"""Asks Triton's interpreter whether a rewritten kernel computes what the original does."""

import math
import re

from msgspec.structs import replace

from tritonpipe.backends.gpu import TRITON
from tritonpipe.execution.session import Session
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.bundles import rebuilt, text_of
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.model.digest import digest
from tritonpipe.model.errors import ToolchainError
from tritonpipe.model.kernel import Job
from tritonpipe.model.launch import Launch
from tritonpipe.toolchains.find import find
from tritonpipe.toolchains.task import Limits, Task
from tritonpipe.worker.interpret.messages import CompareKernels, Side

_UNSUPPORTED = {
    r"bf16|bfloat16": "its bf16 arithmetic is wrong",
    r"fp8|float8": "it has no fp8 data",
    r"libdevice": "it has no libdevice",
}
_MOST_JOBS = 4
_MOST_PROGRAMS = (3, 2, 2)
_BLOCKS_COVERED = (0.3, 1.4, 2.7)
_LIMITS = Limits(seconds=60)


class NotChecked(Exception):
    """The interpreter cannot judge this kernel."""


def compare(session: Session, site: Site, proposal: Proposal) -> None:
    """Raises `Unfixable` if the outputs differ, and `NotChecked` if that cannot be told."""
    variants = {digest(job.kernel.signature, job.constexprs): job for job in proposal.jobs}
    for job in variants.values():
        text = f"{job.kernel.signature} {job.constexprs} {text_of(job.kernel)}"
        if why := [why for pattern, why in _UNSUPPORTED.items() if re.search(pattern, text)]:
            raise NotChecked(why[0])
    try:
        toolchains = (find(TRITON)[0],)
    except ToolchainError as error:
        raise NotChecked(error.message.splitlines()[0]) from None
    # The largest blocks are the ones that a rewrite splits.
    for job in sorted(variants.values(), key=_block, reverse=True)[:_MOST_JOBS]:
        request = _request(site, proposal, job)
        answer = session.call(Task(request, toolchains, {"TRITON_INTERPRET": "1"}, limits=_LIMITS))
        if answer.failure:
            raise NotChecked(answer.failure.message)
        assert answer.reply is not None
        if answer.reply.verdict == "unchecked":
            raise NotChecked(answer.reply.detail)
        if answer.reply.verdict == "different":
            reason = f"the rewrite differs in Triton's interpreter: {answer.reply.detail}"
            raise Unfixable(reason, site.kernel.location)


def _request(site: Site, proposal: Proposal, job: Job) -> CompareKernels:
    kinds = job.kernel.signature
    if any(isinstance(kind, list) or "desc" in kind for kind in kinds.values()):
        raise NotChecked("fix makes no data for tuples or tensor descriptors")
    ones = {name: 1 for name, kind in kinds.items() if "1" in kind.split(":")}
    rewritten = rebuilt(job.kernel, site.workspace, site.workspace.edited(proposal.edits))
    original = replace(job, constexprs=job.constexprs | proposal.original)
    assert job.kernel.bundle is not None and rewritten.bundle is not None
    return CompareKernels(
        before=Side(job.kernel.bundle, original.constexprs | ones),
        after=Side(rewritten.bundle, job.constexprs | ones),
        signature={
            name: kind.partition(":")[0]
            for name, kind in kinds.items()
            if name not in ones and kind != "constexpr"
        },
        launches=tuple(_case(original, blocks, proposal.multiple) for blocks in _BLOCKS_COVERED),
        tolerance=proposal.tolerance,
    )


def _block(job: Job) -> int:
    return max((value for value in job.constexprs.values() if isinstance(value, int)), default=1024)


def _case(job: Job, blocks: float, multiple: int) -> Launch:
    """The first programs of the launch, with every size cut down to end inside a block."""
    size = (int(blocks * max(_block(job), 8)) // multiple | 1) * multiple
    args = {}
    for name, kind in job.kernel.signature.items():
        given = job.args.get(name)
        if kind.startswith("fp"):
            args[name] = given if isinstance(given, int | float) else 0.75
        elif not kind.startswith("*"):
            args[name] = min(given, size) if isinstance(given, int) else size
    grid = zip(job.grid or (math.ceil(blocks), 1, 1), _MOST_PROGRAMS, strict=False)
    return Launch(grid=tuple(map(min, grid)), args=args)
