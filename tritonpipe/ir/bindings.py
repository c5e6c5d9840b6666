"""The one module that imports the MLIR Python bindings, which IREE's compiler wheel ships."""

from typing import Any, TypeAlias

from iree.compiler import ir as _ir
from iree.compiler._mlir_libs._mlir import globals as mlir_globals

mlir: Any = _ir
"""Upstream's `mlir.ir`."""
# Otherwise the bindings try to import a Python module for the dialect of each operation visited.
mlir_globals.dialect_search_modules = []

# The wheel has no stubs for these classes.
Operation: TypeAlias = Any
Value: TypeAlias = Any
Block: TypeAlias = Any
Type: TypeAlias = Any
Attribute: TypeAlias = Any


def new_context() -> Any:
    """A context with no dialects, so that IREE's versions of them never verify Triton's IR."""
    context = mlir.Context.__base__()
    context.allow_unregistered_dialects = True
    context.enable_multithreading(False)
    return context
