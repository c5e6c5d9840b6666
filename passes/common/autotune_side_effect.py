from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.analysis.launches import (
    Access,
    LaunchAnalysis,
    Point,
    Undecided,
    check_accesses,
    find,
)
from tritonpipe.ir import Operation, attribute, users

_XOR_AND_ADDS = (3, 4, 5)


@dataclass(frozen=True)
class AutotuneSideEffect(Pass):
    """An autotuner's timing runs change the kernel's result.

    ## What it finds

    An autotuned kernel that adds into a tensor or changes it in place, where that tensor is in
    neither `reset_to_zero` nor `restore_value`. The emulator runs one program twice, and the second
    run must change what the first left. So `tl.atomic_max` and a scratch tensor are not reported.

    It is a warning if the harm depends on what the tensor holds: doubling it in place leaves zeros
    as they are. If the autotuner or a config has a hook, it is a `not-checked` note.

    ## Why it matters

    To time its configs, the autotuner runs the kernel hundreds of times on the real arguments. The
    first result for each key is wrong, and all later ones are right, which makes it hard to find.

    ## Example

    ```python
    @triton.autotune(configs, key=["n"])
    @triton.jit
    def sum_of_squares(x, total, n, BLOCK: tl.constexpr):
        tl.atomic_add(total, tl.sum(v * v))
    ```

    ## Fix

    Add `restore_value=["total"]` to the decorator. If the tensor always starts as zeros,
    `reset_to_zero=["total"]` does the same with no copy.
    """

    name = "autotune-side-effect"
    reads = "ttir"
    severity = "error"

    def run(self, unit: Unit) -> Iterator[Finding]:
        if timing := unit.autotune_timing:
            check = partial(self._check, set(timing.restores), timing.has_hooks)
            yield from check_accesses(unit, self.name, check)

    def _check(
        self, restored: set[str], has_hooks: bool, analysis: LaunchAnalysis, access: Access
    ) -> Finding | None:
        name = access.argument
        if access.kind == "load" or not analysis.tensor(access):
            return None
        if not analysis.updates(access) and not _accumulates(access.op):
            return None
        tensors = analysis.launch.tensors
        if any(tensors.get(other) == tensors[name] for other in restored):
            return None
        if any(_may_reset(other, access) for other in analysis.sharing_storage(access)):
            return None
        if (point := find([access.offset, *access.happens])) is None:
            return None
        if not _changes_again(analysis, access, point, from_zero=False):
            return None
        if has_hooks:
            raise Undecided(f"a hook may or may not restore {name}")
        witness = analysis.confirm(access, point)
        spares_zeros = not _changes_again(analysis, access, point, from_zero=True)
        advice = f'add `restore_value=["{name}"]` to the autotuner'
        if access.kind == "atomic":
            advice += f', or `reset_to_zero=["{name}"]` if it always starts as zeros'
        return analysis.finding(
            self.name,
            access.op,
            f"each timing run changes {name}, which is in neither reset_to_zero nor restore_value",
            "warning" if spares_zeros else "error",
            details=[
                f"{witness.who} writes element {witness.offset:,}, and a second run of that "
                "program leaves other values than the first",
                "the first launch for each key returns the result of all the timing runs"
                + f", unless {name} is all zeros" * spares_zeros,
            ],
            help=advice,
            caret=access.caret,
            data={"argument": name, **witness.data, "kind": access.kind, "option": "restore_value"},
        )


def _changes_again(analysis: LaunchAnalysis, access: Access, point: Point, from_zero: bool) -> bool:
    """Whether a second run of the point's program changes what the first left."""
    runs = [(access, point)]
    once, twice = (analysis.outcome(runs * times, from_zero=from_zero) for times in (1, 2))
    if not once:
        raise Undecided("the emulator did not reach it")
    return once != twice


def _accumulates(op: Operation) -> bool:
    """Doing any other atomic twice changes nothing."""
    kind = getattr(attribute(op, "atomic_rmw_op"), "value", None)
    return kind in _XOR_AND_ADDS or op.name == "tt.descriptor_reduce"


def _may_reset(other: Access, access: Access) -> bool:
    """Whether it undoes a lock or a counter, as the last program to arrive often does."""
    is_counter = access.kind == "atomic" and any(users(result) for result in access.op.results)
    is_lock = "tt.atomic_cas" in (other.op.name, access.op.name)
    return other is not access and other.kind != "load" and (is_counter or is_lock)
