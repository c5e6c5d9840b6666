"""Every kind of request that a worker answers."""

import importlib
import inspect

from support import ROOT
from tritonpipe.worker.rpc.messages import Request

_MODULES = [
    importlib.import_module(f"tritonpipe.worker.{path.parent.name}.messages")
    for path in sorted(ROOT.glob("tritonpipe/worker/*/messages.py"))
]
REQUESTS = [
    cls
    for module in _MODULES
    for _, cls in inspect.getmembers(module, inspect.isclass)
    if cls.__module__ == module.__name__ and issubclass(cls, Request) and hasattr(cls, "handler")
]
