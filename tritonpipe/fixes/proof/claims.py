"""Puts into words what a proof showed, what it left out, and what it takes for granted."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from tritonpipe.fixes.analysis.overlap import overlaps
from tritonpipe.fixes.proof.emulation import Evidence
from tritonpipe.fixes.proof.pairs import Pair
from tritonpipe.fixes.proof.proposal import Proposal


class Claims(NamedTuple):
    checked: tuple[str, ...]
    unchecked: tuple[str, ...]
    assumed: str


def claims_of(evidence: Evidence, pairs: Sequence[Pair], proposal: Proposal) -> Claims:
    if not evidence.touched:
        return Claims(("every launch that is left has the same code, constexprs and grid",), (), "")
    programs = "the first program" if proposal.corrects_results else "the first and last programs"
    ran = _outputs(evidence, proposal.tolerance), f"{programs} of {_coverage(evidence)}"
    checked = ran if evidence.launches else ()
    touched = [pair for pair in pairs if pair.is_touched]
    gaps = (
        evidence.gaps
        + ["the later programs, where the original is wrong"] * proposal.corrects_results
    )
    assumed = [_overlap(touched)]
    if proposal.grid_arguments:
        assumed.append("no grid comes near 2**31 programs")
    return Claims(checked, tuple(dict.fromkeys(gaps)), "; ".join(filter(None, assumed)))


def _outputs(evidence: Evidence, tolerance: float) -> str:
    results = [*evidence.real, *evidence.ragged]
    near = f"within {tolerance:g} of" if tolerance else "within rounding of"
    how = "equal to" if all(result.is_exact for result in results) else near
    hivm = ", and the new HIVM agrees" if any(result.ran_hivm for result in results) else ""
    return f"in the emulator, outputs are {how} the original's{hivm}"


def _coverage(evidence: Evidence) -> str:
    launches = [pair.before for pair in evidence.launches]
    kinds = (str(kind) for launch in launches for kind in launch.job.kernel.signature.values())
    dtypes = _listed(kind[1:].partition(":")[0] for kind in kinds if kind.startswith("*"))
    share = (
        f"{len(launches)} of {evidence.touched}"
        if len(launches) < evidence.touched
        else len(launches)
    )
    noun = "launch" if evidence.touched == 1 else "launches"
    sizes = ["at the given sizes"] if evidence.real else []
    if count := len(evidence.ragged):
        sizes.append(f"at {count} ragged size{'s' * (count > 1)}")
    has_edges = any(result.ran_edge_values for result in (*evidence.real, *evidence.ragged))
    return (
        f"{share} {noun} of "
        f"{_listed(launch.job.name for launch in launches)}{dtypes and f' ({dtypes})'}, "
        f"{' and '.join(sizes)}, on random {'and edge values' if has_edges else 'values'}"
    )


def _overlap(pairs: Sequence[Pair]) -> str:
    signatures = (pair.before.job.kernel.signature.values() for pair in pairs)
    if all(sum("*" in str(kind) for kind in kinds) < 2 for kinds in signatures):
        return ""
    found = (overlap for pair in pairs for overlap in overlaps(pair.before.launch))
    if known := _listed(f"{first} with {second}" for first, second, _ in found):
        return f"tensors overlap only as in the launches seen ({known})"
    return "no two tensors overlap, as in the launches seen"


def _listed(words: Iterable[str]) -> str:
    return ", ".join(dict.fromkeys(words))
