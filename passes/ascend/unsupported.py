import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from tritonpipe.analysis import Artifact, Finding, Pass, Related, Unit
from tritonpipe.ir.bindings import Operation, Value
from tritonpipe.ir.locations import user_location
from tritonpipe.ir.module import nested
from tritonpipe.ir.operations import element_type, shape, users
from tritonpipe.model.result import Failure

_MAX_RELATED = 4
_UNSIGNED_ARITHMETIC = ("arith.divui", "arith.remui", "arith.uitofp", "arith.fptoui")
_FIRST_UNSIGNED_PREDICATE = 6
# An overflow, a time-out or a kill is no construct's fault.
_REFUSALS = ("error", "unsupported", "crashed")
_ONLY_CARRY_VALUES = ("arith.constant", "tt.splat", "tt.broadcast", "scf.")


@dataclass(frozen=True)
class _Construct:
    """Something that Ascend cannot compile, and how its failure is recognised."""

    name: str
    stage: str
    words: str
    """A pattern for what the compiler says. Empty for a construct that fails in many ways."""
    message: str
    help: str
    is_culprit: Callable[[Operation], bool] | None = None
    """Finds it in the IR, since a compiler that aborts names no line."""
    searched: str = "ttir"


@dataclass(frozen=True)
class Unsupported(Pass):
    """A kernel uses something that the Ascend compilers cannot compile.

    ## What it finds

    The cause of a failed compile, at its line, where it is one of these:

    | Cause | Write instead |
    | --- | --- |
    | fp64 or fp8 tensors | fp32, fp16 or bf16 |
    | `tl.dot` in tf32 | `input_precision="hf32"` or `"ieee"` |
    | A `libdevice` function that Ascend lacks | The same in `tl.math` functions |
    | `tl.reduce` of three tensors, or with a combiner of its own | One built-in reduction each |
    | `tl.sort` of i32 or i64, `tl.gather` of integers | The same in fp32 |
    | Unsigned `<`, `//`, `%`, `tl.max`, casts to or from float | A wider signed type |
    | A pointer chosen by `if` or `tl.where` | Choose the offset, or the loaded value |
    | Pointers used after the loop that moved them | Move an offset instead |
    | A tensor of addresses cast to pointers | One base pointer, and offsets |
    | A GPU's inline assembly, or `tl.extra.cuda` | `tl` operations |
    | `a and b and c` | `(a and b) and c` |

    Any other failure is a `compile-error`, with the compiler's own words.

    ## Why it matters

    The kernel does not build, and most of these end in a stack dump that names no line.

    ## Example

    ```python
    scaled = x.to(tl.float64) * scale
    ```

    ## Fix

    Follow the table. The compiler stops at the first cause, so there may be another behind it.
    """

    name = "unsupported"
    reads = ("frontend", "ttir", "ttadapter", "hivm")
    severity = "error"
    targets = ("ascend",)
    explains_failure = True

    def run(self, unit: Unit) -> Iterator[Finding]:
        stages = {each.kind: each for each in unit.inputs}
        for construct in _CONSTRUCTS:
            stage = stages[construct.stage]
            failure = stage.failure if stage.outcome in _REFUSALS else None
            if failure and (found := self._explain(construct, failure, stages, unit)):
                yield found
                return

    def _explain(
        self, construct: _Construct, failure: Failure, stages: dict[str, Artifact], unit: Unit
    ) -> Finding | None:
        if not (said := re.search(construct.words, f"{failure.message}\n{failure.log}")):
            return None
        culprits = _culprits(construct, stages[construct.searched], failure)
        if construct.is_culprit and not culprits:
            return None
        first, *others = culprits or [failure.location or unit.definition]
        return self.finding(
            first,
            said.expand(construct.message),
            help=construct.help,
            data={"construct": construct.name, "stage": construct.stage},
            related=[
                Related(place, "and here")
                for place in map(user_location, others[:_MAX_RELATED])
                if place
            ],
        )


def _culprits(construct: _Construct, searched: Artifact, failure: Failure) -> list[Operation]:
    """One for each line, starting with the line that the compiler named."""
    if construct.is_culprit is None or "ir" not in searched.files:
        return []
    by_line: dict[tuple[str, int], Operation] = {}
    for op in filter(construct.is_culprit, searched.module.walk()):
        if place := user_location(op):
            by_line.setdefault((place.file, place.line), op)
    named = failure.location and (failure.location.file, failure.location.line)
    return [by_line[line] for line in sorted(by_line, key=lambda line: line != named)]


def _fp64_values(op: Operation) -> list[Value]:
    """Those that it makes or stores."""
    values = op.operands if op.name == "tt.store" else op.results
    if op.name.startswith(_ONLY_CARRY_VALUES):
        return []
    return [each for each in values if str(element_type(each)) == "f64"]


def _is_unsigned(op: Operation) -> bool:
    """Scalars and 8-bit tensors compile."""
    if op.name == "tt.reduce":
        found = any(each.name in ("arith.maxui", "arith.minui") for each in nested(op))
        found = found or any(map(_compares_unsigned, nested(op)))
    else:
        found = op.name in _UNSIGNED_ARITHMETIC or _compares_unsigned(op)
    values = (*op.operands, *op.results)
    return found and any(re.search(r"xi(16|32|64)>", str(each.type)) for each in values)


def _compares_unsigned(op: Operation) -> bool:
    predicate: int = op.attributes["predicate"].value if op.name == "arith.cmpi" else 0
    return predicate >= _FIRST_UNSIGNED_PREDICATE


def _sorts_integers(op: Operation) -> bool:
    return op.name == "tt.sort" and str(element_type(op.results[0])) in ("i32", "i64")


def _reduces_three(op: Operation) -> bool:
    return op.name == "tt.reduce" and len(op.operands) > 2


def _reduces_in_several_steps(op: Operation) -> bool:
    """With two operands that is an argmax or an argmin, which compile."""
    is_single = op.name == "tt.reduce" and len(op.operands) == 1
    return is_single and sum(each.name != "tt.reduce.return" for each in nested(op)) > 1


def _chooses_pointer(op: Operation) -> bool:
    return op.name in ("scf.if", "arith.select") and bool(_used_pointers(op))


def _leaves_loop_with_pointer(op: Operation) -> bool:
    """A `for` loop may hand on a single pointer."""
    is_tensor_loop = op.name == "scf.for" and any(map(shape, _used_pointers(op)))
    return is_tensor_loop or (op.name == "scf.while" and bool(_used_pointers(op)))


def _used_pointers(op: Operation) -> list[Value]:
    return [each for each in op.results if "!tt.ptr" in str(each.type) and users(each)]


def _casts_addresses(op: Operation) -> bool:
    return op.name == "tt.int_to_ptr" and str(op.result.type).startswith("tensor")


_NO_FP64 = ("Ascend has no fp64 arithmetic", "use tl.float32, and convert fp64 inputs on the host")
_OWN_COMBINER = (
    "Ascend cannot reduce with this combiner",
    "build it from tl.sum, tl.max, tl.min or tl.argmax, one tensor at a time",
)
_CONSTRUCTS = (
    _Construct(
        "fp8",
        "frontend",
        r"unexpected type fp8|type is fp8",
        "triton-ascend has no fp8 types",
        "use tl.float16 or tl.bfloat16, or quantize to tl.int8",
    ),
    _Construct("fp64", "frontend", r"(but got|dtype|type is) fp64|, got \(.*float64", *_NO_FP64),
    _Construct(
        "tf32",
        "frontend",
        r"allow_tf32 is deprecated|tf32x3 is invalid|input_precision must be one of",
        "tl.dot on Ascend has no tf32, only the precisions 'ieee' and 'hf32'",
        "pass input_precision='hf32', the nearest to tf32, or leave it out for full precision",
    ),
    _Construct(
        "libdevice",
        "frontend",
        r"libdevice(?:' has no attribute '|\.(?=\w+ has no counterpart))(\w+)",
        r"Ascend has no libdevice.\1",
        "build it from the functions in tl.math and triton.language.extra.ascend.libdevice",
    ),
    _Construct(
        "gpu-extension",
        "frontend",
        r"has no (?:attribute '|triton\.language\.extra\.)(cuda|hip)\b",
        r"Ascend has nothing from tl.extra.\1",
        "use tl.math, or triton.language.extra.ascend.libdevice",
    ),
    _Construct(
        "integer-gather",
        "frontend",
        r"Expected dtype fp16/fp32/bf16\S*, but got (\w+)",
        r"tl.gather on Ascend does not take \1",
        "bitcast 32-bit integers to tl.float32, gather, and bitcast back",
    ),
    _Construct(
        "boolean-chain",
        "frontend",
        r"chained boolean operators",
        "triton-ascend takes only two operands in one `and` or `or`",
        "add parentheses: (a and b) and c",
    ),
    _Construct(
        "reduce-operands",
        "ttadapter",
        r"Reduce",
        "Ascend cannot reduce three or more tensors together",
        "reduce them one at a time: for Welford's method, tl.sum the values, then the squared "
        "differences from their mean",
        _reduces_three,
    ),
    _Construct(
        "pointer-choice",
        "ttadapter",
        r"",
        "Ascend cannot use a pointer that is chosen at run time",
        "choose the integer offset and add it afterwards, or load in each branch and choose "
        "between the values",
        _chooses_pointer,
    ),
    _Construct(
        "pointer-from-loop",
        "ttadapter",
        r"",
        "Ascend cannot use a pointer after the loop that moved it",
        "move an integer offset in the loop, and add it to the pointer afterwards",
        _leaves_loop_with_pointer,
    ),
    _Construct(
        "pointer-tensor",
        "ttadapter",
        r"",
        "Ascend cannot cast a tensor of addresses to pointers",
        "loop over the addresses and cast one at a time, or use offsets from one base pointer",
        _casts_addresses,
    ),
    _Construct(
        "inline-assembly",
        "ttadapter",
        r"",
        "Ascend cannot compile this inline assembly",
        "write it with tl operations",
        lambda op: op.name == "tt.elementwise_inline_asm",
    ),
    _Construct(
        "combiner",
        "hivm",
        r"unregistered dialect",
        *_OWN_COMBINER,
        lambda op: op.name == "tt.reduce",
        searched="ttadapter",
    ),
    _Construct(
        "integer-sort",
        "hivm",
        r"hivm\.hir\.vsort",
        "tl.sort on Ascend does not take 32-bit or 64-bit integers",
        "sort as tl.float32, which is exact for integers up to 2**24",
        _sorts_integers,
    ),
    _Construct(
        "unsigned",
        "hivm",
        r"cast \w*uint|hfusion::CompareFn|binary operation kind|Not implemented",
        "this chip cannot order, divide or convert to and from float a tensor of unsigned integers",
        "cast to tl.int32 if the values fit in it, and otherwise to tl.int64",
        _is_unsigned,
    ),
    _Construct("combiner", "hivm", r"Not implemented", *_OWN_COMBINER, _reduces_in_several_steps),
    _Construct("fp64", "hivm", r"", *_NO_FP64, lambda op: any(map(shape, _fp64_values(op)))),
    _Construct(
        "fp64",
        "hivm",
        r"arith::(Ext|Trunc)FOp|should have element type|double|type cast|f64",
        *_NO_FP64,
        lambda op: bool(_fp64_values(op)),
    ),
)
