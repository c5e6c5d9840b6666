"""Asks the emulator whether the launches that an edit touches still compute the same."""

from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from tritonpipe.backends import backend_of
from tritonpipe.execution.session import Session
from tritonpipe.fixes.analysis.overlap import overlaps
from tritonpipe.fixes.edits.source import Unfixable
from tritonpipe.fixes.proof.cases import NoGrid, cases_of
from tritonpipe.fixes.proof.pairs import Pair, function_key
from tritonpipe.fixes.proof.proposal import Proposal
from tritonpipe.model.result import JobResult
from tritonpipe.toolchains.task import Task
from tritonpipe.worker.prove.messages import CaseResult, CompareKernels, Comparison, Side

_USUAL_LAUNCHES = 8
"""More are run only where that many do not cover every kernel, dtype and overlap."""


@dataclass
class Evidence:
    """What the emulator ran, and what it did not."""

    touched: int
    """How many distinct launches the edit touches."""
    launches: list[Pair] = field(default_factory=list)
    """Those for which some case showed something."""
    real: list[CaseResult] = field(default_factory=list)
    """The cases that ran at a launch's own sizes."""
    ragged: list[CaseResult] = field(default_factory=list)
    gaps: list[str] = field(default_factory=list)
    is_complete: bool = True
    """Whether something was shown for every kernel, dtype and overlap."""


def emulate(session: Session, pairs: Sequence[Pair], proposal: Proposal) -> Evidence:
    """Raises `Unfixable` if any output differs."""
    touched = [pair for pair in pairs if pair.is_touched]
    evidence = Evidence(len(touched))
    for pair in _chosen(touched):
        _add(evidence, pair, _compared(session, pair, proposal))
    evidence.is_complete = set(map(_kind, evidence.launches)) == set(map(_kind, touched))
    if any(pair.before.job.kernel.omitted_launches for pair in touched):
        evidence.gaps.append("the launches that the recording left out")
    return evidence


def _kind(pair: Pair) -> Hashable:
    job, launch = pair.before.job, pair.before.launch
    types = tuple(str(kind).partition(":")[0] for kind in job.kernel.signature.values())
    return function_key(job.kernel), job.target, types, frozenset(overlaps(launch))


def _chosen(pairs: list[Pair]) -> list[Pair]:
    """The largest launch of each kind, then of each config, and then the others."""
    ordered = sorted(pairs, key=_size, reverse=True)
    kinds = {_kind(pair): at for at, pair in reversed(list(enumerate(ordered)))}
    configs = {
        (_kind(pair), repr(pair.before.job.constexprs)): at
        for at, pair in reversed(list(enumerate(ordered)))
    }
    ranked = dict.fromkeys(
        [*sorted(kinds.values()), *sorted(configs.values()), *reversed(range(len(ordered)))]
    )
    return [ordered[at] for at in list(ranked)[: max(_USUAL_LAUNCHES, len(kinds))]]


def _size(pair: Pair) -> tuple[int, int, int]:
    launch, constexprs = pair.before.launch, pair.before.job.constexprs
    block = max((value for value in constexprs.values() if type(value) is int), default=0)
    return block, launch.programs or 0, sum(tensor.span for tensor in launch.tensors.values())


def _compared(session: Session, pair: Pair, proposal: Proposal) -> Comparison:
    before, after = _side(pair.before.result), _side(pair.after.result)
    if not (before.ttir and after.ttir):
        return _skipped(f"the {'rewrite' if before.ttir else 'original'} does not compile to ttir")
    try:
        cases = tuple(cases_of(pair, proposal))
    except NoGrid:
        return _skipped("its entry states no grid")
    scalars = (*pair.before.launch.args.values(), *pair.before.job.constexprs.values())
    markers = tuple({value: None for value in scalars if type(value) is int and value < 0})
    request = CompareKernels(
        before,
        after,
        cases,
        markers,
        proposal.reorders,
        proposal.tolerance,
        proposal.corrects_results,
    )
    answer = session.call(Task(request))
    if answer.reply is None:
        return _skipped(answer.failure.message if answer.failure else answer.outcome)
    if answer.reply.difference:
        reason = f"{pair.before.job.name} differs in the emulator: {answer.reply.difference}"
        raise Unfixable(reason, pair.before.launch.site)
    if "hivm" in backend_of(pair.after.job.target).emulated_kinds(pair.after.job.target):
        gaps = () if after.hivm else ("its HIVM, since the compiler made none",)
        return Comparison(answer.reply.results, answer.reply.gaps + gaps)
    return answer.reply


def _skipped(why: str) -> Comparison:
    return Comparison((CaseResult(skipped=why),))


def _side(result: JobResult) -> Side:
    kinds = backend_of(result.target).emulated_kinds(result.target)
    paths = {
        stage.kind: Path(stage.files["ir"])
        for stage in result.stages
        if stage.kind in kinds and stage.status != "failed" and "ir" in stage.files
    }
    texts = {kind: path.read_text("utf-8") for kind, path in paths.items()}
    return Side(result.job.kernel.signature, texts.get("ttir", ""), texts.get("hivm", ""))


def _add(evidence: Evidence, pair: Pair, comparison: Comparison) -> None:
    real, *ragged = comparison.results
    ragged = [result for result in ragged if not result.skipped]
    if ragged or not real.skipped:
        evidence.launches.append(pair)
    evidence.real += [] if real.skipped else [real]
    evidence.ragged += ragged
    evidence.gaps += _gaps(pair, real, bool(ragged), comparison.gaps)


def _gaps(pair: Pair, real: CaseResult, ran_ragged: bool, others: tuple[str, ...]) -> Iterator[str]:
    name = pair.before.job.name
    if real.skipped:
        yield f"{name}{' at its own sizes' * ran_ragged}, since {real.skipped}"
    yield from (f"in {name}, {gap}" for gap in others)
