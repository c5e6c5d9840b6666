"""One launch's accesses, and how a pass goes through them."""

from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, TypeVar

from tritonpipe.analysis.launches.accesses import Access, Accesses
from tritonpipe.analysis.launches.arguments import symbols
from tritonpipe.analysis.launches.forms import UNPREDICTABLE, Form
from tritonpipe.analysis.launches.search import Point, Undecided, find
from tritonpipe.analysis.launches.values import Values
from tritonpipe.analysis.launches.witness import Witness
from tritonpipe.analysis.passes import finding_at
from tritonpipe.analysis.unit import Unit
from tritonpipe.ir import Module, Operation, ValueFlow, backward_slice
from tritonpipe.model.finding import Finding, Related, Severity
from tritonpipe.model.launch import Launch, Tensor, three_axes
from tritonpipe.model.rules import NOT_CHECKED

if TYPE_CHECKING:
    from tritonpipe.analysis.launches.replay import Replay

T = TypeVar("T")
Check = Callable[["LaunchAnalysis", Access], Finding | None]
"""None means that the access is right. One that cannot tell raises `Undecided`."""

ON_DATA = "it depends on values that are known only when the kernel runs"
_BOXES_WITH_DATA = 60


class LaunchAnalysis:
    def __init__(self, module: Module, launch: Launch, signature: Mapping[str, Any]) -> None:
        self.module, self.launch, self._signature = module, launch, signature
        self._results: dict[Hashable, Any] = {}

    @cached_property
    def replay(self) -> "Replay":
        # Importing the emulator takes longer than most passes do.
        from tritonpipe.analysis.launches.replay import Replay

        return Replay(self.module, self.launch, self._signature)

    @cached_property
    def values(self) -> Values:
        grid = three_axes(self.launch.grid)
        parameters = [node for node in self.module.analysis(ValueFlow).nodes if node.is_argument]
        return Values(self.module, grid, symbols(parameters, self.launch, self._signature))

    @cached_property
    def accesses(self) -> list[Access]:
        """In program order, less those that this launch plainly never makes."""
        accesses = Accesses(self.module, self.values)
        return [one for one in accesses if all(known.high >= 0 for known in one.happens)]

    def tensor(self, access: Access) -> Tensor | None:
        return self.launch.tensors.get(access.argument)

    def extent(self, access: Access) -> int:
        """The span of its tensor, in elements of the access."""
        tensor = self.launch.tensors[access.argument]
        return tensor.span * tensor.itemsize // access.itemsize

    def sharing_storage(self, access: Access) -> list[Access]:
        """The accesses to the same allocation, this one among them."""
        names = {
            access.argument,
            *(self.launch.sharing(access.argument) if self.tensor(access) else ()),
        }
        return [other for other in self.accesses if other.argument in names]

    def distance(self, access: Access, other: Access) -> int:
        """In bytes, from the first element of one's tensor to that of the other's."""
        first, second = self.tensor(access), self.tensor(other)
        if first is None or second is None:
            return 0
        return second.offset * second.itemsize - first.offset * first.itemsize

    def updates(self, access: Access) -> bool:
        """Whether what a store writes is computed from a load of the same allocation."""
        loads = {other.op for other in self.sharing_storage(access) if other.kind != "store"}
        sources = backward_slice([access.value] if access.value else [])
        return any(node.op in loads for node in sources)

    def find(self, access: Access, *conditions: Form) -> Point | None:
        """A point at which the access is made and the conditions hold, whatever the data.

        None means that there is none for any data. In between, it raises `Undecided`.
        """
        conditions += access.happens
        if not access.depends_on_data:
            return find(conditions)
        try:
            point = find(conditions, _BOXES_WITH_DATA)
        except Undecided:
            raise Undecided(ON_DATA) from None
        if point is not None and any(point.bounds(c, UNPREDICTABLE)[0] < 0 for c in conditions):
            raise Undecided(ON_DATA)
        return point

    def expected(self, access: Access, point: Point) -> Witness:
        """What the access should do at a point. Nothing has confirmed it."""
        program = point.program[: len(self.launch.grid or ())]
        return Witness(program, tuple(map(point.of, access.lanes)), point.of(access.offset))

    def confirm(self, access: Access, point: Point) -> Witness:
        """Runs the point's program in the emulator. Raises `Undecided` if that disagrees."""
        witness = self.expected(access, point)
        if self.replay.run(access, point, self.replay.memory(point)):
            return witness
        raise Undecided(f"the emulator did not confirm that {witness.who} is at {witness.offset:,}")

    def outcome(
        self, runs: Sequence[tuple[Access, Point]], *, from_zero: bool = False
    ) -> dict[int, bytes]:
        """Runs these programs in turn on made-up data. Gives what the last access left, by address.

        With `from_zero`, the storage that they write starts as zeros.
        """
        writers = {other.op for other in self.sharing_storage(runs[0][0]) if other.kind != "load"}
        return self.replay.outcome(runs, writers, from_zero)

    def once(self, compute: Callable[..., T], *arguments: Hashable) -> T:
        """`compute(self, *arguments)`, for all the passes that ask."""
        if (key := (compute, *arguments)) not in self._results:
            try:
                self._results[key] = compute(self, *arguments)
            except Undecided as error:
                self._results[key] = error
        if isinstance(self._results[key], Undecided):
            raise self._results[key]
        result: T = self._results[key]
        return result

    def finding(
        self, rule: str, at: Operation, message: str, severity: Severity = "error", **parts: Any
    ) -> Finding:
        """As `Pass.finding`, with the line of the launch."""
        found = finding_at(at, rule, severity, message, **parts)
        launched = [Related(self.launch.site, "launched here")] if self.launch.site else []
        return replace(found, related=(*found.related, *launched))

    def not_checked(self, access: Access, rule: str, why: str) -> Finding:
        return self.finding(
            NOT_CHECKED,
            access.op,
            f"this {access.kind} was not checked for {rule}: {why}",
            "note",
            help="`tritonpipe test` checks it with real data" if why == ON_DATA else "",
            data={"rule": rule, "argument": access.argument, "needs_data": why == ON_DATA},
            caret=access.caret,
        )


def analyses(unit: Unit) -> list[LaunchAnalysis]:
    """One for each launch that has programs. The unit's first input must be ttir."""
    known, found = unit.module.analysis(_analyses_by_launch), {}
    for launch in (launch for launch in unit.launches if launch.programs):
        integers = {name: n for name, n in launch.args.items() if not isinstance(n, float)}
        key = repr((launch.site, launch.grid, integers, launch.tensors, unit.signature))
        found[key] = known.get(key) or LaunchAnalysis(unit.module, launch, unit.signature)
    known.clear()
    known.update(found)
    return list(found.values())


def check_accesses(unit: Unit, rule: str, check: Check) -> Iterator[Finding]:
    """Gives each access's first finding, and a `not-checked` note for one that it cannot judge."""
    reported: set[Operation] = set()
    notes: dict[Operation, Finding] = {}
    for analysis in analyses(unit):
        for access in (one for one in analysis.accesses if one.op not in reported):
            try:
                if found := analysis.once(check, access):
                    reported.add(access.op)
                    yield found
            except Undecided as error:
                if analysis.launch.tensors and access.op not in notes:
                    notes[access.op] = analysis.not_checked(access, rule, str(error))
    yield from (note for op, note in notes.items() if op not in reported)


def _analyses_by_launch(module: Module) -> dict[str, LaunchAnalysis]:
    """Those of the job that last asked."""
    return {}
