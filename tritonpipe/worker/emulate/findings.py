"""What went wrong in a launch, as findings on its job."""

from tritonpipe.emulator.divergence import Difference
from tritonpipe.emulator.errors import EmulationError, NotEmulated
from tritonpipe.emulator.memory import Fault
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.launch import Launch
from tritonpipe.model.location import Location
from tritonpipe.model.rules import NOT_EMULATED, OUT_OF_BOUNDS, WRONG_RESULT

_NOWHERE = Location("")
_VERBS = {"load": "reads", "store": "writes", "atomic": "updates"}


def out_of_bounds(fault: Fault, launch: Launch) -> Finding:
    program = fault.program[: len(launch.grid or ())]
    who = f"program {_numbers(program)}" + (f", lane {_numbers(fault.lane)}," if fault.lane else "")
    if fault.argument:
        message = f"this {fault.kind} {_VERBS[fault.kind]} outside {fault.argument}"
        witness = f"{who} is at element {fault.offset:,}, and the tensor has {fault.extent:,}"
    else:
        message = f"this {fault.kind} {_VERBS[fault.kind]} an address that lies in no tensor"
        witness = f"{who} is at address {fault.offset:#x}"
    return Finding(
        rule=OUT_OF_BOUNDS,
        severity="error",
        location=fault.location or _NOWHERE,
        message=message,
        details=(witness, f"elements outside it in this launch: {fault.count:,}"),
        help="mask the access, or correct its offsets",
        related=_launched(launch),
        caret="" if fault.kind == "atomic" else fault.kind,
        cost=fault.count,
        data={
            "argument": fault.argument,
            "program": list(program),
            "lane": list(fault.lane),
            "offset": fault.offset,
            "extent": fault.extent,
            "count": fault.count,
        },
    )


def wrong_result(difference: Difference, launch: Launch) -> Finding:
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


def ran_as_ttir(gap: EmulationError) -> Finding:
    return Finding(
        rule=NOT_EMULATED,
        severity="warning",
        location=gap.location or _NOWHERE,
        message=f"{gap.message}, so this kernel ran as ttir",
        details=("the kernel was tested, but not what the compiler made of it",),
        data={"operation": gap.operation} if isinstance(gap, NotEmulated) else {},
    )


def _launched(launch: Launch) -> tuple[Related, ...]:
    return (Related(launch.site, "launched here"),) if launch.site else ()


def _numbers(values: tuple[int, ...]) -> str:
    return str(values[0]) if len(values) == 1 else str(values)


def _value(number: int | float) -> str:
    return str(number) if isinstance(number, int) else f"{number:.9g}"
