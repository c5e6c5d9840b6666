"""A compiled kernel, ready for the emulator."""

import math
from dataclasses import replace

from tritonpipe.analysis.launches import Access, LaunchAnalysis
from tritonpipe.emulator.divergence import Comparison, cross_check
from tritonpipe.emulator.errors import NotEmulated
from tritonpipe.emulator.hivm import HivmKernel
from tritonpipe.emulator.memory import Memory
from tritonpipe.emulator.observer import Observer
from tritonpipe.emulator.ttir import TtirKernel
from tritonpipe.ir import Module, shape
from tritonpipe.model.finding import Finding
from tritonpipe.model.launch import Launch
from tritonpipe.worker.emulate import accesses, findings
from tritonpipe.worker.emulate.messages import Compiled

# Below this, a program costs the emulator the same whatever its block.
_MIN_BLOCK = 1024


class PreparedKernel:
    """Making one raises `NotEmulated` if even its ttir cannot run."""

    def __init__(self, compiled: Compiled) -> None:
        if "ttir" not in compiled.ir:
            raise NotEmulated("a kernel that has no ttir")
        module = Module(compiled.ir["ttir"])
        self._hivm_module = Module(compiled.ir["hivm"]) if "hivm" in compiled.ir else None
        self._latest: tuple[object, list[Access]] = None, []
        """The last launch, and its accesses that depend on data."""
        self.signature = compiled.signature
        self.ttir = TtirKernel(module)
        results = (result for op in module.walk() for result in op.results)
        sizes = (math.prod(size or 1 for size in shape(result)) for result in results)
        self.block = max(_MIN_BLOCK, *sizes, 0)
        """The elements of its largest tensor."""
        self.hivm: HivmKernel | None = None
        self.gap: NotEmulated | None = None
        """Why it runs only as ttir, though it has HIVM."""
        try:
            if self._hivm_module:
                self.hivm = HivmKernel(self._hivm_module)
        except NotEmulated as error:
            self.gap = error

    def run(
        self, launch: Launch, memory: Memory, deadline: float, observer: Observer
    ) -> tuple[tuple[str, ...], list[Finding]]:
        """Gives the kinds of IR that ran, of which the last left its results in `memory`."""
        analysis = LaunchAnalysis(self.ttir.module, launch, self.signature)
        monitor = accesses.AccessMonitor(analysis, self._accesses_on_data(analysis))
        observer = replace(observer, access=monitor.record) if monitor.is_needed else observer
        if self.hivm is None:
            self.ttir.run(launch, self.signature, memory, deadline=deadline, observer=observer)
            compared = Comparison(memory.faults, not_emulated=self.gap)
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
        hivm = None if compared.not_emulated or compared.failure else self._hivm_module
        faults = compared.faults
        found: list[Finding] = []
        if hivm and not faults:
            # Ascend reads past a tensor to pad its rows, which is harmless, but never writes there.
            faults = [fault for fault in memory.faults if fault.kind != "load"]
            if not faults:
                found += accesses.dropped_mask_findings(analysis, hivm, memory.faults)
        found += (accesses.fault_finding(analysis, fault) for fault in faults)
        found += monitor.findings()
        found += findings.of_comparison(compared, launch)
        return ("ttir", "hivm") if hivm else ("ttir",), found

    def _accesses_on_data(self, analysis: LaunchAnalysis) -> list[Access]:
        """The passes judge the others. Any integer may decide which accesses a launch makes."""
        launch = analysis.launch
        key = launch.grid, {name: n for name, n in launch.args.items() if not isinstance(n, float)}
        if key != self._latest[0]:
            self._latest = key, [access for access in analysis.accesses if access.depends_on_data]
        return self._latest[1]
