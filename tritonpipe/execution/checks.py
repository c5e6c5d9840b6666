"""Refuses a pipeline or a selection that names what does not exist, before anything compiles."""

from collections.abc import Sequence

from tritonpipe.config.catalogue import rule_names
from tritonpipe.config.pipeline import Entry, Pipeline, Stage
from tritonpipe.execution.build import Build
from tritonpipe.execution.probes import Probes
from tritonpipe.graph import jobs
from tritonpipe.graph.action import TargetSetup
from tritonpipe.graph.selection import Selection
from tritonpipe.model.errors import InputError, unknown
from tritonpipe.model.location import Location
from tritonpipe.model.target import Target


def check_before_loading(pipeline: Pipeline, selection: Selection) -> None:
    targets = list(filter(selection.has_target, pipeline.targets))
    if not targets:
        raise unknown("target", ", ".join(selection.targets), map(str, pipeline.targets))
    if not pipeline.kernels:
        place = Location(pipeline.files[-1], 1) if pipeline.files else None
        raise InputError("the pipeline has no kernels", place, "list some under `kernels`")
    counted = [
        (entry, sum(jobs.suits(entry, target) for target in targets)) for entry in pipeline.kernels
    ]
    jobs.check_job_count(counted, pipeline.max_jobs)
    stages = [stage.name for target in targets for stage in pipeline.stages[target]]
    selection.check_stages(dict.fromkeys(stages))


def check_after_loading(
    pipeline: Pipeline, selection: Selection, builds: Sequence[Build], probes: Probes
) -> None:
    kernels = [kernel for build in builds for kernel in build.loaded.kernels]
    jobs.check_job_count(((kernel, 1) for kernel in kernels), pipeline.max_jobs)
    selection.check_kernels(kernels, (note for build in builds for note in build.loaded.notes))
    options = sorted({name for build in builds for name in build.option_names})
    targets = [build.setup.target for build in builds]
    # An option may belong to a back end that the selection leaves out.
    if kernels and _backends(targets) == _backends(pipeline.targets):
        for kernel in kernels:
            jobs.check_option_names(kernel, options)
        for entry in pipeline.kernels:
            if isinstance(entry, Entry) and any(jobs.suits(entry, target) for target in targets):
                jobs.check_names_taken(entry, kernels, options)
    for build in builds:
        for stage in pipeline.stages[build.setup.target]:
            _check_settings(stage, build.setup, options, probes)
    _check_rules(pipeline, builds)


def _backends(targets: Sequence[Target]) -> set[str]:
    return {target.backend for target in targets}


def _check_settings(
    stage: Stage, setup: TargetSetup, options: Sequence[str], probes: Probes
) -> None:
    compiler = setup.backend.stages.get(stage.uses or "")
    if not stage.settings or compiler is None:
        return
    if check := compiler.flag_check(setup.target, stage.settings):
        probes.check_flags(stage, check, setup)
        return
    for name in stage.settings:
        if name not in options:
            raise unknown("option", name, options, stage.place_of(f"with.{name}"))


def _check_rules(pipeline: Pipeline, builds: Sequence[Build]) -> None:
    if named := pipeline.rules.keys:
        passes = (described for build in builds for described in build.setup.passes.values())
        rules = rule_names() | {described.declared.name for described in passes}
        for name in named.keys() - rules:
            raise unknown("rule", name, sorted(rules), named[name])
