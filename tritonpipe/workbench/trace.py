"""The passes that a stage ran, with the IR around each."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

from tritonpipe.backends.triton import MLIR
from tritonpipe.model.errors import InputError, TritonpipeError, suggest
from tritonpipe.workbench.compare import unified_diff
from tritonpipe.workbench.debug_info import without_locations
from tritonpipe.workbench.subjects import Subject
from tritonpipe.worker.compile.messages import Traceable
from tritonpipe.worker.compile.passes.spelling import numbered


@dataclass(frozen=True)
class Step:
    label: str
    """Its name, with `#2` for the second run where the stage has several."""
    name: str
    options: dict[str, str]
    seconds: float
    before: str
    after: str | None
    """None if it failed."""

    @property
    def changed(self) -> bool:
        return self.after not in (None, self.before)

    @cached_property
    def diff(self) -> list[str]:
        return unified_diff(self.before, self.after or "", MLIR) if self.changed else []


@dataclass(frozen=True)
class Trace:
    job: str
    stage: str
    steps: tuple[Step, ...]


def is_traceable(subject: Subject, stage: str) -> bool:
    return isinstance(subject.action(stage).request, Traceable)


def traces(subject: Subject, stage: str | None) -> list[Trace]:
    """Of the named stage, or of every one that is made of MLIR passes."""
    reached = [result.name for result in subject.stages if is_traceable(subject, result.name)]
    if stage and not is_traceable(subject, stage):
        hint = f"try {' or '.join(reached)}" if reached else ""
        raise InputError(f"stage '{stage}' of {subject.label} runs no MLIR passes", hint=hint)
    return [trace(subject, name) for name in reached if stage in (None, name)]


def trace(subject: Subject, stage: str, generic: bool = False) -> Trace:
    action = subject.action(stage)
    assert isinstance(action.request, Traceable)
    sources = [stage] if action.request.traces_own_output else action.needs
    inputs = list(map(subject.published, sources))
    answer = subject.ask(action.request.trace(generic), action, inputs)
    if answer.failure:
        message = f"cannot trace {stage} of {subject.label}: {answer.failure.message}"
        raise TritonpipeError(message, hint=answer.failure.help)
    packed = answer.reply
    assert packed is not None
    labels = numbered([step.name for step in packed.passes])
    steps = (
        Step(
            label,
            step.name,
            step.options,
            step.seconds,
            packed.modules[step.before],
            None if step.after is None else packed.modules[step.after],
        )
        for label, step in zip(labels, packed.passes, strict=True)
    )
    return Trace(subject.label, stage, tuple(steps))


def named_steps(found: Sequence[Trace], name: str) -> list[tuple[Trace, Step]]:
    """Every run of a pass, or the one that `name#2` means, each with its trace."""
    steps = [(traced, step) for traced in found for step in traced.steps]
    wanted = name.lstrip("-")
    if named := [(traced, step) for traced, step in steps if wanted in (step.name, step.label)]:
        return named
    hint = suggest(name, [step.label if "#" in name else step.name for _, step in steps])
    raise InputError(f"no pass '{name}' runs here", hint=hint or "`tritonpipe trace` lists them")


def rows(found: Trace) -> Iterator[dict[str, object]]:
    """Size is in lines of IR, which is about one for each operation."""
    sizes: dict[str, int] = {}
    for step in found.steps:
        module = step.after or step.before
        if module not in sizes:
            sizes[module] = without_locations(module, MLIR).count("\n")
        yield {
            "pass": step.label,
            "options": step.options,
            "seconds": step.seconds,
            "lines": sizes[module],
            "changed": step.changed,
            "failed": step.after is None,
        }


def table(found: Trace, only_changed: bool) -> Iterator[str]:
    width = max((len(step.label) for step in found.steps), default=0)
    yield f"{found.stage} of {found.job}"
    yield f"  {'pass':<{width}}  {'ms':>7}  {'lines':>6}"
    for step, row in zip(found.steps, rows(found), strict=True):
        verdict = "FAILED" if step.after is None else "changed" if step.changed else ""
        if verdict or not only_changed:
            figures = f"{step.seconds * 1000:>7.1f}  {row['lines']:>6}"
            yield f"  {step.label:<{width}}  {figures}  {verdict}".rstrip()
    changed = sum(step.changed for step in found.steps)
    total = sum(step.seconds for step in found.steps) * 1000
    yield f"  {len(found.steps)} passes in {total:.1f} ms, of which {changed} changed the IR"
