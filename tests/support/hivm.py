"""Compiles kernels for Ascend, and runs their HIVM beside their ttir on numpy arrays."""

from pathlib import Path

from support.emulation import Arguments, Kernels
from tritonpipe.emulator.divergence import cross_check
from tritonpipe.ir import Module


class AscendKernels(Kernels):
    """A launch leaves HIVM's results in its arrays, and returns the `Comparison` with ttir."""

    def __init__(self, session, path, folder, target="Ascend910B3"):
        super().__init__(session, path, folder, target)
        self.hivm = self.memory = None

    def texts(self, function, grid, *values, **constexprs):
        """The ttir, the HIVM and the `Arguments`."""
        names = [p.arg for p in self._parameters[function] if p.arg not in constexprs]
        arguments = Arguments(grid, dict(zip(names, values, strict=False)))
        job = self.compile(function, arguments.signature, constexprs, until="hivm")
        ttir, hivm = (Path(job.stage(name).files["ir"]).read_text() for name in ("ttir", "hivm"))
        return ttir, hivm, arguments

    def launch(
        self, function, grid, *values, edit=None, deadline=None, observer=None, **constexprs
    ):
        """`edit` changes the text of the HIVM. That text and the `Memory` are kept for asserts."""
        ttir, hivm, arguments = self.texts(function, grid, *values, **constexprs)
        self.hivm, self.memory = edit(hivm) if edit else hivm, arguments.memory()
        assert edit is None or self.hivm != hivm
        modules, options = (
            (Module(ttir), Module(self.hivm)),
            {"deadline": deadline, "observer": observer},
        )
        return cross_check(*modules, arguments.launch, arguments.signature, self.memory, **options)
