"""Seeded kernels that are safe to run: every address is in range, and every loop ends.

Their programs branch on their ids and on data, and some read and write one another's elements.
"""

import random

SIZE = 1024
"""The elements of each tensor."""
_PRELUDE = """\
import triton
import triton.language as tl

@triton.jit(noinline=True)
def called(p, q):
    if p > q:
        return p - q
    return q * 3

@triton.jit
def larger(p, q):
    return tl.where(p > q, p, q)
"""
_START = """\
p = tl.program_id(0) + tl.program_id(1) * tl.num_programs(0)
r, c = tl.arange(0, 8), tl.arange(0, 4)
tile = r[:, None] * 4 + c[None, :]
i, j, k = a + 0, p * b, tl.load(x + p)
u, v = r + p, tl.load(x + p * 8 + r)
m, n = tile * a, tl.load(x + p * 32 + tile)
f, cursor = tl.load(real + p * 8 + r), x + r
"""
_END = """\
tl.store(out + p * 64 + tile, m ^ n * 3)
tl.store(out + p * 64 + 32 + r, u ^ v * 3 ^ tl.load(cursor))
tl.store(out + p * 64 + 40, i ^ j * 3 ^ k * 5)
tl.store(real + p * 8 + r, f)
"""
_VARIABLES = {0: "ijk", 1: "uv", 2: "mn"}
_FORMS = (
    *("({0} + {1})", "({0} - {scalar})", "({0} * {1})", "({0} * {number})", "(-{0})", "(~{0})"),
    *("({0} // (({1} & 15) + 1))", "({0} % (-2 - ({scalar} & 7)))", "({0} << ({1} & 31))"),
    *("({0} >> {shift})", "({0} & {1})", "({0} ^ {1})", "tl.minimum({0}, {1})", "tl.abs({0})"),
    *("{0}.to(tl.{integer}).to(tl.int32)", "({0}.to(tl.uint32) >> {shift}).to(tl.int32)"),
    "({0}.to(tl.int64) * {1} >> 20).to(tl.int32)",
    "({0}.to(tl.uint32) {relation} {1}.to(tl.uint32)).to(tl.int32)",
    *("tl.where({0} {relation} {1}, {0}, {1})", "tl.where({scalar} & 1 > 0, {0}, {1})"),
    "tl.load(x + ({0} & 1023), mask={1} {relation} {number}, other={number})",
)
_FORMS_BY_RANK = {
    0: ("called({0}, {1})", "tl.sum({vector})", "tl.max({matrix})", "tl.argmin({vector}, 0)"),
    1: (
        *("tl.cumsum({0}, 0)", "tl.reduce({matrix}, 1, larger)", "tl.gather({0}, {1} & 7, 0)"),
        *("tl.associative_scan({0}, 0, larger, reverse=True)", "tl.histogram({0} & 7, 8)"),
        "tl.load(x + ({scalar} & 511) + r * ({scalar} & 7), mask=r < ({scalar} & 15), other=1)",
        "tl.load(shared + p * 8 + r)",
    ),
    2: (
        *("({vector}[:, None] + {0})", "tl.reshape(tl.trans({0}), (8, 4))", "tl.cumsum({0}, 1)"),
        "tl.load(x + 8 + ({vector} & 511)[:, None] - c[None, :], mask=tile < {number}, other=2)",
    ),
}
_EFFECTS = (
    "tl.store(shared + p * 8 + r, {vector}, mask={vector} > {number})",
    "tl.atomic_add(sums + ({vector} & 15), {vector})",
    "cursor = tl.where({vector} > 0, cursor, x + ({scalar} & 511) + r)",
    "f = tl.where({vector} > 0, f * 0.75, f - {vector}.to(tl.float32))",
    "f = (f / 1e6).to(tl.float16).to(tl.float32) + {scalar}",
)
_RACES = (
    "tl.store(shared + ({scalar} & 63) + r, {vector})",
    "v += tl.load(shared + ({vector} & 63))",
    "k = tl.atomic_add(sums + ({scalar} & 15), 1)",
    "tl.atomic_max(sums + ({matrix} & 15), {matrix})",
)


def module(count, seed):
    """The source of the kernels `random_0` to `random_<count - 1>`."""
    chance, text = random.Random(seed), _PRELUDE
    for index in range(count):
        effects = _EFFECTS + _RACES * (index % 2)
        body = [*_START.splitlines(), *_statements(chance, effects, 8, depth=2)]
        if chance.random() < 0.3:
            body += [f"if {_expression(chance, 0, 1)} & 3 == 0:", "    return"]
        text += f"\n@triton.jit\ndef random_{index}(x, real, shared, sums, out, a, b):\n"
        text += "".join(f"    {line}\n" for line in [*body, *_END.splitlines()])
    return text


def _statements(chance, effects, count, depth):
    def block():
        return ("    " + line for line in _statements(chance, effects, 2, depth - 1))

    for _ in range(count):
        kind = chance.choice(["for", "while", "if"] * (depth > 0) + ["effect"] * 2 + ["set"] * 4)
        first, second = _expression(chance, 0, 1), _expression(chance, 0, 1)
        if kind == "for":
            yield f"for index{depth} in range({first} & 3, {second} & 7, {chance.choice((1, 2))}):"
            yield f"    j += index{depth}"
            yield from block()
        elif kind == "while":
            yield f"left{depth} = {first} & 7"
            yield f"while left{depth} > 0:"
            yield from block()
            yield f"    left{depth} -= 1 + ({second} & 3)"
        elif kind == "if":
            yield f"if {first} & 2 > 0:"
            yield from block()
            yield "else:"
            yield from block()
        elif kind == "effect":
            yield _filled(chance, chance.choice(effects))
        else:
            rank = chance.choice(list(_VARIABLES))
            yield f"{chance.choice(_VARIABLES[rank])} = {_expression(chance, rank, 2)}"


def _expression(chance, rank, depth):
    if not depth or chance.random() < 0.2:
        return chance.choice(_VARIABLES[rank])
    form = chance.choice(_FORMS + _FORMS_BY_RANK[rank] * 2)
    return _filled(chance, form, *(_expression(chance, rank, depth - 1) for _ in range(2)))


def _filled(chance, form, *operands):
    return form.format(
        *operands,
        scalar=chance.choice("abpijk"),
        vector=chance.choice(_VARIABLES[1]),
        matrix=chance.choice(_VARIABLES[2]),
        number=chance.choice((0, 1, 7, 20, -3, 2**30 + 1)),
        shift=chance.randrange(32),
        integer=chance.choice(("int1", "int8", "uint8", "int16", "uint16")),
        relation=chance.choice(("<", "<=", ">", ">=", "==", "!=")),
    )
