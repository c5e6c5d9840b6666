"""Drops the configs of an autotuner, or the cells of a matrix, that cannot work."""

from collections.abc import Collection, Iterator
from itertools import combinations

from tritonpipe.fixes.analysis.sites import Proposal, Site, autotune_configs
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.rewrites.configs.autotuner import Autotuner
from tritonpipe.fixes.rewrites.configs.editor import Setup
from tritonpipe.fixes.rewrites.configs.launch import Launch
from tritonpipe.fixes.rewrites.configs.pipeline_entry import PipelineEntry
from tritonpipe.model.kernel import Job, Value

LIMITS = ("grid-limit", "ub-overflow", "l1-overflow", "l0c-overflow", "shared-memory-overflow")
RULES = (*LIMITS, "compile-error")
Config = tuple[Value, ...]


def setup_of(site: Site) -> Setup | Unfixable:
    """What sets up a site's jobs, or why that cannot be edited. Its kernel may still be."""
    try:
        if not site.is_launched:
            return PipelineEntry(site)
        configs = autotune_configs(site.function)
        return Autotuner(site, configs) if configs else Launch(site)
    except Unfixable as refusal:
        return refusal


def config_of(job: Job, names: Collection[str]) -> Config:
    values = (job.config.get(name) for name in names)
    return tuple(tuple(each) if isinstance(each, list) else each for each in values)


def propose(site: Site) -> Iterator[Proposal]:
    """First the configs that never work, and only when there are none, those that seldom do."""
    setup = setup_of(site)
    if isinstance(setup, Unfixable):
        return
    verdicts: dict[Config, list[bool]] = {}
    for result in site.results:
        fails = any(finding.rule in RULES for finding in result.findings)
        verdicts.setdefault(config_of(result.job, setup.tuned), []).append(fails)
    never = {config for config, fails in verdicts.items() if all(fails)}
    seldom = {config for config, fails in verdicts.items() if any(fails)}
    if never and len(never) < len(verdicts):
        yield _pruning(site, setup, never, "can never run", "")
    elif seldom and len(seldom) < len(verdicts):
        unsafe = "other launches or targets can use these configs, and may be slower without them"
        yield _pruning(site, setup, seldom, "cannot run in every job", unsafe)


def _pruning(site: Site, setup: Setup, doomed: set[Config], why: str, unsafe: str) -> Proposal:
    kept = [job for job in site.jobs if config_of(job, setup.tuned) not in doomed]
    dropped = [job for job in site.jobs if config_of(job, setup.tuned) in doomed]
    names = _telling_names(setup.tuned, kept, dropped)
    unwanted = list(dict.fromkeys(config_of(job, names) for job in dropped))
    spelled = "; ".join(
        " ".join(f"{name}={value}" for name, value in zip(names, each, strict=True))
        for each in unwanted
    )
    total = len({config_of(job, setup.tuned) for job in site.jobs})
    summary = f"drop {len(doomed)} of {total} configs, which {why}: {spelled}"
    return Proposal(summary, setup.prune(names, unwanted), kept, unsafe, rewrites_body=False)


def _telling_names(tuned: list[str], kept: list[Job], dropped: list[Job]) -> list[str]:
    """The fewest settings that tell the two kinds of job apart."""
    return next(
        list(names)
        for count in range(1, len(tuned) + 1)
        for names in combinations(tuned, count)
        if {config_of(x, names) for x in kept}.isdisjoint(config_of(x, names) for x in dropped)
    )
