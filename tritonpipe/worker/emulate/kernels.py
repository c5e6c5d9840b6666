"""A compiled kernel, ready for the emulator."""

import importlib
import math
from typing import Any

from triton.compiler import errors
from triton.runtime.errors import OutOfResources

from tritonpipe.emulator.divergence import cross_check
from tritonpipe.emulator.errors import EmulationError, NotEmulated
from tritonpipe.emulator.hivm import HivmKernel
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.observer import Observer
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.ir import Module, shape
from tritonpipe.model.finding import Finding
from tritonpipe.model.launch import Launch
from tritonpipe.worker.emulate import findings
from tritonpipe.worker.emulate.messages import Compiled, Refused

# Below this, a program costs the emulator the same whatever its block.
_LEAST_BLOCK = 1024


class Runnable:
    """Making one raises `NotEmulated` if even its ttir cannot run."""

    def __init__(self, compiled: Compiled) -> None:
        if "ttir" not in compiled.ir:
            raise NotEmulated("a kernel that has no ttir")
        module = Module(compiled.ir["ttir"])
        self.signature = compiled.signature
        self.ttir = TtirKernel(module)
        results = (result for op in module.walk() for result in op.results)
        sizes = (math.prod(size or 1 for size in shape(result)) for result in results)
        self.block = max(_LEAST_BLOCK, *sizes, 0)
        """The elements of its largest tensor."""
        self.hivm: HivmKernel | None = None
        self.gap: NotEmulated | None = None
        """Why it runs only as ttir, though it has HIVM."""
        try:
            if "hivm" in compiled.ir:
                self.hivm = HivmKernel(Module(compiled.ir["hivm"]))
        except NotEmulated as error:
            self.gap = error

    def run(
        self, launch: Launch, memory: Memory, deadline: float, observer: Observer
    ) -> tuple[tuple[str, ...], list[Finding]]:
        """Gives the kinds of IR that ran, of which the last left its results in `memory`."""
        stopped: EmulationError | None = self.gap
        if self.hivm is None:
            self.ttir.run(launch, self.signature, memory, deadline=deadline, observer=observer)
            faults, differences = memory.faults, []
        else:
            compared = cross_check(
                self.ttir,
                self.hivm,
                launch,
                self.signature,
                memory,
                deadline=deadline,
                observer=observer,
            )
            stopped, differences = compared.not_emulated or compared.failure, compared.differences
            # Ascend reads past a tensor to pad its rows, which is harmless, but never writes there.
            writes = [fault for fault in memory.faults if fault.kind != "load" and not stopped]
            faults = compared.faults or writes
        found = [findings.out_of_bounds(fault, launch) for fault in faults]
        found += (findings.wrong_result(difference, launch) for difference in differences)
        if stopped:
            found.append(findings.ran_as_ttir(stopped))
        return ("ttir", "hivm") if self.hivm and not stopped else ("ttir",), found


def tritons_error(refused: Refused) -> Exception:
    """Of the class that Triton raises, since autotuners and tests catch it by that."""
    later_stage = getattr(errors, "MLIRCompilationError", None) or getattr(
        importlib.import_module("triton.runtime.errors"), "PTXASError", RuntimeError
    )
    base: Any = {
        "frontend": errors.CompilationError,
        "static-assert": errors.CompileTimeAssertionFailure,
        "compiler": later_stage,
        "device": OutOfResources,
    }[refused.by]
    members = {"__init__": lambda _: None, "__str__": lambda _: refused.message}
    error: Exception = type(base.__name__, (base,), members)()
    vars(error).update(message=refused.message, error_message=refused.message, src=None, node=None)
    return error
