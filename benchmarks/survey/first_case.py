"""A pytest plugin that runs each test until one set of its parameters has launched a kernel."""

from collections import Counter

import pytest
from triton.runtime.jit import KernelInterface

MOST_TRIES = 12
tries: Counter[str] = Counter()


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    stock = KernelInterface.__getitem__

    # This returns before the launch, so no error is blamed on a line of this file.
    def with_grid(kernel, grid):
        tries[test] = MOST_TRIES
        return stock(kernel, grid)

    KernelInterface.__getitem__ = with_grid
    for item in session.items:
        test = item.nodeid.partition("[")[0]
        if tries[test] < MOST_TRIES and not item.get_closest_marker("skip"):
            tries[test] += 1
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
    session.items.clear()
    return (yield)
