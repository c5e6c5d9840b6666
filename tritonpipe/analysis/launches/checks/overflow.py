"""Address arithmetic that wraps."""

from collections.abc import Iterator
from dataclasses import replace

from tritonpipe.analysis.launches.accesses import Access
from tritonpipe.analysis.launches.analysis import LaunchAnalysis
from tritonpipe.analysis.launches.forms import Form, Variable, between, unpredictable, variables
from tritonpipe.analysis.launches.search import Point, find, highest
from tritonpipe.analysis.launches.symbols import Number
from tritonpipe.ir import Node, Operation, Value, mlir, user_location, users
from tritonpipe.model.finding import Finding, Related

RULE = "offset-overflow"
_NOUNS = {"muli": "product", "addi": "sum", "subi": "difference", "shli": "shift", "trunci": "cast"}


def offset_overflow(analysis: LaunchAnalysis, access: Access) -> Finding | None:
    for wrap in (v for v in variables([access.offset, *access.happens]) if v.kind == "wrap"):
        exact = wrap.operands[1]
        for sign, limit in ((1, wrap.high + 1), (-1, 1 - wrap.low)):
            for harm in _harm_conditions(analysis, access, wrap):
                known = [*harm, *access.happens]
                point = find([exact * sign - limit, *known])
                if point is None or not _is_the_cause(analysis, access, wrap, point):
                    continue
                # At the far end, every operation that ever wraps does.
                worst = highest(exact * sign, known) or point
                if overflowing := list(_overflowing(wrap.source, wrap, worst)):
                    first = find([overflowing[0].form * sign - limit, *known]) or worst
                    return _finding(analysis, access, wrap, overflowing, first, worst)
    return None


def _harm_conditions(
    analysis: LaunchAnalysis, access: Access, wrap: Variable
) -> Iterator[list[Form]]:
    """The ways in which a wrap matters. One that is masked back into the tensor has none."""
    tensor, meant = analysis.tensor(access), access.offset.unwrapped
    extent = analysis.extent(access) if tensor else 0
    scale, data = _scale(access.offset, wrap), unpredictable([wrap.form])
    if scale and not data:
        if tensor and access.depends_on_data:
            # A loaded offset is taken to be valid, so it cannot cancel a long loop.
            loaded = [v.form for v in unpredictable([meant]) if v.kind == "loaded"]
            yield [*between(meant, 0, extent - 1), *loaded]
        elif not _counts_unknown_trips(access, wrap):
            yield []
    elif scale and all(v.kind == "loaded" for v in data) and extent > scale * (wrap.high + 1):
        # An index is taken to be valid. So it stays within any outer axis that is added to it.
        exact = wrap.operands[1].unwrapped * scale
        step = max((c for v, c in exact.terms if unpredictable([v.form])), default=0)
        outer = [s for s in _outer_strides(analysis, access, meant - exact, step) if s > step]
        valid = [variable.form for variable in data]
        yield [*between(meant, 0, extent - 1), min([extent, *outer]) - 1 - exact, *valid]
    elif tensor and not access.depends_on_data:
        yield from ([-1 - access.offset], [access.offset - extent])


def _counts_unknown_trips(access: Access, wrap: Variable) -> bool:
    """Only a tensor's size says how far a loop goes whose end is loaded."""
    counters = {v for v in variables([wrap.form]) if v.kind == "trip"}
    ends = (end for end in access.looping if unpredictable([end]))
    return not counters.isdisjoint(variables(ends))


def _outer_strides(
    analysis: LaunchAnalysis, access: Access, rest: Form, step: int
) -> Iterator[int]:
    """Of the axes that the rest of an offset walks, beside an index that moves it by `step`."""
    tensor = analysis.launch.tensors[access.argument]
    for size, stride in zip(tensor.shape, tensor.strides, strict=True):
        if size > 1 and stride and any(c % stride == 0 for _, c in rest.terms):
            yield stride
    # A flat tensor has such an axis if the kernel cuts it into equal parts, and fills none of them.
    for v, part in rest.terms:
        if part * (v.high + 1) == analysis.extent(access) and (rest - v.form * part).high < step:
            yield part


def _scale(form: Form, wrap: Variable) -> int:
    """How many elements the offset moves for each unit of a wrap that it is a sum of, or 0."""
    inner = (c * _scale(v.operands[1], wrap) for v, c in form.terms if v.kind == "wrap")
    return abs(dict(form.terms).get(wrap, 0) or sum(inner))


def _is_the_cause(analysis: LaunchAnalysis, access: Access, wrap: Variable, point: Point) -> bool:
    """Whether wider integers would fix this point. A hash with no mask is only out of bounds."""
    if _scale(access.offset, wrap):
        return True
    is_made = all(point.bounds(known, wraps=False)[0] >= 0 for known in access.happens)
    return not is_made or 0 <= point.bounds(access.offset, wraps=False)[0] < analysis.extent(access)


def _overflowing(number: Number, wrap: Variable, point: Point) -> Iterator[Number]:
    """The operations whose operands fit, and whose results do not."""
    if wrap.low <= point.of(number.form) <= wrap.high:
        return
    operands = () if number.kind == "trunci" else number.inputs
    earlier = [
        operation for operand in operands for operation in _overflowing(operand, wrap, point)
    ]
    if number.kind in (*_NOUNS, "select", "counter"):
        yield from earlier or ([number] if number.kind in _NOUNS else [])


def _finding(
    analysis: LaunchAnalysis,
    access: Access,
    wrap: Variable,
    overflowing: list[Number],
    first: Point,
    worst: Point,
) -> Finding:
    witness, operation = analysis.confirm(access, first), overflowing[0]
    nodes = [number.node for number in overflowing if number.node]
    name, noun, bits = access.argument, _NOUNS[operation.kind], nodes[0].type.bits
    type, reach = f"{'i' if wrap.low else 'u'}{bits}", worst.of(operation.form)
    meant = first.bounds(access.offset, wraps=False)[0]
    starts_at = _scale(access.offset, wrap) * (wrap.high + 1) or meant
    is_loaded = bool(unpredictable([operation.form]))
    size = f"{name} has {analysis.extent(access):,} elements" if analysis.tensor(access) else ""
    message = f"this {noun} reaches {reach:,} in {type}, and wraps"
    if is_loaded:
        message = f"this {noun} of a loaded index is {type}, and {size}"
    varying = max(operation.inputs, key=lambda operand: operand.form.high - operand.form.low)
    descriptions = [_describe(operand, nodes[0]) for operand in operation.inputs]
    subject = descriptions[operation.inputs.index(varying)]
    details = [f"{witness.who} is at element {witness.offset:,} of {name} instead of {meant:,}"]
    if operation.kind == "muli" and reach > 0:
        for factor in (n.form.constant for n in operation.inputs if not n.form.terms):
            if factor > 0 and varying.form.terms:
                least = -(-(wrap.high + 1) // factor)
                details.insert(
                    0, f"{subject} is multiplied by {factor:,}, so it wraps from {least:,}"
                )
    if reach > 0:
        details.append(f"it starts once {name} has more than {starts_at:,} elements")
    advice = f"widen {subject} before this {noun}, with `.to(tl.int64)`"
    if varying.kind in ("argument", "counter"):
        advice = f"widen {subject} before this {noun}, with `tl.cast(..., tl.int64)`"
    if operation.kind == "trunci":
        advice = "keep this value in tl.int64"
    elif len(operation.inputs) == 1:
        advice = "start the value that this loop adds to as tl.int64"
    elif wrap.source.kind in _NOUNS and _is_widened(wrap.source):
        advice += "; a cast of the result comes too late"
    places = [(node, user_location(node.op)) for node in nodes]
    related = [Related(place, "this wraps too") for _, place in places[1:] if place]
    found = analysis.finding(
        RULE,
        nodes[0].op,
        message,
        details=details,
        help=advice,
        related=related,
        data={
            "argument": name,
            **witness.data,
            "meant": meant,
            "bits": bits,
            "reaches": reach,
            "starts_at": starts_at,
            "is_loaded": is_loaded,
            "operands": descriptions,
            "operations": [{"name": node.kind, **vars(place)} for node, place in places if place],
        },
    )
    if (use := user_location(access.op)) and (use.file, use.line) != (found.file, found.line):
        return replace(found, related=(Related(use, f"the {access.kind} is here"), *found.related))
    return found


def _is_widened(number: Number) -> bool:
    """Other than for a comparison, where Triton adds the cast itself."""
    casts = (
        [op for op in users(number.node.value) if op.name == "arith.extsi"] if number.node else []
    )
    return any(user.name != "arith.cmpi" for cast in casts for user in users(cast.results[0]))


def _describe(operand: Number, user: Node) -> str:
    node = operand.node
    if node is None or operand.kind == "constant":
        return f"{operand.form.constant:,}"
    # Every value in a statement has the name that the statement assigns to.
    name = _name(node.value)
    is_assigned = all(_name(op) != name for op in users(node.value))
    if name and is_assigned and operand.kind != "argument":
        return f"`{name}`"
    here, there = user_location(user.op), user_location(node.op)
    if operand.kind in _NOUNS and here and there and here.line == there.line:
        return f"the {_NOUNS[operand.kind]} that is its operand"
    return "the loop's counter" if operand.kind == "counter" else node.description


def _name(subject: Operation | Value) -> str:
    location = subject.location
    location = location.callee if isinstance(location, mlir.CallSiteLoc) else location
    return location.name_str if isinstance(location, mlir.NameLoc) else ""
