"""Finds misspelt keywords in a launch. Other unknown ones may be another back end's options."""

from collections.abc import Iterator, Sequence

from tritonpipe.backends import BACKENDS
from tritonpipe.backends.triton import COMMON_LAUNCH_OPTIONS
from tritonpipe.model.bundle import Bundle
from tritonpipe.model.finding import Finding
from tritonpipe.model.location import Location
from tritonpipe.model.rules import MISSPELT_KEYWORD

_LEAST_SIMILARITY = 0.8


def misspellings(keywords: Sequence[str], bundle: Bundle, site: Location) -> Iterator[Finding]:
    # A launch that misspells a parameter with no default has already stopped for want of it.
    own_options = (name for backend in BACKENDS.values() for name in backend.launch_options)
    known = [
        *COMMON_LAUNCH_OPTIONS,
        *own_options,
        *(parameter.name for parameter in bundle.parameters if parameter.has_default),
    ]
    for keyword in keywords:
        if keyword not in known and (meant := _near_miss(keyword, known)):
            yield Finding(
                rule=MISSPELT_KEYWORD,
                severity="error",
                location=site,
                message=f"'{keyword}' is neither an option nor a parameter of {bundle.name}",
                details=("Triton raises KeyError at this launch",),
                help=f"did you mean '{meant}'?",
                data={"keyword": keyword},
            )


def _near_miss(keyword: str, known: Sequence[str]) -> str | None:
    from difflib import get_close_matches

    alike = {name.lower(): name for name in known if abs(len(name) - len(keyword)) <= 1}
    matches = get_close_matches(keyword.lower(), alike, 1, _LEAST_SIMILARITY)
    return alike[matches[0]] if matches else None
