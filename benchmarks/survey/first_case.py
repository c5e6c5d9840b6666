"""A pytest plugin that keeps the first set of parameters of each test, of those that would run."""


def pytest_collection_modifyitems(items):
    first = {}
    for item in items:
        if not item.get_closest_marker("skip"):
            first.setdefault(item.nodeid.partition("[")[0], item)
    items[:] = first.values()
