"""Takes Triton kernels through the real compilers, with no device."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tritonpipe.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The API loads on first use, since workers and commands import this package too."""
        api = import_module("tritonpipe.api")
        if name != "__all__" and name not in api.__all__:
            raise AttributeError(f"module 'tritonpipe' has no attribute '{name}'")
        return getattr(api, name)

    def __dir__() -> list[str]:
        return list(import_module("tritonpipe.api").__all__)
