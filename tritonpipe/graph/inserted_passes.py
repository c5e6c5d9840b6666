"""A stage with Python passes in its list, as several actions.

The compiler and the pass run in different processes. So the compiler stops where the pass stands,
and after a rewrite it goes on from what the pass made.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

from tritonpipe.backends.contract import IrKind
from tritonpipe.config.pipeline import Stage
from tritonpipe.graph.action import Action, TargetSetup
from tritonpipe.model.errors import InputError
from tritonpipe.worker.compile.messages import CompilePasses


def around_passes(
    whole: Action,
    passes: Sequence[tuple[str, Stage]],
    takes: IrKind,
    setup: TargetSetup,
    pass_action: Callable[[Stage, IrKind], Action],
) -> list[Action]:
    """`passes` are in the list's order, each with its marker. The last action is the stage."""
    assert isinstance(whole.request, CompilePasses)
    assert whole.produces is not None
    request, needs = whole.request, whole.needs
    kind = whole.produces if whole.produces.is_mlir else takes
    actions = []
    for marker, stage in passes:
        _check_reads(stage, whole.name, {takes.name, kind.name}, setup)
        part = replace(
            whole,
            name=stage.name.replace(":", ":before-", 1),
            request=replace(request, stop=marker),
            needs=needs,
            produces=kind,
        )
        own = replace(pass_action(stage, kind), needs=(part.name,), limits=whole.limits)
        if own.skip:
            actions.append(replace(own, needs=whole.needs, produces=None))
            continue
        actions += [part, own]
        if own.produces:
            request, needs = replace(request, start=marker), (*whole.needs, own.name)
    return [*actions, replace(whole, request=request, needs=needs)]


def _check_reads(stage: Stage, within: str, kinds: set[str], setup: TargetSetup) -> None:
    declared = setup.passes[stage.name].declared
    first, *others = declared.reads
    if kinds.isdisjoint(first) or any("" not in choices for choices in others):
        reads = " and ".join(" or ".join(filter(None, choices)) for choices in declared.reads)
        has = " or ".join(sorted(kinds))
        message = f"{declared.name} reads {reads}, and inside stage '{within}' there is only {has}"
        raise InputError(message, stage.declared, "give it a stage of its own, with `uses`")
