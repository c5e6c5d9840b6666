"""Checks a document against the schema, key by key, so that each error has its line."""

import re
from functools import cache
from types import UnionType
from typing import Annotated, Any, Literal, TypeVar, Union, get_args, get_origin

import msgspec
from msgspec import Struct

from tritonpipe.config.document import Document, KeyPath
from tritonpipe.model.errors import InputError, unknown

T = TypeVar("T")

_TYPE_NAMES = re.compile(r"`([a-z |]+)`")
_YAML_WORDS = {
    "array": "a list",
    "bool": "true or false",
    "float": "a number",
    "int": "a whole number",
    "null": "nothing",
    "object": "a mapping",
    "str": "text",
}


def validate(document: Document, shape: type[T]) -> T:
    result: T = _convert(document, document.value, shape, ())
    return result


def _convert(document: Document, value: Any, shape: Any, path: KeyPath) -> Any:
    bare = get_args(shape)[0] if get_origin(shape) is Annotated else shape
    origin, members = get_origin(bare), get_args(bare)
    if origin is list:
        if not isinstance(value, list):
            return [_convert(document, value, members[0], path)]
        return [_convert(document, item, members[0], (*path, at)) for at, item in enumerate(value)]
    if origin in (Union, UnionType) and value is not None and not isinstance(value, dict):
        for option in members:
            if get_origin(option) is list:
                return _convert(document, value, option, path)
    if origin is Literal and value not in members:
        raise unknown(f"value of {_name(path)}", str(value), members, document.place(*path))
    if isinstance(value, dict):
        if origin is dict:
            return _mapping(document, value, members, path)
        for option in members if origin in (Union, UnionType) else (bare,):
            if isinstance(option, type) and issubclass(option, Struct):
                return _section(document, value, option, path)
    try:
        return msgspec.convert(value, shape, strict=False)
    except msgspec.ValidationError as error:
        problem = _TYPE_NAMES.sub(_in_yaml_words, str(error).replace("Expected", "expected"))
        spaced = bare is str and isinstance(value, dict)
        hint = "a space after ':' makes a mapping, so remove it or add quotes" if spaced else ""
        raise InputError(f"{_name(path)}: {problem}", document.place(*path), hint) from None


def _mapping(document: Document, value: dict[str, Any], shapes: Any, path: KeyPath) -> Any:
    _, values = shapes
    return {key: _convert(document, member, values, (*path, key)) for key, member in value.items()}


def _section(document: Document, value: dict[str, Any], shape: type[Struct], path: KeyPath) -> Any:
    fields = _fields(shape)
    given = {}
    for key, member in value.items():
        # Top-level `x-` keys are a place to define anchors.
        if key not in fields and (path or not key.startswith("x-")):
            raise unknown("key", key, fields, document.place(*path, key))
        if key in fields and member is not None:
            given[fields[key].name] = _convert(document, member, fields[key].type, (*path, key))
    for key, field in fields.items():
        if field.required and field.name not in given:
            raise InputError(f"{_name(path)} needs the key '{key}'", document.place(*path))
    return shape(**given)


@cache
def _fields(shape: type[Struct]) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(shape)}


def _name(path: KeyPath) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in path)
    return "".join(steps).lstrip(".") or "the file"


def _in_yaml_words(types: re.Match[str]) -> str:
    return " or ".join(_YAML_WORDS.get(name, name) for name in types[1].split(" | "))
