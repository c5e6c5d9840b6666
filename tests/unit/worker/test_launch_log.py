from hypothesis import given
from hypothesis import strategies as st

from tritonpipe.model.launch import Launch, Tensor
from tritonpipe.model.location import Location
from tritonpipe.worker.capture.launch_log import MAX_DISTINCT, LaunchLog


def launch(n, rows=1, line=1, storage="x"):
    tensor = Tensor("fp32", (rows, n), (n, 1), 0, storage, 4 * rows * n)
    return Launch(Location("s.py", line), (n, rows), {"n": n}, {"x": tensor})


def logged(launches):
    log = LaunchLog()
    for one in launches:
        log.add(one)
    return log


def test_equal_launches_are_counted():
    with_nan = [Launch(args={"scale": float("nan")}) for _ in range(2)]
    log = logged([launch(8), launch(16), launch(8), *with_nan])
    assert ([kept.count for kept in log.launches], log.omitted) == ([2, 1, 2], 0)


@given(st.lists(st.tuples(st.integers(1, 999), st.integers(1, 99)), min_size=100, max_size=200))
def test_the_extremes_of_every_size_are_kept(sizes):
    launches = [launch(*pair) for pair in sizes]
    log = logged(launches)
    for measure in (
        lambda one: one.grid[0],
        lambda one: one.grid[1],
        lambda one: one.programs,
        lambda one: one.tensors["x"].span,
    ):
        for extreme in (min, max):
            assert extreme(map(measure, log.launches)) == extreme(map(measure, launches))
    assert sum(kept.count for kept in log.launches) + log.omitted == len(sizes)


def test_a_growing_size_does_not_grow_the_log_and_no_site_or_overlap_is_lost():
    rare = [launch(500, line=2), launch(500, storage="other")]
    log = logged([*map(launch, range(1, 5000)), *rare, launch(5000)])
    assert len(log.launches) <= MAX_DISTINCT + 3
    assert log.launches[-3:] == (*rare, launch(5000))
