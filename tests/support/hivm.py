"""Compiles kernels for Ascend, and runs their HIVM beside their ttir on numpy arrays."""

from pathlib import Path

from support.emulation import Arguments, Kernels
from tritonpipe.emulator.divergence import cross_check
from tritonpipe.emulator.hivm import HivmKernel
from tritonpipe.ir import Module


class AscendKernels(Kernels):
    """A launch leaves HIVM's results in its arrays, and returns the `Comparison` with ttir."""

    def __init__(self, session, path, folder, env=None, toolchain=None):
        super().__init__(session, path, folder, "Ascend910B3", toolchain)
        self._settings["env"] = env or {}
        self.hivm = ""
        """The text that was last run."""

    def modules(self, function, grid, *values, edit=None, **constexprs):
        """The ttir, the HIVM and the `Arguments`. `edit` changes the text of the HIVM."""
        names = [p.arg for p in self._parameters[function] if p.arg not in constexprs]
        arguments = Arguments(grid, dict(zip(names, values, strict=False)))
        job = self.compile(function, arguments.signature, constexprs, until="hivm")
        ttir, hivm = (Path(job.stage(name).files["ir"]).read_text() for name in ("ttir", "hivm"))
        self.hivm = edit(hivm) if edit else hivm
        assert edit is None or self.hivm != hivm
        return Module(ttir), Module(self.hivm), arguments

    def launch(self, *launch, **keywords):
        ttir, hivm, given = self.modules(*launch, **keywords)
        return cross_check(ttir, hivm, given.launch, given.signature, given.memory())

    def run_hivm(self, *launch, programs=None, deadline=None, observer=None, **keywords):
        """Runs the HIVM alone, and returns the `Memory`."""
        _, hivm, given = self.modules(*launch, **keywords)
        memory, options = given.memory(), {"deadline": deadline, "observer": observer}
        HivmKernel(hivm).run(given.launch, given.signature, memory, programs=programs, **options)
        return memory
