"""Loads sources as the planner does, for the tests of `tritonpipe.sources`."""

from tritonpipe.backends import backend_of, parse_target
from tritonpipe.config.pipeline import Entry
from tritonpipe.execution.pool import LocalPool
from tritonpipe.sources.context import Context
from tritonpipe.sources.load import load
from tritonpipe.store.store import Store
from tritonpipe.toolchains.find import find
from tritonpipe.toolchains.task import Limits

FILL = """\
import triton
import triton.language as tl

@triton.jit
def fill(out, n, B: tl.constexpr):
    r = tl.program_id(0) * B + tl.arange(0, B)
    tl.store(out + r, 1.0, mask=r < n)

pointer = triton.MockTensor(tl.float32)
"""
"""Nine lines that define a kernel, and need no torch."""


def load_source(path, target="cuda:90", seconds=120, overlay=None, allow_writes=False, **settings):
    """The cache lies beside the source."""
    target = parse_target(target)
    (toolchain,) = find(backend_of(target).distributions[0])
    store = Store(path.parent / ".cache")
    context = Context(
        target,
        toolchain,
        {},
        Limits(seconds),
        store,
        LocalPool(),
        overlay or {},
        allow_writes=allow_writes,
    )
    return load([Entry(source=str(path), **settings)], context)
