"""A kernel's integers and addresses, worked out for a sample of a launch's programs and trips."""

import copy
import random
from collections.abc import Callable, Mapping
from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tritonpipe.ir.axis.constants import relation
from tritonpipe.ir.bindings import Operation, mlir
from tritonpipe.ir.operations import constant
from tritonpipe.ir.traversal import backward_slice
from tritonpipe.ir.value_flow import INDUCTION, MERGE, PARAMETER, Node, ValueFlow

Array = NDArray[Any]
"""The first axis is the sample. An axis along which nothing changes has one element."""


def _divided(divide: Callable[[Array, Array], Array]) -> Callable[[Array, Array], Array]:
    return lambda a, b: divide(a, np.where(b == 0, 1, b))


_ARITH: dict[str, Callable[..., Array]] = {
    "addi": np.add,
    "subi": np.subtract,
    "muli": np.multiply,
    "divsi divui": _divided(lambda a, b: (a - np.fmod(a, b)) // b),
    "ceildivsi ceildivui": _divided(lambda a, b: -(-a // b)),
    "remsi remui": _divided(np.fmod),
    "andi": np.bitwise_and,
    "ori": np.bitwise_or,
    "xori": np.bitwise_xor,
    "shli": np.left_shift,
    "shrsi shrui": np.right_shift,
    "minsi minui": np.minimum,
    "maxsi maxui": np.maximum,
    "select": lambda *operands: np.where(*operands),
    "extsi extui trunci index_cast": lambda a: a.astype(np.int64),
}
_FUNCTIONS = {f"arith.{name}": apply for names, apply in _ARITH.items() for name in names.split()}
_RELATIONS = {
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}
_COPIES = ("tt.broadcast", "tt.splat", "ttg.convert_layout", "tt.bitcast")
_RESHAPES = ("tt.expand_dims", "tt.trans", "tt.reshape")
_SUMS = ("tt.addptr", "arith.addi")
_AFFINE = ("affine.apply", "affine.min", "affine.max")
_AFFINE_TERMS: dict[type, Callable[..., Array]] = {
    mlir.AffineAddExpr: np.add,
    mlir.AffineMulExpr: np.multiply,
    mlir.AffineModExpr: _divided(np.mod),
    mlir.AffineFloorDivExpr: _divided(np.floor_divide),
    mlir.AffineCeilDivExpr: _FUNCTIONS["arith.ceildivsi"],
}
# HIVM has one number for a program, and one for each of the vector cores that share it.
_HIVM_AXES = {"hivm.hir.get_block_idx": 0, "hivm.hir.get_sub_block_idx": 1}
_COMPUTED = {*_FUNCTIONS, *_AFFINE, *_COPIES, *_RESHAPES, *_SUMS, "arith.cmpi"}
_GUESSED_INDICES = 4096
_STEPPED_TRIPS = 256


class UnknownTripsError(Exception):
    """A loop whose length the launch does not settle. A `while` loop has no `cause`."""

    def __init__(self, loop: Operation, cause: Node | None) -> None:
        self.loop = loop
        self.cause = cause


class Samples:
    """The first sample is the first program on its first trips, and the last one is the last.

    The others cover each axis of the grid and each loop evenly. A value that the launch does not
    settle, such as a loaded one, is guessed: it scatters the addresses that are made from it.
    """

    def __init__(
        self, flow: ValueFlow, grid: tuple[int, ...], args: Mapping[Node, float], count: int
    ) -> None:
        self._flow = flow
        self._grid = (*grid, 1, 1)
        self._args = args
        self._count = count
        self._values: dict[Node, Array] = {}
        self._guesses: dict[Node, Node] = {}
        self._loops: dict[Operation, int] = {}

    def __getitem__(self, node: Node) -> Array:
        for part in backward_slice([node], lambda n: n.kind in _COMPUTED and n not in self._values):
            if part not in self._values:
                self._values[part] = self._compute(part)
        return self._values[node]

    def guess_in(self, node: Node) -> Node | None:
        """A value that this one depends on, and that had to be guessed."""
        self[node]
        return self._guesses.get(node)

    def trips(self, loop: Operation) -> Array:
        """Raises `UnknownTripsError` where that would be a guess."""
        if loop.name != "scf.for":
            raise UnknownTripsError(loop, None)
        for cause in filter(None, map(self.guess_in, self._bounds(loop))):
            raise UnknownTripsError(loop, cause)
        start, end, step = (self[bound] for bound in self._bounds(loop))
        return np.maximum(_FUNCTIONS["arith.ceildivsi"](end - start, step), 0)

    def share(self, condition: Node) -> Array:
        """For each sample, the share of its elements that are true. A half, if that is a guess."""
        if guess := self.guess_in(condition):
            stepped = self._share_of_trips(condition, guess)
            return np.full(1, 0.5) if stepped is None else stepped
        truth = self[condition]
        return np.asarray(truth.reshape(len(truth), -1).mean(1))

    def _share_of_trips(self, condition: Node, guess: Node) -> Array | None:
        """Steps through a loop's first trips, if the condition tests counters that it carries.

        A flattened loop has these: they wrap around where the inner loop used to end.
        """
        loop = guess.op
        if loop.name != "scf.for" or condition.type.is_tensor:
            return None
        induction, *carried = (self._flow[value] for value in loop.regions[0].blocks[0].arguments)
        if guess not in carried or any(map(self.guess_in, self._bounds(loop))):
            return None
        parts = backward_slice([condition], lambda part: not part.is_loaded)
        counters = {node: self[node.inputs[0]] for node in carried if node in parts}
        if any(self.guess_in(node.inputs[0]) for node in counters):
            return None
        outside = {node: self[node] for node in parts if node.position < induction.position}
        guesses = {node: guess for node, guess in self._guesses.items() if node in outside}
        start, _, step = (self[bound] for bound in self._bounds(loop))
        trips = np.clip(self.trips(loop), 1, _STEPPED_TRIPS)
        taken = np.zeros(1)
        for index in range(trips.max()):
            trip = copy.copy(self)
            trip._values = {**outside, **counters, induction: start + index * step}
            trip._guesses = dict(guesses)
            if any(map(trip.guess_in, (condition, *(node.inputs[-1] for node in counters)))):
                return None
            taken = taken + trip[condition] * (index < trips)
            counters = {node: trip[node.inputs[-1]] for node in counters}
        return np.asarray(taken / trips)

    def _bounds(self, loop: Operation) -> list[Node]:
        return [self._flow[operand] for operand in loop.operands[:3]]

    def _trip(self, loop: Operation) -> Array:
        dimension = self._loops.setdefault(loop, 3 + len(self._loops))
        return (_fractions(self._count, dimension) * self.trips(loop)).astype(np.int64)

    def _compute(self, node: Node) -> Array:
        kind, op = node.kind, node.op
        if kind in _COMPUTED:
            return _apply(node, *self._operands(node, node.inputs))
        if kind == "tt.get_num_programs":
            return _filled(node, self._grid[op.attributes["axis"].value])
        if kind == "tt.get_program_id" or kind in _HIVM_AXES:
            axis = _HIVM_AXES[kind] if kind in _HIVM_AXES else op.attributes["axis"].value
            return (_fractions(self._count, axis) * self._grid[axis]).astype(np.int64)
        if kind == "tt.make_range":
            return np.arange(op.attributes["start"].value, op.attributes["end"].value)[None]
        if kind == "arith.constant" and (number := constant(node.value)) is not None:
            return _filled(node, number)
        if node in self._args or (node.is_argument and node.type.is_pointer):
            return _filled(node, self._args.get(node, 0))
        if kind == INDUCTION:
            start, _, step = self._operands(node, self._bounds(op))
            return np.asarray(start + self._trip(op) * step)
        if kind in (MERGE, PARAMETER) and node.inputs:
            return self._carried(node)
        return self._guess(node)

    def _operands(self, node: Node, sources: list[Node]) -> list[Array]:
        if guess := next(filter(None, map(self.guess_in, sources)), None):
            self._guesses[node] = guess
        return [self[source] for source in sources]

    def _carried(self, node: Node) -> Array:
        """What a loop adds the same to on each trip is followed. The rest keep their first."""
        (first,) = self._operands(node, node.inputs[:1])
        last = node.inputs[-1]
        if node.op.name == "scf.if" and len(node.inputs) == 2:
            sources = [self._flow[node.op.operands[0]], *node.inputs]
            return np.where(*(_ranked(node, part) for part in self._operands(node, sources)))
        if node.op.name == "scf.for" and last.kind in _SUMS and last.inputs[0] is node:
            parts = backward_slice(last.inputs[1:], lambda part: part.kind in _COMPUTED)
            if not any(part.kind == MERGE and part.op == node.op for part in parts):
                (step,) = self._operands(node, last.inputs[1:])
                return _apply(last, first, _ranked(node, self._trip(node.op)) * step)
        if any(source is not node.inputs[0] for source in node.inputs):
            self._guesses.setdefault(node, node)
        return first

    def _guess(self, node: Node) -> Array:
        self._guesses[node] = node
        shape = node.type.shape if node.type.is_tensor else ()
        most = 2 if node.type.bits == 1 else _GUESSED_INDICES
        return np.random.RandomState(0).randint(most, size=(1, *shape))


def _apply(node: Node, *operands: Array) -> Array:
    if node.kind in _AFFINE:
        mapping = node.op.attributes["map"].value
        results = (_affine(result, mapping.n_dims, operands) for result in mapping.results)
        return reduce(np.minimum if node.kind == "affine.min" else np.maximum, results)
    first = operands[0]
    match node.kind:
        case "tt.expand_dims":
            return np.expand_dims(first, node.op.attributes["axis"].value + 1)
        case "tt.trans":
            return first.transpose(0, *(axis + 1 for axis in node.op.attributes["order"]))
        case "tt.reshape":
            whole = np.broadcast_to(first, (len(first), *node.inputs[0].type.shape))
            return whole.reshape(len(first), *node.type.shape)
        case "tt.addptr":
            return np.asarray(first + operands[1] * node.type.bytes)
        case "arith.cmpi":
            return np.asarray(_RELATIONS[relation(node)](*operands))
    ranked = [_ranked(node, operand) for operand in operands]
    return ranked[0] if node.kind in _COPIES else _FUNCTIONS[node.kind](*ranked)


def _affine(term: Any, dimensions: int, operands: tuple[Array, ...]) -> Array:
    if isinstance(term, mlir.AffineConstantExpr):
        return np.array([term.value])
    if isinstance(term, mlir.AffineDimExpr | mlir.AffineSymbolExpr):
        return operands[int(term.position) + dimensions * isinstance(term, mlir.AffineSymbolExpr)]
    sides = (_affine(side, dimensions, operands) for side in (term.lhs, term.rhs))
    return _AFFINE_TERMS[type(term)](*sides)


def _ranked(node: Node, array: Array) -> Array:
    """A scalar gets the axes of the tensor that it meets."""
    is_scalar = array.ndim == 1 and node.type.is_tensor
    return array.reshape(-1, *[1] * len(node.type.shape)) if is_scalar else array


def _filled(node: Node, number: float) -> Array:
    whole = number if isinstance(number, int) and abs(number) < 2**63 else 0
    return _ranked(node, np.array([bool(whole) if node.type.bits == 1 else whole], np.int64))


@cache
def _fractions(count: int, dimension: int) -> Array:
    """One in each of `count` equal parts of [0, 1), in an order that is this dimension's own."""
    inner = [(index + 0.5) / count for index in range(1, count - 1)]
    random.Random(dimension).shuffle(inner)
    return np.array([0, *inner, 1 - 1e-12])
