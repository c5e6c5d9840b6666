"""Checks a kernel's types and values against its function's parameters."""

import re

from msgspec.structs import replace

from tritonpipe.model.bundle import ArgumentType, Parameter, Value
from tritonpipe.model.errors import InputError, nearest, unknown
from tritonpipe.model.kernel import Kernel
from tritonpipe.model.location import Location

_TYPES = (
    *(f"{sign}{bits}" for sign in "iu" for bits in (1, 8, 16, 32, 64)),
    *("fp16", "bf16", "fp32", "fp64", "fp8e4nv", "fp8e4b8", "fp8e4b15", "fp8e5", "fp8e5b16"),
)
_OTHER_NAMES = {
    "bool": "i1",
    "int": "i32",
    "long": "i64",
    "half": "fp16",
    "float": "fp32",
    "double": "fp64",
    "bfloat16": "bf16",
    "float8_e4m3fn": "fp8e4nv",
    "float8_e5m2": "fp8e5",
}
_HINTS = ("16", "1", "2gb")


def completed(kernel: Kernel) -> Kernel:
    """The kernel with its types in Triton's spelling and in order, and its defaults filled."""
    if kernel.bundle is None:
        return kernel
    parameters = {parameter.name: parameter for parameter in kernel.bundle.parameters}
    for section, names in (("signature", kernel.signature), ("constexprs", kernel.constexprs)):
        for name in names:
            if name not in parameters:
                place = kernel.place_of(f"{section}.{name}")
                raise unknown(f"argument of {kernel.bundle.name}", name, parameters, place)
    if not kernel.recorded:
        _check_args(kernel, parameters)
        _check_numbers(kernel)
    signature: dict[str, ArgumentType] = {}
    constexprs: dict[str, Value] = {}
    for name, parameter in parameters.items():
        kind = _type_of(kernel, parameter)
        if kind is not None:
            signature[name] = kind
        if name in kernel.constexprs:
            constexprs[name] = kernel.constexprs[name]
        elif kind is None and name not in kernel.swept:
            constexprs[name] = _default(kernel, parameter)
    return replace(kernel, signature=signature, constexprs=constexprs)


def _check_args(kernel: Kernel, parameters: dict[str, Parameter]) -> None:
    """`args` may also name sizes that only the grid uses."""
    stated = [(f"args.{name}", name) for name in kernel.args]
    for at, launch in enumerate(kernel.launches):
        stated += [(f"launches.{at}", name) for name in launch.args]
    axes = [*(kernel.grid or ()), *(axis for own in kernel.launches for axis in own.grid or ())]
    in_grid = re.findall(r"\w+", " ".join(map(str, axes)))
    for key, name in stated:
        if name.partition(".")[0] not in parameters and name not in in_grid:
            raise unknown("argument", name, parameters, kernel.place_of(key))


def _check_numbers(kernel: Kernel) -> None:
    """To Triton, `"0"` would be true and `2**10` no size."""
    written = [("constexprs", name, value) for name, value in kernel.constexprs.items()]
    for name, values in kernel.swept.items():
        written += [("matrix", name, value) for value in values]
    for section, name, value in written:
        if isinstance(value, str) and re.fullmatch(r"-?\d[\d.*/<+ ]*", value):
            message = f"'{name}' is the text '{value}', not a number"
            hint = "write a number, with no quotes and no arithmetic"
            raise InputError(message, kernel.place_of(f"{section}.{name}"), hint)


def _type_of(kernel: Kernel, parameter: Parameter) -> ArgumentType | None:
    """None for a constexpr. A value under `constexprs` or `matrix` makes any argument one."""
    name = parameter.name
    written = kernel.signature.get(name, "constexpr")
    if written == "constexpr":
        return None
    place = kernel.place_of(f"signature.{name}")
    if parameter.constexpr:
        message = f"'{name}' is a tl.constexpr, which has a value and no type"
        raise InputError(message, place, "move it to `constexprs`")
    if not isinstance(written, list | tuple) and name in kernel.constexprs | kernel.swept:
        raise InputError(f"'{name}' has both a type and a value", place, "remove one of them")
    return normalised(written, place)


def _default(kernel: Kernel, parameter: Parameter) -> Value:
    if parameter.has_default and (parameter.constexpr or parameter.default is None):
        return parameter.default
    name = parameter.name
    if parameter.constexpr:
        hint = f"add it to `constexprs` or `matrix`: {{{name}: 128}}"
        if near := nearest(name, kernel.swept):
            hint = f"the matrix has a name like it: {near}"
        place = kernel.place_of("constexprs" if kernel.constexprs else "matrix")
        raise InputError(f"the constexpr '{name}' of {kernel.name} has no value", place, hint)
    message = f"the signature of {kernel.name} misses the argument '{name}'"
    hint = f'give its type, as in {name}: "*fp32" or {name}: i32'
    raise InputError(message, kernel.place_of("signature"), hint)


def normalised(written: ArgumentType, place: Location | None = None) -> ArgumentType:
    """`*float32:16` becomes `*fp32:16`."""
    if isinstance(written, list | tuple):
        return [normalised(member, place) for member in written]
    if not isinstance(written, str):
        hint = 'types look like i32 or "*fp32:16"; a value goes under `args` or `constexprs`'
        raise InputError(f"{written!r} is not a type", place, hint)
    if written == "constexpr" or written.startswith("tensordesc"):
        return written
    kind, *hints = "".join(written.lower().split()).split(":")
    pointer = next(prefix for prefix in ("*k", "*", "") if kind.startswith(prefix))
    scalar = scalar_type(kind.removeprefix(pointer), place)
    is_integer = not pointer and scalar.startswith(("i", "u"))
    for hint in hints:
        if hint not in _HINTS or (hint == "1" and not is_integer):
            help = "':16' means divisible by 16, and ':1' that an integer is equal to 1"
            raise InputError(f"unknown hint ':{hint}' for {pointer}{scalar}", place, help)
    return ":".join([pointer + scalar, *hints])


def scalar_type(written: str, place: Location | None) -> str:
    name = written.removeprefix("tl.").removeprefix("torch.")
    name = _OTHER_NAMES.get(name, name)
    for long, short in (("float", "fp"), ("uint", "u"), ("int", "i"), ("f", "fp")):
        name = re.sub(rf"^{long}(?=\d)", short, name)
    if name not in _TYPES:
        raise unknown("type", written, _TYPES, place)
    return name
