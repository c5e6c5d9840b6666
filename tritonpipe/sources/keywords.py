"""Finds misspelt keywords in a launch. Other unknown ones may be another back end's options."""

from collections.abc import Iterator, Sequence

from tritonpipe.model.finding import Finding
from tritonpipe.model.kernel import Bundle
from tritonpipe.model.location import Location

# The options that people pass at a launch, on any back end and in any version.
_OPTIONS = (
    *("num_warps", "num_stages", "num_ctas", "debug", "enable_fp_fusion", "extern_libs"),
    *("maxnreg", "launch_cooperative_grid", "launch_pdl", "sanitize_overflow"),
    *("waves_per_eu", "matrix_instr_nonkdim", "kpack", "schedule_hint"),
    *("multibuffer", "unit_flag", "sync_solver", "compile_mode", "enable_vf_fusion"),
    *("num_consumer_groups", "num_buffers_warp_spec", "num_threads", "num_ldmatrixes"),
)
_LEAST_SIMILARITY = 0.8


def misspellings(keywords: Sequence[str], bundle: Bundle, site: Location) -> Iterator[Finding]:
    # A launch that misspells a parameter with no default has already stopped for want of it.
    known = [*_OPTIONS, *(each.name for each in bundle.parameters if each.has_default)]
    for keyword in keywords:
        if keyword not in known and (meant := _near_miss(keyword, known)):
            yield Finding(
                rule="misspelt-keyword",
                severity="error",
                location=site,
                message=f"'{keyword}' is neither an option nor a parameter of {bundle.name}",
                details=("Triton raises KeyError at this launch",),
                help=f"did you mean '{meant}'?",
            )


def _near_miss(keyword: str, known: Sequence[str]) -> str | None:
    from difflib import get_close_matches

    alike = {name.lower(): name for name in known if abs(len(name) - len(keyword)) <= 1}
    matches = get_close_matches(keyword.lower(), alike, 1, _LEAST_SIMILARITY)
    return alike[matches[0]] if matches else None
