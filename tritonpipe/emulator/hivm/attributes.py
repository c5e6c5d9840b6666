"""Reading HIVM's attributes and types, which the bindings hold as text."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from tritonpipe.emulator.dtypes import DType
from tritonpipe.emulator.errors import NotEmulated
from tritonpipe.emulator.prepare import DYNAMIC, Op
from tritonpipe.emulator.values import Type
from tritonpipe.ir import Module, attribute, user_location

T = TypeVar("T")


_UNDERSTOOD = {
    *("arith", "atomic_kind", "broadcast", "broadcast_dims", "cast", "channel_num"),
    *("compare_mode", "cum_dims", "descending", "flip_axis", "index_mode", "pad_mode"),
    *("interleave_channel_nums", "init_out_buffer", "permutation", "reduce_dims", "reverse"),
    *("round_mode", "sort_axis", "transpose", "operandSegmentSizes", "debugtype", "prefix", "hex"),
    *("a_transpose", "b_transpose", "enable_HF32", "dma_mode", "pre_quant", "pre_relu"),
    "enable_nz2nd",
    *("channel_split", "dual_dst_mode", "kind", "type", "static_flag_id", "tsync_instr_mode"),
}
_WITHOUT_EFFECT = {
    # These order the pipes of a core, which the emulator runs in program order.
    *("pipe", "tpipe", "set_pipe", "wait_pipe", "static_event_id", "unit_flag_mode"),
    # These guided earlier passes, and the library call does not get them.
    *("collapse_reassociation", "disable_align", "dst_continuous", "memscope", "round"),
    *("may_implicit_transpose_with_last_axis", "tcore_type", "tcoretype"),
    *("mode", "dataCacheKind"),
}
_PROPERTIES = re.compile(r'"(hivm\.[\w.]+)"\([^)]*\) <\{(.*?)\}>')
_PROPERTY_NAME = re.compile(r"(?:^|, )([A-Za-z]\w*)(?= =|,|$)")
_STRING = re.compile(r'"[^"]*"')


def refuse_unknown_properties(module: Module) -> None:
    """A property that a later compiler adds may change what its operation does."""
    for name, properties in dict.fromkeys(_PROPERTIES.findall(str(module))):
        found = _PROPERTY_NAME.findall(_STRING.sub("", properties))
        for unknown in sorted(set(found) - _UNDERSTOOD - _WITHOUT_EFFECT):
            owners = (op for op in module.walk(name) if attribute(op, unknown) is not None)
            raise NotEmulated(name, next(map(user_location, owners), None), f"with {unknown}")


def case(text: object) -> str:
    """The case of an enum attribute, such as `add` in `#hivm.atomic_kind<add>`."""
    return str(text).rpartition("<")[2].removesuffix(">")


def choose(op: Op, name: str, cases: Mapping[str, T], default: str = "") -> T:
    """The entry for the case that an enum attribute holds."""
    found = case(op.get(name, default))
    if found not in cases:
        raise op.unsupported(f"with {name} = {found}")
    return cases[found]


def refuse(op: Op, *names: str) -> None:
    """These attributes must be absent, false or empty."""
    for name in filter(op.get, names):
        raise op.unsupported(f"with {name}")


def is_memref(type: Type) -> bool:
    return type.text.startswith("memref<")


def address_space(type: Type) -> str:
    found = re.search(r"address_space<(\w+)>", type.text)
    return found[1] if found else ""


def element_dtype(op: Op, type: Type) -> DType:
    """Unlike other dialects, HIVM gives meaning to an unsigned type."""
    if type.dtype.hasobject:
        raise op.unsupported(f"of {type.text}")
    is_unsigned = re.search(r"[<x]ui\d", type.text)
    return np.dtype(f"u{type.dtype.itemsize}") if is_unsigned else type.dtype


def mixed(static: Sequence[int], positions: range) -> Callable[[Sequence[Any]], Sequence[int]]:
    """Completes a list with the operands at `positions`. The result takes all the operands."""
    gaps = [at for at, number in enumerate(static) if number == DYNAMIC]
    pairs = list(zip(gaps, positions, strict=True))

    if not pairs:
        return lambda operands: static

    def complete(operands: Sequence[Any]) -> list[int]:
        numbers = list(static)
        for gap, position in pairs:
            numbers[gap] = int(operands[position])
        return numbers

    return complete
