"""False discovery rates."""

import numpy as np

from agesift.stats.arrays import Floats


def benjamini_hochberg(p: Floats) -> Floats:
    """q-values over the tests that could be made; NaN stays NaN."""
    tested = np.flatnonzero(~np.isnan(p))
    descending = tested[np.argsort(-p[tested])]
    q = np.full(len(p), np.nan)
    q[descending] = np.minimum.accumulate(p[descending] * len(tested) / np.arange(len(tested), 0, -1))
    return q
