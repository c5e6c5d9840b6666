"""Cuts an autotuner's list to the configs with the lowest estimates."""

from collections import defaultdict

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.outcome import Change
from tritonpipe.fixes.proof.claims import Claims
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.fixes.rewrites.configs import editor_for
from tritonpipe.fixes.rewrites.configs.autotuner import AutotunerEditor
from tritonpipe.fixes.rewrites.pruning import Config, config_of
from tritonpipe.model.digest import digest
from tritonpipe.model.figure import ESTIMATE

KEPT = 5
_UNSAFE = "these are estimates, and other sizes or devices may be faster with another config"


def propose(site: Site, runner: TrialRunner) -> tuple[Proposal, Change] | None:
    """Nothing is cut unless every job that can run has an estimate, on every target."""
    device = runner.pipeline.device
    if not device or not isinstance(editor := editor_for(site), AutotunerEditor):
        return None
    if any(ESTIMATE not in result.metrics for result in site.results if not result.excuse):
        return None
    names = [
        name for name in editor.tuned if len({config_of(job, [name]) for job in site.jobs}) > 1
    ]
    every = {config_of(job, names) for job in site.jobs}
    best = _best_for_each_launch(site, runner, names)
    if not best or best == every:
        return None
    kept = tuple(result for result in site.results if config_of(result.job, names) in best)
    summary = (
        f"keep {len(best)} of {len(every)} configs: for each launch, "
        f"the {KEPT} with the lowest estimates on an {device.name}"
    )
    edits = editor.keep(names, sorted(best, key=repr), sorted(every - best, key=repr))
    jobs = [result.job for result in kept if not result.excuse]
    return Proposal(summary, edits, jobs, _UNSAFE, rewrites_body=False), Change(
        kernel=site.kernel.name,
        location=site.kernel.location,
        rules=("estimate",),
        summary=summary,
        claims=Claims((), ("no config was timed",), ""),
        unsafe=_UNSAFE,
        before=site.results,
        after=kept,
    )


def _best_for_each_launch(site: Site, runner: TrialRunner, tuned: list[str]) -> set[Config]:
    """A job's own estimate is for its largest launch, and a smaller one has other winners."""
    usable = (result.job for result in site.results if ESTIMATE in result.metrics)
    jobs = [job.with_only(launch) for job in usable for launch in job.launches if launch.programs]
    (results,) = runner.try_out(site, [Proposal("", [], jobs, rewrites_body=False)]) or [[]]
    estimates: dict[str, dict[Config, float]] = defaultdict(dict)
    for job, result in zip(jobs, results, strict=True):
        sizes = {name: tensor.shape for name, tensor in job.launches[0].tensors.items()}
        fixed = {name: value for name, value in job.config.items() if name not in tuned}
        problem = digest(job.toolchain, job.kernel.signature, fixed, job.args, sizes)
        estimates[problem][config_of(job, tuned)] = result.metrics[ESTIMATE]
    ranked = (sorted(times, key=times.__getitem__) for times in estimates.values())
    return {config for configs in ranked for config in configs[:KEPT]}
