"""What went wrong in a launch, as findings on its job."""

from tritonpipe.emulator.errors import NotEmulated
from tritonpipe.emulator.memory import Fault
from tritonpipe.model.finding import Finding, Related
from tritonpipe.model.launch import Launch
from tritonpipe.model.location import Location
from tritonpipe.model.rules import NOT_EMULATED, OUT_OF_BOUNDS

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


def ran_as_ttir(gap: NotEmulated) -> Finding:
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


def _numbers(values: tuple[int, ...]) -> str:
    return str(values[0]) if len(values) == 1 else str(values)
