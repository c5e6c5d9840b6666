"""Runs inside a toolchain, and asks the real JIT what tritonpipe has to agree with."""

import json
import pickle
import sys
from dataclasses import replace

import references

from tritonpipe.worker.bundle import jit_api
from tritonpipe.worker.bundle.lift import lift
from tritonpipe.worker.bundle.restore import restore
from tritonpipe.worker.capture.signatures import spell
from tritonpipe.worker.compile.triton_api import Compiler
from tritonpipe.worker.rpc.context import Facts

_HINTS = {"D": "16", "S": "2gb", "1": "1"}


def both_frontends(target, names):
    """For each kernel, the IR of the module's own function and of its restored bundle."""
    pairs = {}
    for name in names:
        wrapped = getattr(references, name)
        bundle = lift(wrapped)
        as_json = json.loads(json.dumps(bundle.definitions, allow_nan=False))
        restored = restore(replace(bundle, definitions=as_json))
        functions = (jit_api.jit_function_in(wrapped), restored.function)
        pairs[name] = [_frontend(target, function) for function in functions]
    return pairs


def _frontend(target, function):
    types = {
        parameter.name: "constexpr" if parameter.is_constexpr else "*fp32"
        for parameter in function.params
    }
    constants = {
        (parameter.num,): parameter.default
        for parameter in function.params
        if parameter.is_constexpr
    }
    compiler = Compiler(target, {}, Facts({}))
    return str(compiler.frontend(function, types, constants, {}))


def both_specializations(target, runtime):
    """For each argument of many launches, the JIT binder's spelling and ours."""
    from triton.runtime.jit import create_function_from_signature

    backend = Compiler(target, {}, Facts({})).backend
    kernel = references.every_kind_of_parameter
    binder = create_function_from_signature(kernel.signature, kernel.params, backend)
    numbers = [0, 1, 7, 32, -16, 2**31, 2**63]
    tensors = [
        _Tensor(*tensor) for tensor in [("float16", 64, 8), ("bool", 4, 8), ("int64", 0, 2**31)]
    ]
    others = [] if jit_api.IS_ASCEND else [None, (1, tensors[0], (48, None))]
    pairs = []
    for value in [*numbers, *tensors, True, 1.0, *others]:
        number = value if type(value) is int else 1
        values = [value, value, value, tensors[0], number, 1.5, number]
        bound = binder(*values)[1]
        if jit_api.IS_ASCEND:
            bound = _with_ascend_hints(bound, backend.get_attrs_descriptor(kernel.params, values))
        for parameter, argument, theirs in zip(kernel.params, values, bound, strict=False):
            ours = spell(argument, parameter, runtime)
            pairs.append([f"{parameter.name}={argument!r}", _spelled(*theirs), ours])
    return pairs


def _with_ascend_hints(kinds, attributes):
    hints = dict.fromkeys(attributes.divisibility_16, "D") | dict.fromkeys(
        attributes.equal_to_1, "1"
    )
    return [(kind, hints.get(position)) for position, kind in enumerate(kinds)]


def _spelled(kind, hint):
    if isinstance(kind, tuple):
        return [_spelled(*member) for member in zip(kind, hint, strict=True)]
    if kind == "constexpr":
        return "i32:1" if hint == 1 else kind
    letters = hint if isinstance(hint, str) else ""
    return ":".join([kind.replace("u1", "i1"), *(_HINTS[letter] for letter in letters)])


class _Tensor:
    def __init__(self, dtype, address, size):
        self.dtype = dtype
        self.data_ptr = lambda: address
        self.ptr_range = lambda: size


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](*pickle.load(sys.stdin.buffer))))
