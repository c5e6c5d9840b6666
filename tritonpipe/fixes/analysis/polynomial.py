"""Sums of products of symbols, in which `pid * B + (i - pid * B)` comes out as `i`."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, order=True)
class Symbol:
    name: str
    inputs: frozenset[str] = field(default=frozenset(), compare=False)
    """The names of the symbols that it was computed from, where it stands for an expression."""


Product = tuple[Symbol, ...]


@dataclass(frozen=True)
class Polynomial:
    terms: frozenset[tuple[Product, int]]

    @classmethod
    def of(cls, value: int | str | Symbol) -> "Polynomial":
        if isinstance(value, int):
            return _collect([((), value)])
        symbol = Symbol(value, frozenset({value})) if isinstance(value, str) else value
        return _collect([((symbol,), 1)])

    def __add__(self, other: "Polynomial") -> "Polynomial":
        return _collect([*self.terms, *other.terms])

    def __sub__(self, other: "Polynomial") -> "Polynomial":
        return self + other * Polynomial.of(-1)

    def __mul__(self, other: "Polynomial") -> "Polynomial":
        return _collect(
            (tuple(sorted(left + right)), a * b)
            for left, a in self.terms
            for right, b in other.terms
        )

    @property
    def inputs(self) -> frozenset[str]:
        return frozenset(
            name for product, _ in self.terms for symbol in product for name in symbol.inputs
        )

    def evaluate(self, known: Mapping[str, int]) -> int | None:
        """None unless every symbol is known."""
        if any(symbol.name not in known for product, _ in self.terms for symbol in product):
            return None
        return sum(
            k * math.prod(known[symbol.name] for symbol in product) for product, k in self.terms
        )

    def substituted(self, values: Mapping[str, "Polynomial"]) -> "Polynomial":
        """With these in place of the symbols of their names."""
        total = Polynomial.of(0)
        for product, k in self.terms:
            factors = (values.get(symbol.name, Polynomial.of(symbol)) for symbol in product)
            total += math.prod(factors, start=Polynomial.of(k))
        return total

    def factor_of(self, name: str) -> "Polynomial":
        """What this symbol is multiplied by, over all terms that have it once."""
        own = Symbol(name)
        return _collect(
            (tuple(symbol for symbol in product if symbol != own), k)
            for product, k in self.terms
            if product.count(own) == 1
        )

    def is_multiple_of(self, other: "Polynomial") -> bool:
        """False where that does not show in a single term of each."""
        if len(self.terms) != 1 or len(other.terms) != 1:
            return self == other
        ((product, times),), ((factors, size),) = self.terms, other.terms
        return times % size == 0 and not Counter(factors) - Counter(product)

    def coefficient(self, name: str) -> int:
        """The coefficient of the term that is this symbol alone."""
        return dict(self.terms).get((Symbol(name),), 0)


_OPERATORS = {"Add": Polynomial.__add__, "Sub": Polynomial.__sub__, "Mult": Polynomial.__mul__}
_MAX_TERMS = 64


class Symbols:
    """Names the expressions that are not polynomials. One expression always gets one name."""

    def __init__(self) -> None:
        self._known: dict[object, Symbol] = {}

    def symbol(self, what: object, *operands: Polynomial) -> Symbol:
        inputs = frozenset(name for operand in operands for name in operand.inputs)
        return self._known.setdefault((what, operands), Symbol(f"<{len(self._known)}>", inputs))

    def of(self, what: object, *operands: Polynomial) -> Polynomial:
        return Polynomial.of(self.symbol(what, *operands))


def arithmetic(name: str, left: Polynomial, right: Polynomial) -> Polynomial | None:
    """For the `ast` operator of this name. None if the result is no polynomial, or is too long."""
    if name not in _OPERATORS or len(left.terms) * len(right.terms) > _MAX_TERMS:
        return None
    return _OPERATORS[name](left, right)


def _collect(terms: Iterable[tuple[Product, int]]) -> Polynomial:
    total: Counter[Product] = Counter()
    for product, coefficient in terms:
        total[product] += coefficient
    return Polynomial(frozenset(term for term in total.items() if term[1]))
