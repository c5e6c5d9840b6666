"""`tl.device_assert` and `tl.device_print`."""

from typing import Any

from tritonpipe.emulator.errors import AssertionFailed
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.hivm.attributes import address_space, choose
from tritonpipe.emulator.hivm.views import contents
from tritonpipe.emulator.observer import Printed
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()
ops.ignore("hivm.hir.init_debug", "hivm.hir.finish_debug")


@ops.framed("hivm.hir.debug")
def debug(op: Op) -> Compute:
    message, location = op.get("prefix"), op.location
    is_in_gm = address_space(op.operands[0]) == "gm"

    def check(frame: Frame, condition: Any) -> None:
        if not contents(condition).all():
            x, y, z = frame.context.program.tolist()
            raise AssertionFailed(message, program=(x, y, z))

    def show(frame: Frame, value: Any) -> None:
        core = frame.context
        if callback := core.block.run.observer.printed:
            x, y, z = core.program.tolist()
            elements = core.read(value, location) if is_in_gm else contents(value)
            callback(Printed(location, (x, y, z), f"{message}{elements}\n"))

    return choose(op, "debugtype", {"assert": check, "print": show})
