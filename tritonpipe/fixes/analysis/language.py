"""What Triton's functions do to the elements of a tensor. The analyses refuse any others."""


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


ACCESSES = names("load store atomic_add atomic_max atomic_min atomic_and atomic_or atomic_xor")
REDUCTIONS = names("sum max min argmax argmin xor_sum reduce reduce_or")
ALONG_AN_AXIS = {
    **dict.fromkeys(REDUCTIONS | {"softmax"}, "reduction"),
    **dict.fromkeys(names("cumsum cumprod associative_scan"), "scan"),
    **dict.fromkeys(names("sort flip"), "permutation"),
}
TESTS = names("Lt LtE Gt GtE Eq NotEq Compare Is IsNot In NotIn")
CHECKS = names("static_assert static_print device_assert assume")
INERT = CHECKS | names("dtype type element_ty scalar")
"""These have no effect on a result, or give a type."""

HINTS = names("multiple_of max_contiguous max_constancy")
"""These return their first argument."""
SAME_ELEMENTS = HINTS | names("Subscript T trans broadcast_to expand_dims constexpr reshape UAdd")
"""These return the elements of their first argument."""
PYTHON_BUILTINS = names("abs float int max min")

_OPERATORS = """Div FloorDiv Mod Pow LShift RShift BitOr BitXor Eq NotEq Is IsNot Compare Or
    Not Invert UAdd USub"""
_FUNCTIONS = """abs add cast cdiv ceil clamp cos div_rn erf exp exp2 fdiv float floor fma libdevice
    log log2 logical_and logical_or maximum minimum mul pointer_type rand randint randn rsqrt
    sigmoid sin sqrt sqrt_rn sub tanh to umulhi where zeros_like"""
ELEMENTWISE = names(_OPERATORS) | names(_FUNCTIONS)
