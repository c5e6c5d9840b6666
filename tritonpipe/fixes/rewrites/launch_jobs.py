"""Every launch of a kernel, for the fixes that hold only at the recorded sizes."""

from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.proof.trials import TrialRunner
from tritonpipe.model.kernel import Job


def every_job(site: Site, runner: TrialRunner) -> list[Job]:
    """A job for each launch of the site's kernel, from any site."""
    planned = (planned.job for planned in runner.plan(site.workspace).jobs)
    jobs = [*site.jobs, *(job for job in planned if _is_same_function(job, site))]
    return [single for job in jobs for single in list(map(job.with_only, job.launches)) or [job]]


def _is_same_function(job: Job, site: Site) -> bool:
    own, other = site.kernel.bundle, job.kernel.bundle
    return bool(own and other and (own.file, own.name) == (other.file, other.name))
