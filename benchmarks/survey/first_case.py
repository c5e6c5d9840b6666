"""A pytest plugin that runs each test until one set of its parameters has launched a kernel."""

from collections import Counter

import pytest
from triton.runtime.jit import JITFunction

MOST_TRIES = 12
tries: Counter[str] = Counter()


@pytest.hookimpl(wrapper=True)
def pytest_runtestloop(session):
    stock = JITFunction.run

    def run(*args, **kwargs):
        tries[test] = MOST_TRIES
        return stock(*args, **kwargs)

    JITFunction.run = run
    for item in session.items:
        test = item.nodeid.partition("[")[0]
        if tries[test] < MOST_TRIES and not item.get_closest_marker("skip"):
            tries[test] += 1
            item.ihook.pytest_runtest_protocol(item=item, nextitem=None)
    session.items.clear()
    return (yield)
