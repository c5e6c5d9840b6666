from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Finding, Pass, Related, Unit
from tritonpipe.ir import AxisAnalysis, Node
from tritonpipe.ir.gpu import ALIGNMENT, Access, global_accesses, one_for_each_call, uncoalesced

from .blame import Blame, blame
from .edges import ragged_edges

_EDGE = "mask only the last block: `if start + BLOCK <= n:` with no mask, `else:` with it"


@dataclass(frozen=True)
class UnalignedAccess(Pass):
    """A contiguous access that is narrower than it could be, because its alignment is not known.

    ## What it finds

    A load, store or atomic over neighbouring addresses that Triton will not turn into 16-byte
    vector instructions, because it cannot prove that each vector starts on a boundary and is masked
    as a whole. The finding names the fewest values that stand in the way: a pointer, a stride, an
    offset or a mask bound. `data.arguments` lists those that are arguments of the kernel.

    It stays quiet where no alignment would help: a block with one element for each thread, a mask
    that comes from data, an atomic with no vector form. So does the masked edge of a kernel that
    moves its whole blocks unmasked. AMD's GPUs need no alignment, so there it also spares the
    accesses that LLVM can merge again.

    ## Why it matters

    Each thread makes up to 16 times as many memory instructions, and narrow elements lose most.
    Below 4 bytes, the loads that feed `tl.dot` cannot be asynchronous copies either.

    ## Example

    ```python
    r = tl.program_id(0) * BLOCK + tl.arange(0, BLOCK)
    a = tl.load(x + r, mask=r < n)  # n: i32
    ```

    ## Fix

    At a launch, Triton notices the pointers and integers that are multiples of 16. If yours always
    are, say so in the signature: `n: "i32:16"`. Otherwise pad the rows, or mask only the edge:

    ```python
    if start + BLOCK <= n:
        a = tl.load(x + r)
    else:
        a = tl.load(x + r, mask=r < n)
    ```

    For a value that the kernel loads or computes, write `tl.multiple_of(value, 16)` if it is true.
    Triton drops that hint on the kernel's own arguments.
    """

    name = "unaligned-access"
    reads = "ttgir"

    def run(self, unit: Unit) -> Iterator[Finding]:
        module = unit.module
        axes = module.analysis(AxisAnalysis)
        narrow = [
            access
            for access in module.analysis(global_accesses)
            if access.provable_width(axes.facts) < access.limit
            and access not in module.analysis(uncoalesced)
            and access not in module.analysis(ragged_edges)
        ]
        for access in one_for_each_call(narrow):
            if verdict := blame(access, axes):
                yield self._report(access, verdict, axes)

    def _report(self, access: Access, verdict: Blame, axes: AxisAnalysis) -> Finding:
        width, size = access.width(axes.facts), access.pointee.bytes
        in_address = set(axes.sources(filter(None, (access.base, access.address))))
        first = verdict.culprits[0]
        place = first.place(axes.sources(access.operands))
        moved = "1 byte" if width * size == 1 else f"{width * size} bytes"
        return self.finding(
            access.op,
            f"this {access.verb} moves {moved} at a time, "
            f"not {verdict.width * size}: {_reasons(verdict.culprits, axes)}",
            details=[
                f"each thread issues {verdict.width // width} instructions where one would do",
                *_unique(_role(node, node in in_address) for node in verdict.culprits),
            ],
            help="; ".join(_unique(_advice(node, node in in_address) for node in verdict.culprits)),
            data={
                "bytes": width * size,
                "possible_bytes": verdict.width * size,
                "arguments": [node.argument_name for node in verdict.culprits if node.is_argument],
            },
            cause=Related(place, _reasons([first], axes)) if place and _is_unknown(first) else None,
            cost=access.volume * (1 / width - 1 / verdict.width),
            caret=access.function,
        )


def _unique(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _is_unknown(node: Node) -> bool:
    """The other culprits are known, and known not to be aligned."""
    return node.kind not in ("arith.constant", "tt.make_range", "arith.cmpi")


def _reasons(culprits: list[Node], axes: AxisAnalysis) -> str:
    reasons = []
    if unknown := _unique(node.description for node in culprits if _is_unknown(node)):
        verb, multiple = ("is", "a multiple") if len(unknown) == 1 else ("are", "multiples")
        reasons.append(f"{_listed(unknown)} {verb} not known to be {multiple} of {ALIGNMENT}")
    constants = [node for node in culprits if node.kind == "arith.constant"]
    if numbers := _unique(str(axes.facts[node].constant_value) for node in constants):
        noun, verb = ("constant", "breaks") if len(numbers) == 1 else ("constants", "break")
        reasons.append(f"the {noun} {_listed(numbers)} {verb} the alignment")
    for node in culprits:
        if node.kind == "tt.make_range":
            reasons.append(f"`tl.arange` starts at {node.op.attributes['start'].value}")
        elif node.kind == "arith.cmpi":
            reasons.append("a mask of the form `<=` or `>` changes in the middle of a vector")
    return ", and ".join(_unique(reasons))


def _role(node: Node, in_address: bool) -> str:
    if not _is_unknown(node):
        return ""
    name = node.description
    if node.type.is_pointer:
        return f"{name} is the pointer, and a vector must start on a 16-byte boundary"
    if in_address:
        return f"{name} is a stride or an offset, and may move a vector off its boundary"
    return f"{name} bounds the mask, and may cut a vector in two"


def _advice(node: Node, in_address: bool) -> str:
    if node.kind == "arith.cmpi":
        return (
            "write the mask as `offsets < end` or `offsets >= start`, "
            "where that bound is a multiple of 16"
        )
    if node.is_argument and node.type.is_pointer:
        return "pass tensors that start on a 16-byte boundary (`:16` in a signature)"
    if node.is_argument:
        padded = "pad the tensors so that you can pass a multiple of 16 (`:16` in a signature)"
        return padded if in_address else f"{padded}, or {_EDGE}"
    if node.kind == "tt.get_program_id":
        return (
            "lay out the data so that programs start a multiple of 16 elements apart, "
            "or drop the program id if its axis has one program"
        )
    if _is_unknown(node):
        return "if that value is always a multiple of 16, wrap it in `tl.multiple_of(value, 16)`"
    if in_address:
        return "pad or shift the data so that each row of the block starts on a 16-byte boundary"
    return "pad the data to a multiple of 16 elements, and mask the padding with `tl.where`"


def _listed(words: list[str]) -> str:
    """Such as "a, b and c"."""
    *others, last = words
    return f"{', '.join(others)} and {last}" if others else last
