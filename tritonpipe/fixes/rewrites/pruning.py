"""Drops the configs of an autotuner, or the cells of a matrix, that cannot work."""

from collections.abc import Collection, Iterator
from itertools import combinations

from tritonpipe.fixes.analysis.sites import Site, prunes_configs
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.fixes.rewrites.configs import editor_for
from tritonpipe.fixes.rewrites.configs.editor import ConfigEditor
from tritonpipe.model.bundle import Value
from tritonpipe.model.kernel import Job

LIMITS = ("grid-limit", "ub-overflow", "l1-overflow", "l0c-overflow", "shared-memory-overflow")
RULES = (*LIMITS, "compile-error")
Config = tuple[Value, ...]


def config_of(job: Job, names: Collection[str]) -> Config:
    values = (job.config.get(name) for name in names)
    return tuple(tuple(value) if isinstance(value, list) else value for value in values)


def propose(site: Site) -> Iterator[Proposal]:
    """Drops the configs that fail in every job or, if there are none, those that fail in some."""
    editor = editor_for(site)
    if isinstance(editor, Unfixable):
        return
    failures: dict[Config, list[bool]] = {}
    for result in site.results:
        fails = any(finding.rule in RULES for finding in result.findings)
        failures.setdefault(config_of(result.job, editor.tuned), []).append(fails)
    always_failing = {config for config, fails in failures.items() if all(fails)}
    ever_failing = {config for config, fails in failures.items() if any(fails)}
    if always_failing and len(always_failing) < len(failures):
        is_pruned = site.is_launched and prunes_configs(site.function)
        unsafe = "`prune_configs_by` may leave no other config at some sizes" if is_pruned else ""
        yield _pruning(site, editor, always_failing, "fail in every job", unsafe)
    elif ever_failing and len(ever_failing) < len(failures):
        unsafe = "other launches or targets can use these configs, and may be slower without them"
        yield _pruning(site, editor, ever_failing, "fail in some jobs", unsafe)


def _pruning(
    site: Site, editor: ConfigEditor, failing: set[Config], why: str, unsafe: str
) -> Proposal:
    kept = [job for job in site.jobs if config_of(job, editor.tuned) not in failing]
    dropped = [job for job in site.jobs if config_of(job, editor.tuned) in failing]
    names = _distinguishing_names(editor.tuned, kept, dropped)
    unwanted = list(dict.fromkeys(config_of(job, names) for job in dropped))
    spelled = "; ".join(
        " ".join(f"{name}={value}" for name, value in zip(names, config, strict=True))
        for config in unwanted
    )
    total = len({config_of(job, editor.tuned) for job in site.jobs})
    summary = f"drop {len(failing)} of {total} configs, which {why}: {spelled}"
    return Proposal(summary, editor.prune(names, unwanted), kept, unsafe, rewrites_body=False)


def _distinguishing_names(tuned: list[str], kept: list[Job], dropped: list[Job]) -> list[str]:
    """The fewest config keys that tell the kept jobs from the dropped ones."""
    return next(
        list(names)
        for count in range(1, len(tuned) + 1)
        for names in combinations(tuned, count)
        if {config_of(job, names) for job in kept}.isdisjoint(
            config_of(job, names) for job in dropped
        )
    )
