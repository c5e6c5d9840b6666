from collections.abc import Iterable
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Unit
from tritonpipe.ir import CASTS, Operation, Value, cast_shortcut, mlir, producer, users


@dataclass(frozen=True)
class RemoveCastChains(Pass):
    """Rewrites two casts in a row as one, or none, where the result is the same for every value.

    ## What it finds

    The chains that `cast-chain` calls exact, and those that inlining and Triton's own conversions
    add. It changes the IR and reports nothing. It is in no built-in pipeline, since the
    IR after it is no longer what your Triton would compile.

    ## Why it matters

    triton-ascend keeps such chains. Each cast takes a pass over the block and a buffer in UB.

    ## Example

    ```mlir
    %wide = arith.extsi %index : tensor<1024xi32> to tensor<1024xi64>
    %real = arith.sitofp %wide : tensor<1024xi64> to tensor<1024xf32>
    ```

    ## Fix

    Put it between two stages, to see what fixing the source would gain:

    ```yaml
    extends: ascend
    stages:
      tidy: {uses: remove-cast-chains, needs: ttir}
      ttadapter: {needs: tidy}
    ```
    """

    name = "remove-cast-chains"
    reads = "ttir"
    rewrites = True

    def run(self, unit: Unit) -> Iterable[Finding]:
        # In program order, so that each cast meets a chain that is already as short as it can be.
        for op in unit.module.walk(*CASTS):
            _shorten(op)
        unit.module.changed()
        return ()


def _shorten(second: Operation) -> None:
    first = producer(second.operands[0])
    if first is None or first.name not in CASTS:
        return
    direct = cast_shortcut(first, second)
    if direct is None or not direct.exact:
        return
    source = first.operands[0]
    result = _cast(direct.cast.name, source, like=second) if direct.cast.name else source
    second.result.replace_all_uses_with(result)
    second.erase()
    if not users(first.result):
        first.erase()
    if direct.cast.name:
        _shorten(producer(result))


def _cast(name: str, source: Value, like: Operation) -> Value:
    return mlir.Operation.create(
        f"arith.{name}",
        results=[like.result.type],
        operands=[source],
        loc=like.location,
        ip=mlir.InsertionPoint(like),
    ).result
