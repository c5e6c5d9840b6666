"""What a kernel's parameters are known to be."""

from collections.abc import Iterator, Sequence

from tritonpipe.fixes.analysis.polynomial import Polynomial
from tritonpipe.fixes.edits.functions import Function
from tritonpipe.fixes.rewrites.rows.values import UNKNOWN, Value
from tritonpipe.model.kernel import Job


def parameters_of(function: Function, jobs: Sequence[Job]) -> Iterator[tuple[str, Value]]:
    """Only whether each is a pointer, an integer or a float is taken from the launches."""
    for name in function.parameters:
        number = Polynomial.of(name)
        kinds = [str(job.kernel.signature.get(name, "")) for job in jobs]
        if name in function.constexprs:
            is_index = all(type(job.constexprs.get(name, 0)) is int for job in jobs)
            yield name, Value(number, is_index=is_index, is_static=True)
        elif all(kind.startswith(("i", "u")) for kind in kinds):
            yield name, Value(number, is_index=True)
        elif all(kind.startswith(("i", "u", "fp", "bf")) for kind in kinds):
            yield name, Value(number, doubles=frozenset({UNKNOWN} if "fp64" in kinds else ()))
        else:
            roots, doubles = frozenset({name}), frozenset({UNKNOWN})
            yield name, Value(number, roots=roots, doubles=doubles, is_index=True)
