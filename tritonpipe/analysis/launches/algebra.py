"""Arithmetic on forms. What is not linear becomes a variable, and equal ones are made once."""

from collections.abc import Hashable
from typing import Any

from tritonpipe.analysis.launches.forms import Form, Kind, Variable
from tritonpipe.analysis.launches.search import bounds_of_result
from tritonpipe.analysis.launches.symbols import Number


class Algebra:
    def __init__(self) -> None:
        self._made: dict[Hashable, Form] = {}

    def program(self, axis: int, size: int) -> Form:
        return self._once((axis, size), "program", 0, size - 1, source=axis)

    def lane(self, axis: int, size: int) -> Form:
        return self._once((axis, size), "lane", 0, size - 1, source=axis)

    def apply(self, kind: Kind, *operands: Form) -> Form:
        low, high = bounds_of_result(kind, [(form.low, form.high) for form in operands])
        return self._once(operands, kind, low, high, operands)

    def multiply(self, left: Form, right: Form) -> Form:
        if left.terms and right.terms:
            return self.apply("multiply", left, right)
        return left * right.constant if left.terms else right * left.constant

    def minimum(self, left: Form, right: Form) -> Form:
        gap = right - left
        return left if gap.low >= 0 else right if gap.high <= 0 else self.apply("min", left, right)

    def maximum(self, left: Form, right: Form) -> Form:
        gap = right - left
        return right if gap.low >= 0 else left if gap.high <= 0 else self.apply("max", left, right)

    def holds(self, condition: Form) -> Form:
        return self.apply("holds", condition)

    def select(self, truth: Form, chosen: Form, other: Form) -> Form:
        if not truth.terms or chosen == other:
            return chosen if truth.constant else other
        shared = Form(0, tuple(term for term in chosen.terms if term in other.terms))
        return shared + self.apply("select", truth, chosen - shared, other - shared)

    def floor_divide(self, form: Form, divisor: int) -> tuple[Form, Form]:
        """The quotient and the remainder, as Python's `divmod` gives them."""
        # However a kernel spells the digits of a number, they become the same variables.
        if (inner := form.variable) and inner.kind == "floor":
            quotient = self.apply("floor", inner.operands[0], inner.operands[1] * divisor)
            return quotient, self._within(form - quotient * divisor, 0, divisor - 1)
        if inner and inner.kind == "sum" and not inner.operands[0].terms[-1][1] % divisor:
            quotient, rest = self.floor_divide(inner.operands[0], divisor)
            return self._within(quotient, inner.low // divisor, inner.high // divisor), rest
        multiples = tuple((v, c // divisor) for v, c in form.terms if c % divisor == 0)
        whole = Form(form.constant // divisor, multiples)
        rest = form - whole * divisor
        quotient = self.apply("floor", rest, Form(divisor))
        return whole + quotient, self._within(rest - quotient * divisor, 0, divisor - 1)

    def divide(self, left: Form, right: Form) -> tuple[Form, Form]:
        """The quotient and the remainder, as C gives them."""
        if right.terms or right.constant <= 0:
            quotient = self.apply("divide", left, right)
            most = max(right.high, -right.low, 1) - 1
            rest = left - self.multiply(quotient, right)
            return quotient, self._within(rest, max(min(left.low, 0), -most), most)
        quotient, rest = self.floor_divide(left, right.constant)
        if left.low >= 0:
            return quotient, rest
        sign, (negated, its_rest) = self.holds(left), self.floor_divide(-left, right.constant)
        return self.select(sign, quotient, -negated), self.select(sign, rest, -its_rest)

    def bitwise(self, kind: Kind, left: Form, right: Form) -> Form:
        for value, mask in ((left, right), (right, left)):
            bits = mask.constant
            if kind == "and" and not mask.terms and bits >= 0 and bits & (bits + 1) == 0:
                return self.floor_divide(value, bits + 1)[1]
            if kind == "and" and not mask.terms and bits < 0 and -bits & ~bits == 0:
                return self.floor_divide(value, -bits)[0] * -bits
        return self.apply(kind, left, right)

    def wrap(self, form: Form, low: int, bits: int, source: Number) -> Form:
        """The form as a type holds it whose least value is `low`."""
        high = low + (1 << bits) - 1
        if low <= form.low and form.high <= high:
            return form
        wrapped = form - self.apply("floor", form - low, Form(1 << bits)) * (1 << bits)
        return self._once(
            (form, low, bits, source.node), "wrap", low, high, (wrapped, form), source
        )

    def _within(self, form: Form, low: int, high: int) -> Form:
        if low <= form.low and form.high <= high:
            return form
        return self._once(form, "sum", max(low, form.low), min(high, form.high), (form,))

    def _once(
        self,
        key: Hashable,
        kind: Kind,
        low: int,
        high: int,
        operands: tuple[Form, ...] = (),
        source: Any = None,
    ) -> Form:
        if low == high:
            return Form(low)
        if (kind, key) not in self._made:
            self._made[kind, key] = Variable(kind, low, high, operands, source).form
        return self._made[kind, key]
