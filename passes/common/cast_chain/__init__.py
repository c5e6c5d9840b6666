from collections.abc import Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import Cast, user_location, value_type

from .written_casts import Chain, written_chains


@dataclass(frozen=True)
class CastChain(Pass):
    """A value is cast twice where one cast, or none, would do.

    ## What it finds

    Two of your casts with no arithmetic between them, in one function or across a call. The finding
    is at the second, and says whether taking out the first is exact. It is when the first keeps
    the value, as in fp16 -> fp32 -> fp16. For i64 -> fp64 -> fp32 it is only up to 2**53.

    It stays quiet when the type in between does something: rounding (fp32 -> bf16 -> fp32),
    truncating, wrapping or saturating. So it does for casts that Triton adds for an operator or a
    store, for those in its library, and for fp16 -> fp32 -> int, which is how Triton converts fp16.

    ## Why it matters

    Triton folds most chains before they reach a GPU, where they only hide the type that is meant.
    triton-ascend keeps many, and each costs a pass over the block and a buffer in UB.

    ## Example

    ```python
    scale = (n.to(tl.float64)).to(tl.float32)
    ```

    ## Fix

    Cast once. For code that you cannot edit, see `remove-cast-chains`.

    ```python
    scale = n.to(tl.float32)
    ```
    """

    name = "cast-chain"
    reads = "frontend"

    def run(self, unit: Unit) -> Iterator[Finding]:
        return map(self._report, written_chains(unit.module))

    def _report(self, chain: Chain) -> Finding:
        direct, exact_bits = chain.shortcut
        types = [direct.source, Cast.of(chain.first).target, direct.target]
        source, between, target = map(_signature_type, types)
        verdict = "exact" if exact_bits is None else f"exact only for values up to 2**{exact_bits}"
        first, second = user_location(chain.first), user_location(chain.second)
        elsewhere = first and second and (first.file, first.line) != (second.file, second.line)
        help = f"cast it straight to {target}"
        if not direct.name:
            help = f"use the {source} value as it was"
        if exact_bits is not None:
            help = f"if it stays within 2**{exact_bits}, {help}"
        return self.finding(
            chain.second,
            f"this value goes {source} -> {between} -> {target} with no arithmetic in between",
            details=[f"leaving out the cast to {between} is {verdict}"],
            help=help,
            data={
                "types": [source, between, target],
                "exact": chain.shortcut.exact,
                "exact_bits": exact_bits,
            },
            related=[Related(first, f"it becomes {between} here")] if first and elsewhere else [],
            cost=value_type(chain.second.result.type).elements,
            caret="to",
        )


def _signature_type(element: str) -> str:
    """An element type as signatures spell it: `fp32` for `f32`."""
    return f"fp{element[1:]}" if element.startswith("f") else element
