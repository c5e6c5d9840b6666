"""What Ascend's compilers cannot compile, and how each failure is recognised.

The pass's docstring has a row for each.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass

from tritonpipe.ir import Operation, Value, element_type, nested, shape, users

_UNSIGNED_ARITHMETIC = ("arith.divui", "arith.remui", "arith.uitofp", "arith.fptoui")
_FIRST_UNSIGNED_PREDICATE = 6
_ONLY_CARRY_VALUES = ("arith.constant", "tt.splat", "tt.broadcast", "scf.")


@dataclass(frozen=True, kw_only=True)
class Construct:
    name: str
    stage: str
    """The stage that fails."""
    words: str = ""
    """A pattern for what the compiler says. Empty for a construct that fails in many ways."""
    message: str
    r"""`\1` stands for the first group of `words`."""
    help: str
    is_culprit: Callable[[Operation], bool] | None = None
    """Finds it in the IR, since a compiler that aborts names no line."""
    searched: str = "ttir"
    """The stage whose IR `is_culprit` is tried on."""


def _fp64_values(op: Operation) -> list[Value]:
    """The fp64 values that it makes or stores."""
    values = op.operands if op.name == "tt.store" else op.results
    if op.name.startswith(_ONLY_CARRY_VALUES):
        return []
    return [value for value in values if str(element_type(value)) == "f64"]


def _is_unsigned(op: Operation) -> bool:
    """Whether it is unsigned work on a tensor of 16 bits or more. The rest compiles."""
    if op.name == "tt.reduce":
        found = any(inner.name in ("arith.maxui", "arith.minui") for inner in nested(op))
        found = found or any(map(_compares_unsigned, nested(op)))
    else:
        found = op.name in _UNSIGNED_ARITHMETIC or _compares_unsigned(op)
    values = (*op.operands, *op.results)
    return found and any(re.search(r"xi(16|32|64)>", str(value.type)) for value in values)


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
    return is_single and sum(inner.name != "tt.reduce.return" for inner in nested(op)) > 1


def _chooses_pointer(op: Operation) -> bool:
    return op.name in ("scf.if", "arith.select") and bool(_used_pointers(op))


def _leaves_loop_with_pointer(op: Operation) -> bool:
    """A `for` loop may hand on a single pointer."""
    is_tensor_loop = op.name == "scf.for" and any(map(shape, _used_pointers(op)))
    return is_tensor_loop or (op.name == "scf.while" and bool(_used_pointers(op)))


def _used_pointers(op: Operation) -> list[Value]:
    return [result for result in op.results if "!tt.ptr" in str(result.type) and users(result)]


def _casts_addresses(op: Operation) -> bool:
    return op.name == "tt.int_to_ptr" and str(op.result.type).startswith("tensor")


_NO_FP64 = "Ascend has no fp64 arithmetic"
_NO_FP64_HELP = "use tl.float32, and convert fp64 inputs on the host"
_OWN_COMBINER = "Ascend cannot reduce with this combiner"
_OWN_COMBINER_HELP = "build it from tl.sum, tl.max, tl.min or tl.argmax, one tensor at a time"

# The first that matches a failure explains it.
CONSTRUCTS = (
    Construct(
        name="fp8",
        stage="frontend",
        words=r"unexpected type fp8|type is fp8",
        message="triton-ascend has no fp8 types",
        help="use tl.float16 or tl.bfloat16, or quantize to tl.int8",
    ),
    Construct(
        name="fp64",
        stage="frontend",
        words=r"(but got|dtype|type is) fp64|, got \(.*float64",
        message=_NO_FP64,
        help=_NO_FP64_HELP,
    ),
    Construct(
        name="tf32",
        stage="frontend",
        words=r"allow_tf32 is deprecated|tf32x3 is invalid|input_precision must be one of",
        message="tl.dot on Ascend has no tf32, only the precisions 'ieee' and 'hf32'",
        help="pass input_precision='hf32', the nearest to tf32, or leave it out for full precision",
    ),
    Construct(
        name="libdevice",
        stage="frontend",
        words=r"libdevice(?:' has no attribute '|\.(?=\w+ has no counterpart))(\w+)",
        message=r"Ascend has no libdevice.\1",
        help="build it from the functions in tl.math and triton.language.extra.ascend.libdevice",
    ),
    Construct(
        name="gpu-extension",
        stage="frontend",
        words=r"has no (?:attribute '|triton\.language\.extra\.)(cuda|hip)\b",
        message=r"Ascend has nothing from tl.extra.\1",
        help="use tl.math, or triton.language.extra.ascend.libdevice",
    ),
    Construct(
        name="integer-gather",
        stage="frontend",
        words=r"Expected dtype fp16/fp32/bf16\S*, but got (\w+)",
        message=r"tl.gather on Ascend does not take \1",
        help="bitcast 32-bit integers to tl.float32, gather, and bitcast back",
    ),
    Construct(
        name="list-argument",
        stage="frontend",
        words=r"'constexpr' has no len\(\)",
        message="triton-ascend 3.2 cannot pass a list to a @triton.jit function, so it has no "
        "tensor descriptors or block pointers that a helper makes from one",
        help="call tl.make_tensor_descriptor where the lists are written, or pass their members",
    ),
    Construct(
        name="descriptor-argument",
        stage="frontend",
        words=r"takes no tensor descriptors.*'(\w+)'",
        message=r"triton-ascend 3.2 has no tensor descriptors made on the host, and '\1' is one",
        help="pass the tensor, and call tl.make_tensor_descriptor in the kernel",
    ),
    Construct(
        name="boolean-chain",
        stage="frontend",
        words=r"chained boolean operators",
        message="triton-ascend takes only two operands in one `and` or `or`",
        help="add parentheses: (a and b) and c",
    ),
    *(
        Construct(
            name="loaded-bool",
            stage=stage,
            words=r"1-bit signless integer.* but got '(tensor<[\dx]+)?i8|Mask must have bool",
            message="this mask is int8, which is how triton-ascend loads a bool",
            help="add `.to(tl.int1)` to the load of the bool tensor",
        )
        for stage in ("frontend", "ttir")
    ),
    Construct(
        name="reduce-operands",
        stage="ttadapter",
        words=r"Reduce",
        message="Ascend cannot reduce three or more tensors together",
        help="reduce them one at a time: for Welford's method, tl.sum the values, then the squared "
        "differences from their mean",
        is_culprit=_reduces_three,
    ),
    Construct(
        name="pointer-choice",
        stage="ttadapter",
        message="Ascend cannot use a pointer that is chosen at run time",
        help="choose the integer offset and add it afterwards, or load in each branch and choose "
        "between the values",
        is_culprit=_chooses_pointer,
    ),
    Construct(
        name="pointer-from-loop",
        stage="ttadapter",
        message="Ascend cannot use a pointer after the loop that moved it",
        help="move an integer offset in the loop, and add it to the pointer afterwards",
        is_culprit=_leaves_loop_with_pointer,
    ),
    Construct(
        name="pointer-tensor",
        stage="ttadapter",
        message="Ascend cannot cast a tensor of addresses to pointers",
        help="loop over the addresses and cast one at a time, or use offsets from one base pointer",
        is_culprit=_casts_addresses,
    ),
    Construct(
        name="inline-assembly",
        stage="ttadapter",
        message="Ascend cannot compile this inline assembly",
        help="write it with tl operations",
        is_culprit=lambda op: op.name == "tt.elementwise_inline_asm",
    ),
    Construct(
        name="combiner",
        stage="hivm",
        words=r"unregistered dialect",
        message=_OWN_COMBINER,
        help=_OWN_COMBINER_HELP,
        is_culprit=lambda op: op.name == "tt.reduce",
        searched="ttadapter",
    ),
    Construct(
        name="integer-sort",
        stage="hivm",
        words=r"hivm\.hir\.vsort",
        message="tl.sort on Ascend does not take 32-bit or 64-bit integers",
        help="sort as tl.float32, which is exact for integers up to 2**24",
        is_culprit=_sorts_integers,
    ),
    Construct(
        name="unsigned",
        stage="hivm",
        words=r"cast \w*uint|hfusion::CompareFn|binary operation kind|Not implemented",
        message="this chip cannot order, divide or convert to and from float "
        "a tensor of unsigned integers",
        help="cast to tl.int32 if the values fit in it, and otherwise to tl.int64",
        is_culprit=_is_unsigned,
    ),
    Construct(
        name="combiner",
        stage="hivm",
        words=r"Not implemented",
        message=_OWN_COMBINER,
        help=_OWN_COMBINER_HELP,
        is_culprit=_reduces_in_several_steps,
    ),
    Construct(
        name="fp64",
        stage="hivm",
        message=_NO_FP64,
        help=_NO_FP64_HELP,
        is_culprit=lambda op: any(map(shape, _fp64_values(op))),
    ),
    Construct(
        name="fp64",
        stage="hivm",
        words=r"arith::(Ext|Trunc)FOp|should have element type|double|type cast|f64",
        message=_NO_FP64,
        help=_NO_FP64_HELP,
        is_culprit=lambda op: bool(_fp64_values(op)),
    ),
)
