"""Which views of a storage count as overlapping, against the elements that they really hold."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from tritonpipe.fixes.analysis.overlap import overlaps
from tritonpipe.model.launch import Launch, Tensor

WHOLE = np.arange(4 * 6 * 8, dtype=np.int32).reshape(4, 6, 8)


def overlap(first, second):
    def tensor(view):
        strides = tuple(step // 4 for step in view.strides)
        return Tensor("i32", view.shape, strides, int(view.flat[0]), "whole", WHOLE.nbytes)

    return list(overlaps(Launch(tensors={"a": tensor(first), "b": tensor(second)})))


def slices(size):
    return st.builds(slice, st.integers(0, size - 1), st.none(), st.integers(1, 3)) | st.builds(
        slice, st.integers(1, size)
    )


VIEWS = st.tuples(*map(slices, WHOLE.shape)).map(WHOLE.__getitem__)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(VIEWS, VIEWS)
def test_views_that_share_an_element_overlap(first, second):
    assert overlap(first, second) or not np.intersect1d(first, second).size


def test_columns_of_a_fused_projection_do_not():
    assert not overlap(WHOLE[:, :2], WHOLE[:, 2:4])
    assert overlap(WHOLE[:, :2], WHOLE[:, :4]) == [("a", "b", True)]
