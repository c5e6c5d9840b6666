"""Findings in a kernel that `torch.compile` wrote, for someone who can edit only the model."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from tritonpipe.execution.judging.silencing import Silencer
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.kernel import Job
from tritonpipe.model.launch import largest
from tritonpipe.model.rules import COMPILE_ERROR, NOT_CHECKED

# It guesses what an author meant, but Inductor computes each address from the true strides.
_FOR_AUTHORS = "ignored-strides"
_ORIGIN = "Inductor generated this kernel, so it changes only with the model"


def in_terms_of_model(
    findings: Iterable[Finding], job: Job, silencer: Silencer
) -> Iterator[Finding]:
    """Where the kernel's lines in the model are unknown, the call takes their place."""
    site = largest(job.launches).site
    lines = job.kernel.generated_from or ()
    places = [Related(line, "compiled from this") for line in lines]
    places = places or ([Related(site, "launched here")] if site else [])
    for finding in findings:
        in_model = (replace(finding, location=place.location) for place in places)
        if finding.rule == _FOR_AUTHORS or any(map(silencer.covers, in_model)):
            continue
        yield replace(
            finding,
            related=tuple(dict.fromkeys((*finding.related, *places))),
            details=(*finding.details, _ORIGIN),
            help=_help(finding),
        )


def _help(finding: Finding) -> str:
    """A rule's own help is an edit of the kernel."""
    if finding.rule in (COMPILE_ERROR, NOT_CHECKED):
        return finding.help
    return (
        "change the operations, shapes or layouts on the model's lines, or accept it with "
        f"`# tritonpipe: ignore[{finding.rule}]` on one of them"
    )
