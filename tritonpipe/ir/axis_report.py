"""The axis analysis as text."""

from tritonpipe.ir.axis import AxisAnalysis
from tritonpipe.ir.bindings import mlir
from tritonpipe.ir.module import Module


def alignment_lines(module: Module) -> list[str]:
    """A line for each result of each operation, as Triton's `-test-print-alignment` prints it."""
    axes = module.analysis(AxisAnalysis)
    names = mlir.AsmState(module.operation)
    lines: list[str] = []
    for op in module.walk():
        operands = ", ".join(operand.get_name(names) for operand in op.operands)
        call = f"{op.name} {operands}".rstrip()
        lines += (
            f"{result.get_name(names)} = {call} : {result.type} => {axes[result]}"
            for result in op.results
        )
    return lines
