"""Integers of a running kernel, as linear forms over bounded variables."""

from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import count
from typing import Any, Literal

Kind = Literal[
    # Free variables.
    "program",
    "trip",  # A loop's iteration number.
    "lane",
    "argument",  # A scalar for which the launch has no value.
    "loaded",
    "unknown",  # The result of an operation that has no form.
    # Functions of their operands.
    "sum",  # Its operand, whose bounds are known to be narrower than they look.
    "change",  # A sum that the search tries first.
    "wrap",  # Its first operand, which is its second after wrap-around.
    "floor",  # The quotient by a positive constant.
    "divide",  # The quotient by a variable, rounded toward zero.
    "multiply",
    "min",
    "max",
    "select",
    "holds",  # 1 if its operand is at least 0, and otherwise 0.
    "and",
    "or",
    "xor",
]
UNPREDICTABLE = ("argument", "loaded", "unknown")

_serial = count()


@dataclass(eq=False, slots=True)
class Variable:
    kind: Kind
    low: int
    high: int
    operands: tuple["Form", ...] = ()
    source: Any = None
    """What it stands for, such as an axis or a load."""
    scope: tuple[Hashable, ...] = ()
    serial: int = field(default_factory=_serial.__next__)
    """Greater than those of the variables in its operands."""

    @property
    def form(self) -> "Form":
        return Form(0, ((self, 1),))


@dataclass(frozen=True, slots=True)
class Form:
    """`constant + coefficient * variable + ...`. As a condition, it holds if it is at least 0."""

    constant: int = 0
    terms: tuple[tuple[Variable, int], ...] = ()

    @classmethod
    def of(cls, constant: int, terms: Iterable[tuple[Variable, int]]) -> "Form":
        summed: dict[Variable, int] = {}
        for variable, coefficient in terms:
            summed[variable] = summed.get(variable, 0) + coefficient
        kept = (term for term in summed.items() if term[1])
        return cls(constant, tuple(sorted(kept, key=lambda term: term[0].serial)))

    def __add__(self, other: "Form | int") -> "Form":
        if isinstance(other, int):
            return Form(self.constant + other, self.terms)
        return Form.of(self.constant + other.constant, self.terms + other.terms)

    def __mul__(self, factor: int) -> "Form":
        terms = tuple((variable, times * factor) for variable, times in self.terms if factor)
        return Form(self.constant * factor, terms)

    def __neg__(self) -> "Form":
        return self * -1

    def __sub__(self, other: "Form | int") -> "Form":
        return self + -other

    def __rsub__(self, other: int) -> "Form":
        return -self + other

    @property
    def low(self) -> int:
        return self.constant + sum(c * (v.low if c > 0 else v.high) for v, c in self.terms)

    @property
    def high(self) -> int:
        return self.constant + sum(c * (v.high if c > 0 else v.low) for v, c in self.terms)

    @property
    def variable(self) -> Variable | None:
        """The variable that it is, if it is no more than one."""
        is_plain = not self.constant and len(self.terms) == 1 and self.terms[0][1] == 1
        return self.terms[0][0] if is_plain else None

    @property
    def unwrapped(self) -> "Form":
        """As its sums and products would be if integers had no limit."""
        if all(variable.kind != "wrap" for variable, _ in self.terms):
            return self
        parts = (
            (v.operands[1].unwrapped if v.kind == "wrap" else v.form) * c for v, c in self.terms
        )
        return sum(parts, Form(self.constant))

    def replaced(self, others: Mapping[Variable, Variable]) -> "Form":
        return Form.of(self.constant, ((others.get(v, v), c) for v, c in self.terms))


ZERO = Form()


def variables(forms: Iterable[Form]) -> list[Variable]:
    """All that the forms depend on, each after those that it depends on."""
    pending, seen = list(forms), set()
    while pending:
        for variable, _ in pending.pop().terms:
            if variable not in seen:
                seen.add(variable)
                pending += variable.operands
    return sorted(seen, key=lambda variable: variable.serial)


def unpredictable(forms: Iterable[Form]) -> list[Variable]:
    """The variables whose values a launch does not tell."""
    return [variable for variable in variables(forms) if variable.kind in UNPREDICTABLE]


def equal(left: Form, right: Form | int) -> list[Form]:
    return between(left - right, 0, 0)


def between(form: Form, low: int, high: int) -> list[Form]:
    return [form - low, high - form]


def conditions(truth: Form) -> list[Form]:
    """What must hold for a form of 0 or 1 to be 1."""
    if not truth.terms:
        return [] if truth.constant else [Form(-1)]
    if (variable := truth.variable) and variable.kind == "min":
        return [part for operand in variable.operands for part in conditions(operand)]
    if variable and variable.kind == "holds":
        return [variable.operands[0]]
    if (variable := (1 - truth).variable) and variable.kind == "max":
        return [part for operand in variable.operands for part in conditions(1 - operand)]
    if variable and variable.kind == "holds":
        return [-1 - variable.operands[0]]
    return [truth - 1]
