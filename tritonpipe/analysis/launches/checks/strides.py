"""Views that are addressed as if they were contiguous."""

from math import prod

from tritonpipe.analysis.launches.accesses import Access
from tritonpipe.analysis.launches.analysis import LaunchAnalysis
from tritonpipe.analysis.launches.checks.views import rows
from tritonpipe.analysis.launches.forms import Form, between
from tritonpipe.analysis.launches.search import Point, find
from tritonpipe.ir import Node, Operation, ValueFlow, users
from tritonpipe.model.finding import Finding
from tritonpipe.model.launch import Tensor

RULE = "ignored-strides"
_LANE_BY_LANE = (
    *("arith.", "math.", "tt.extern_", "tt.elementwise_", "tt.fp_to", "tt.precise_"),
    *("tt.clampf", "tt.bitcast", "tt.mulhiui", "scf.yield"),
)


def ignored_strides(analysis: LaunchAnalysis, access: Access) -> Finding | None:
    tensor = analysis.tensor(access)
    if tensor is None or tensor.itemsize != access.itemsize or not tensor.span:
        return None
    if not (axes := _unusual_axes(tensor)):
        return None
    offset, count = access.offset.unwrapped, prod(tensor.shape)
    steps, dense = {abs(step) for _, step in offset.terms}, _contiguous_strides(tensor)
    # The kernel has the step of a contiguous tensor for an axis, and not the axis's own.
    mistaken = [
        axis
        for axis in axes
        if dense[axis] in steps and dense[axis] > 1 and dense[axis] not in tensor.strides
        if tensor.strides[axis] not in steps or tensor.strides[axis] == 1
    ]
    if not access.depends_on_data and (_at(access, offset - count) or _at(access, -1 - offset)):
        return None
    if tensor.span == count:
        mistaken = mistaken or _swapped_axes(analysis, access, axes)
        point = _in_another_order(analysis, access, bool(mistaken))
    elif mistaken or (not access.depends_on_data and _at(access, offset - count + 1)):
        gaps = [row.position - row.length for row in rows(analysis, access)]
        points = (
            _at(access, gap, *between(offset, 0, count - 1))
            for gap in (*gaps, offset - tensor.span)
        )
        point = next((point for point in points if point is not None), None)
    else:
        return None
    return None if point is None else _finding(analysis, access, (mistaken or axes)[-1], point)


def _at(access: Access, *conditions: Form) -> Point | None:
    return find([*conditions, *access.happens])


def _contiguous_strides(tensor: Tensor) -> list[int]:
    return [prod(tensor.shape[axis + 1 :]) for axis in range(len(tensor.shape))]


def _unusual_axes(tensor: Tensor) -> list[int]:
    axes = zip(tensor.shape, tensor.strides, _contiguous_strides(tensor), strict=True)
    return [axis for axis, (size, stride, dense) in enumerate(axes) if size > 1 and stride != dense]


def _order(tensor: Tensor) -> list[tuple[int, int]]:
    return [axis for axis in zip(tensor.shape, tensor.strides, strict=True) if axis[0] > 1]


def _swapped_axes(analysis: LaunchAnalysis, access: Access, axes: list[int]) -> list[int]:
    """The outer axis of a transposed pair, whose true stride is the step that the inner one got."""
    tensor, offset = analysis.launch.tensors[access.argument], access.offset.unwrapped
    steps, dense = {step for _, step in offset.terms}, _contiguous_strides(tensor)
    if any(dense[axis] not in steps for axis in axes):
        return []
    if all(tensor.strides[axis] in steps for axis in axes):
        return []
    # The two may be no more than a tile and a row in it, if every access takes them as one index.
    indices = [(v, step) for v, step in offset.terms if step >= dense[axes[-1]]]
    others = (dict(other.offset.unwrapped.terms) for other in analysis.accesses)
    are_apart = any(len({other.get(v, 0) / step for v, step in indices}) > 1 for other in others)
    return axes[:1] if are_apart else []


def _in_another_order(analysis: LaunchAnalysis, access: Access, is_mistaken: bool) -> Point | None:
    """A dense view has no gaps, so its order matters only against other data."""
    tensor, offset = analysis.launch.tensors[access.argument], access.offset.unwrapped
    partners, is_elementwise = _partners(analysis, access)
    alike = [analysis.tensor(one) for one in partners if one.offset.unwrapped == offset]
    count = prod(tensor.shape)
    is_crossed = any(
        other and other.shape == tensor.shape and _order(other) != _order(tensor) for other in alike
    )
    # A flat block may be as long as a row by chance.
    is_flat = any(side.form == Form(count) for part in access.mask_parts for side in part.inputs)
    is_flat |= not any(one.offset.terms for one in analysis.accesses if one.kind != "load")
    is_elementwise &= len(alike) == len(partners)
    if is_crossed or (is_mistaken and not is_flat and not is_elementwise):
        return _at(access, *between(offset, 1, count - 2))
    return None


def _partners(analysis: LaunchAnalysis, access: Access) -> tuple[list[Access], bool]:
    """The accesses whose lanes meet this one's, and whether nothing else is done with them."""
    flow = analysis.module.analysis(ValueFlow)
    addressing = {one.op for one in analysis.accesses}
    seen: set[Node] = set()
    pending, is_elementwise = [access.value] if access.value else [], True
    met: set[Operation] = set()
    while pending:
        if (node := pending.pop()) in seen or node.kind in ("arith.constant", "tt.splat"):
            continue
        seen.add(node)
        if node.kind.startswith(_LANE_BY_LANE) or node.kind == "merge":
            pending += node.inputs
        elif node.is_loaded:
            met.add(node.op)
        else:
            is_elementwise = False
            continue
        for user in users(node.value):
            if user.name.startswith(_LANE_BY_LANE):
                results = user.parent.results if user.name == "scf.yield" else user.results
                pending += (flow[result] for result in results)
            elif user in addressing:
                met.add(user)
            else:
                is_elementwise = False
    return [one for one in analysis.accesses if one.op in met and one.value in seen], is_elementwise


def _finding(analysis: LaunchAnalysis, access: Access, axis: int, point: Point) -> Finding:
    name, tensor = access.argument, analysis.launch.tensors[access.argument]
    witness, dense = analysis.confirm(access, point), _contiguous_strides(tensor)
    index = [witness.offset // step % size for step, size in zip(dense, tensor.shape, strict=True)]
    true = sum(at * stride for at, stride in zip(index, tensor.strides, strict=True))
    details = [f"{name} has the shape {tensor.shape} and the strides {tensor.strides}"]
    if true != witness.offset:
        details.append(
            f"{witness.who} is at element {witness.offset:,}, but {name}{index} is at {true:,}"
        )
    else:
        details.append(f"{witness.who} is at element {witness.offset:,}")
    copy = f"{name}.contiguous()" if access.kind == "load" else f"a contiguous tensor as {name}"
    return analysis.finding(
        RULE,
        access.op,
        f"{name} has a stride of {tensor.strides[axis]:,} on axis {axis}, "
        f"and this {access.kind} steps by {dense[axis]:,}",
        details=details,
        help=f"pass the strides of {name} and multiply each index by its own, or pass {copy}",
        caret=access.caret,
        data={
            "argument": name,
            **witness.data,
            "axis": axis,
            "stride": tensor.strides[axis],
            "step": dense[axis],
        },
    )
