"""`tl.device_assert` and `tl.device_print`."""

from typing import Any

from tritonpipe.emulator.errors import AssertionFailed
from tritonpipe.emulator.frames import Frame
from tritonpipe.emulator.hivm.attributes import choose
from tritonpipe.emulator.hivm.views import contents
from tritonpipe.emulator.prepare import Op
from tritonpipe.emulator.registry import Compute, Registry

ops = Registry()
ops.ignore("hivm.hir.init_debug", "hivm.hir.finish_debug")


@ops.framed("hivm.hir.debug")
def debug(op: Op) -> Compute:
    message, location = op.get("prefix"), op.location

    def check(frame: Frame, condition: Any) -> None:
        if not contents(condition).all():
            x, y, z = frame.context.program.tolist()
            raise AssertionFailed(message, program=(x, y, z))

    return choose(op, "debugtype", {"assert": check, "print": lambda frame, value: None})
