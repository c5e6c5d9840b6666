"""The exception that Triton would raise for a kernel that does not compile or fit."""

import importlib
from typing import Any

from triton.compiler import errors
from triton.runtime.errors import OutOfResources

from tritonpipe.worker.emulate.messages import Refused


def triton_error(refused: Refused) -> Exception:
    """Of the class that Triton raises, since autotuners and tests catch it by that."""
    later_stage = getattr(errors, "MLIRCompilationError", None) or getattr(
        importlib.import_module("triton.runtime.errors"), "PTXASError", RuntimeError
    )
    base: Any = {
        "frontend": errors.CompilationError,
        "static-assert": errors.CompileTimeAssertionFailure,
        "compiler": later_stage,
        "device": OutOfResources,
    }[refused.by]
    members = {"__init__": lambda _: None, "__str__": lambda _: refused.message}
    error: Exception = type(base.__name__, (base,), members)()
    vars(error).update(message=refused.message, error_message=refused.message, src=None, node=None)
    return error
