import numpy as np

from tritonpipe.worker.prove.differences import Mismatch, allow_tolerance


def test_rounding_does_not_excuse_another_infinity_or_nan():
    inf, nan = np.inf, np.nan
    pairs = [(1, 1 + 2**-23), (inf, inf), (nan, nan), (inf, nan), (-inf, inf), (nan, inf), (inf, 1)]
    found = Mismatch("out", np.arange(len(pairs)), *np.array(pairs, np.float32).T)
    with np.errstate(invalid="ignore"):
        allow_tolerance([found], 1e-4)
    assert list(found.offsets) == [3, 4, 5, 6]
