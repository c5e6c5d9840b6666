"""Every size that a kernel was launched with, for the fixes that hold only at those sizes."""

import ast
from collections.abc import Iterator

from tritonpipe.config.pipeline import Entry
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.functions import keyword_added
from tritonpipe.fixes.edits.source import Edit, Source
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.fixes.rewrites.configs.launch import launches_in
from tritonpipe.model.kernel import Job


def every_job(site: Site, runner: TrialRunner) -> list[Job]:
    """The jobs of the site's kernel, from any site.

    A capture keeps only the largest of the launches that compile alike. So the script is run
    again with its integers repeated as an option, which sets them apart.
    """
    paths = [entry.source for entry in runner.pipeline.kernels if isinstance(entry, Entry)]
    paths += [job.kernel.declared.file for job in site.jobs if job.kernel.declared]
    scripts = [path for path in dict.fromkeys(paths) if path.endswith(".py")]
    edits = [edit for path in scripts for edit in _set_apart(site, site.workspace.source(path))]
    jobs = [planned.job for planned in runner.plan(site.workspace.edited(edits)).jobs]
    return [*site.jobs, *(job for job in jobs if _is_same_function(job, site))]


def _set_apart(site: Site, source: Source) -> Iterator[Edit]:
    integers = [name for name, value in site.kernel.args.items() if type(value) is int]
    for call, subscript in launches_in(source):
        if ast.unparse(subscript.value).endswith(site.function.node.name):
            passed = site.function.arguments_of(call)
            sizes = ", ".join(ast.unparse(passed[name]) for name in integers if name in passed)
            yield keyword_added(source, call, "sizes_of_this_launch", f"[{sizes}]")


def _is_same_function(job: Job, site: Site) -> bool:
    own, other = site.kernel.bundle, job.kernel.bundle
    return bool(own and other and (own.file, own.name) == (other.file, other.name))
