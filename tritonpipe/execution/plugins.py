"""Gives each pass of `--load-pass-plugin` its place in the graphs."""

from msgspec.structs import replace

from tritonpipe.backends import backend_of
from tritonpipe.config.catalogue import pass_reference
from tritonpipe.config.pipeline import Pipeline, Stage
from tritonpipe.execution.probes import Probes
from tritonpipe.model.errors import InputError
from tritonpipe.model.target import Target
from tritonpipe.worker.analyze.messages import PassDeclaration

Graph = tuple[Stage, ...]


def with_plugins(pipeline: Pipeline, probes: Probes) -> Pipeline:
    """Each joins the targets that make what it reads."""
    graphs = dict(pipeline.stages)
    # Each goes straight after the compiler's stage, ahead of those that were placed before it.
    for plugin in reversed(pipeline.plugins):
        uses, reads, fitted = plugin.uses or "", "", False
        for target, stages in graphs.items():
            if not uses.startswith("/") and not pass_reference(uses, backend_of(target)):
                continue
            declared = probes.describe_passes([plugin], target)[plugin.name].declared
            reads = " and ".join(" or ".join(filter(None, kinds)) for kinds in declared.reads)
            if needs := _needs(declared, stages, target):
                graphs[target] = _joined(stages, replace(plugin, needs=needs), declared)
                fitted = True
        if not fitted:
            why = f": it reads {reads}" if reads else ""
            raise InputError(f"{plugin.name} is not a pass for any of these targets{why}")
    return replace(pipeline, stages=graphs, plugins=())


def _needs(declared: PassDeclaration, stages: Graph, target: Target) -> tuple[str, ...]:
    """The compiler's stages that make its inputs. Empty if one that it must have is missing."""
    compilers = backend_of(target).usable_stages
    makers = {
        compilers[stage.uses].produces.name: stage.name
        for stage in stages
        if stage.uses and stage.uses in compilers
    }
    # A list of passes or a command may have replaced the compiler's stage of that name.
    makers |= {stage.name: stage.name for stage in stages}
    needs = []
    for kinds in declared.reads:
        if maker := next((makers[kind] for kind in kinds if kind in makers), None):
            needs.append(maker)
        elif "" not in kinds:
            return ()
    return tuple(needs)


def _joined(stages: Graph, plugin: Stage, declared: PassDeclaration) -> Graph:
    """What read a stage now reads its rewrite."""
    if any(stage.name == declared.name for stage in stages):
        hint = "it runs already; give a copy of a pass another `name`"
        raise InputError(f"the pipeline has a stage called '{declared.name}'", hint=hint)
    plugin = replace(plugin, name=declared.name)
    if not declared.rewrites:
        return (*stages, plugin)
    source = plugin.needs[0]
    end = 1 + max(at for at, stage in enumerate(stages) if stage.name in plugin.needs)
    later = (
        replace(stage, needs=tuple(plugin.name if need == source else need for need in stage.needs))
        for stage in stages[end:]
    )
    return (*stages[:end], plugin, *later)
