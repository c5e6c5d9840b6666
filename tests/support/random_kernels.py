"""Seeded kernels of random index arithmetic, in loops, branches and calls."""

import random

_PRELUDE = """\
import triton
import triton.language as tl

@triton.jit
def inlined(p, q):
    return p * 4 + q

@triton.jit(noinline=True)
def called(x, p):
    tl.store(x + p + tl.arange(0, 64), p * 2)
    return p + 8
"""
_DECLARATION = '# tritonpipe: kernel {signature: {x: "*i32:16", y: "*i16", a: "i32:16", b: i32}}'
_START = """\
i, j, k = a, b, tl.program_id(0) * 64
r = tl.arange(0, 64)
u, v, w = r, tl.arange(16, 80), k + r
m, n = r[:, None] * a + r[None, :], tl.reshape(tl.arange(0, 4096), (64, 64))
"""
_VARIABLES = {0: "ijk", 1: "uvw", 2: "mn"}
_NUMBERS = (0, 1, 2, 3, 4, 8, 12, 16, 32, 64, 128, -1, -16)
_FORMS = (
    *("({0} + {1})", "({0} - {1})", "({0} * {1})", "({0} + {scalar})", "({scalar} - {0})"),
    *("({0} + {number})", "({0} * {number})", "({0} // {positive})", "({0} % {positive})"),
    *("({0} // {scalar})", "({0} % {scalar})", "({0} << {shift})", "({0} >> {shift})"),
    *("({0} & {1})", "({0} | {number})", "({0} ^ {1})", "{0}.to(tl.int64).to(tl.int32)"),
    *("tl.minimum({0}, {1})", "tl.maximum({0}, {scalar})", "inlined({0}, {1})"),
    *("tl.where({0} {relation} {scalar}, {0}, {1})", "tl.where({scalar} > 0, {0}, {1})"),
    *("tl.load(x + {0}, mask={1} {relation} {number})", "tl.load(y + {0}).to(tl.int32)"),
)
_FORMS_BY_RANK = {
    0: ("called(x, {0})", "tl.multiple_of({0} * b, 8)"),
    1: ("tl.max_contiguous(tl.multiple_of({0} * b, 8), 4)", "tl.max_constancy({0} * b, 2)"),
    2: ("tl.trans({0})", "({vector}[:, None] + {0})", "({0} * 0 + {vector}[None, :])"),
}


def module(count, seed):
    """The source of the kernels `random_0` to `random_<count - 1>`."""
    chance = random.Random(seed)
    text = _PRELUDE
    for index in range(count):
        body = [*_START.splitlines(), *_statements(chance, 6, depth=2)]
        # Whatever is not stored would be removed.
        body += (f"tl.store(x + {name}, 0)" for name in "".join(_VARIABLES.values()))
        text += f"\n{_DECLARATION}\n@triton.jit\ndef random_{index}(x, y, a, b):\n"
        text += "".join(f"    {line}\n" for line in body)
    return text


def _statements(chance, count, depth):
    def block():
        return ("    " + line for line in _statements(chance, 2, depth - 1))

    for _ in range(count):
        kind = chance.choice(["for", "while", "if"] * (depth > 0) + ["assignment"] * 5)
        if kind == "for":
            start, step = _expression(chance, 0, 1), chance.choice((1, 4, 16, "a"))
            yield f"for counter{depth} in range({start}, b, {step}):"
            yield f"    j = counter{depth}"
            yield from block()
        elif kind == "while":
            yield "while i < b:"
            yield from block()
            yield "    i += 32"
        elif kind == "if":
            yield f"if {_expression(chance, 0, 1)} > b:"
            yield from block()
            yield "else:"
            yield from block()
        else:
            rank = chance.choice(list(_VARIABLES))
            yield f"{chance.choice(_VARIABLES[rank])} = {_expression(chance, rank, 2)}"


def _expression(chance, rank, depth):
    if not depth or chance.random() < 0.2:
        return chance.choice(_VARIABLES[rank])
    return chance.choice(_FORMS + _FORMS_BY_RANK[rank]).format(
        _expression(chance, rank, depth - 1),
        _expression(chance, rank, depth - 1),
        scalar=chance.choice("abijk"),
        vector=chance.choice(_VARIABLES[1]),
        number=chance.choice(_NUMBERS),
        positive=chance.choice([number for number in _NUMBERS if number > 0]),
        shift=chance.randrange(5),
        relation=chance.choice(("<", "<=", ">", ">=", "==", "!=")),
    )
