"""What went wrong in a launch, as findings on its job."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from tritonpipe.analysis.launches import Witness
from tritonpipe.analysis.launches.checks import bounds
from tritonpipe.emulator.divergence import Comparison, Difference
from tritonpipe.emulator.errors import AssertionFailed, EmulationError, NotEmulated
from tritonpipe.emulator.memory import Fault
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.launch import Launch
from tritonpipe.model.location import Location
from tritonpipe.model.rules import NOT_CHECKED, NOT_EMULATED, WRONG_RESULT

_NOWHERE = Location("")


def out_of_bounds(fault: Fault, launch: Launch) -> Finding:
    witness = Witness(fault.program[: len(launch.grid or ())], fault.lane, fault.offset)
    parts = bounds.outside(fault.kind, fault.argument, witness, fault.extent)
    if not fault.argument:
        verb = bounds.VERBS[fault.kind]
        parts["message"] = f"this {fault.kind} {verb} an address that lies in no tensor"
        parts["details"] = (f"{witness.who} is at address {fault.offset:#x}",)
    place = fault.location or _NOWHERE
    found = Finding(bounds.RULE, "error", place, related=_launched(launch), **parts)
    return with_count(found, fault.count)


def with_count(finding: Finding, count: int) -> Finding:
    details = (*finding.details, f"elements outside the tensor in this launch: {count:,}")
    return replace(finding, details=details, cost=count, data=finding.data | {"count": count})


def of_comparison(compared: Comparison, launch: Launch) -> Iterator[Finding]:
    yield from (_wrong_result(difference, launch) for difference in compared.differences)
    # An access outside a tensor is an error already, and explains these.
    if compared.undefined and not compared.faults:
        yield _not_compared(compared.undefined, launch)
    if compared.failure:
        yield _only_hivm_stopped(compared.failure, launch)
    if compared.not_emulated:
        yield _ran_as_ttir(compared.not_emulated)


def _wrong_result(difference: Difference, launch: Launch) -> Finding:
    name, index = difference.argument, difference.index
    element = f"{name} + {difference.offset}" if index is None else f"{name}{list(index)}"
    related = _launched(launch)
    if (store := difference.store) and store.line != (difference.location or store).line:
        related = (Related(store, "the wrong values are stored here"), *related)
    return Finding(
        rule=WRONG_RESULT,
        severity="error",
        location=difference.location or _NOWHERE,
        message=f"the compiled code gets {difference.count:,} of {difference.total:,} elements "
        f"of {name} wrong",
        details=(
            f"the first is {element}: the HIVM gives {_value(difference.got)}, "
            f"and the source means {_value(difference.expected)}",
            "the two first differ on this line",
        ),
        help="the fault is the compiler's: write this line in another way, and test again",
        related=related,
        cost=difference.count,
        data={
            "argument": name,
            "index": index and list(index),
            "offset": difference.offset,
            "expected": difference.expected,
            "got": difference.got,
            "count": difference.count,
            "total": difference.total,
        },
    )


def _only_hivm_stopped(failure: EmulationError, launch: Launch) -> Finding:
    # Rounding or a masked lane can tip an assert, with no fault of the compiler's.
    is_assert = isinstance(failure, AssertionFailed)
    why = f"its assert fails: {failure.message}" if is_assert else failure.message
    return Finding(
        rule=WRONG_RESULT,
        severity="warning" if is_assert else "error",
        location=failure.location or _NOWHERE,
        message=f"the compiled code does not run to its end: {why}",
        details=("the ttir does, and the test went on with the ttir's results",),
        help="the fault is probably the compiler's: write this line in another way, and test again",
        related=_launched(launch),
    )


def _not_compared(undefined: Mapping[str, int], launch: Launch) -> Finding:
    counts = ", ".join(f"{count:,} of {name}" for name, count in undefined.items())
    return Finding(
        rule=NOT_CHECKED,
        severity="note",
        location=_NOWHERE,
        message=f"the HIVM and the ttir differ in elements that have no one right value: {counts}",
        details=(
            "they depend on something undefined, such as a masked load with no `other`, "
            "a division by zero, or a cast that overflows",
        ),
        help="if these elements are used, define them: each device may give other values",
        related=_launched(launch),
        data={"undefined": dict(undefined)},
    )


def _ran_as_ttir(gap: NotEmulated) -> Finding:
    return Finding(
        rule=NOT_EMULATED,
        severity="warning",
        location=gap.location or _NOWHERE,
        message=f"{gap.message}, so this kernel ran as ttir",
        details=("the kernel was tested, but not what the compiler made of it",),
        data={"operation": gap.operation},
    )


def _launched(launch: Launch) -> tuple[Related, ...]:
    return (Related(launch.site, "launched here"),) if launch.site else ()


def _value(number: int | float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.9g}"
