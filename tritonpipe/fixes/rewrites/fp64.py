"""Keeps fp32 code out of fp64."""

import ast
import math
import re
from collections.abc import Iterator

from tritonpipe.fixes.analysis.scopes import global_value
from tritonpipe.fixes.analysis.sites import Site
from tritonpipe.fixes.edits.bundles import functions_of
from tritonpipe.fixes.edits.imports import builtin
from tritonpipe.fixes.edits.source import Source, Unfixable
from tritonpipe.fixes.proof.proposal import Proposal

RULES = ("unintended-fp64",)

_FP32_TOLERANCE = 1e-4
_FP32_MIN, _FP32_MAX = 2.0**-126, (2 - 2.0**-23) * 2.0**127


def propose(site: Site) -> Iterator[Proposal]:
    kernel = site.function
    signatures = [job.kernel.signature for job in site.jobs]
    scalars = [
        name
        for name in kernel.parameters
        if any(signature.get(name) == "fp64" for signature in signatures)
    ]
    edits = [kernel.cast_first(name, "float32") for name in scalars]
    for function in functions_of(site.workspace, site.kernel):
        source = function.source
        for node in (node for statement in function.body for node in ast.walk(statement)):
            if isinstance(node, ast.expr) and (narrower := _in_fp32(source, node)):
                edits.append(source.replace(node, narrower))
    if not edits:
        raise Unfixable("the fp64 comes from a constexpr: give it a value that fp32 can hold")
    summary = "compute in fp32" + (f", casting {', '.join(scalars)} first" if scalars else "")
    unsafe = "fp32 is less precise than fp64"
    yield Proposal(summary, edits, site.jobs, unsafe, tolerance=_FP32_TOLERANCE)


def _in_fp32(source: Source, node: ast.expr) -> str:
    """The fp32 replacement for `tl.float64` or for a constant out of range. Otherwise empty."""
    if isinstance(node, ast.Attribute) and builtin(source, node) == "float64":
        return re.sub("64$", "32", source.spelling(node))
    value = global_value(source, node) if isinstance(node, ast.Constant | ast.Name) else None
    if type(value) is not float or value == 0 or _FP32_MIN <= abs(value) <= _FP32_MAX:
        return ""
    nearest = 1.2e-38 if abs(value) < 1 else 3.4e38
    return str(math.copysign(nearest, value)) if math.isfinite(value) else ""
