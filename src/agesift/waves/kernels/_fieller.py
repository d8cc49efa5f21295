"""The interval of a ratio of two estimates."""

import numpy as np

from agesift.stats._arrays import Floats


def ratio_interval(estimates: Floats, covariance: Floats, critical: float) -> tuple[float, float]:
    """Of the first over the second (Fieller). Unbounded unless the second is clearly positive."""
    form = np.outer(estimates, estimates) - critical**2 * covariance
    if not (estimates[1] > 0 and form[1, 1] > 0):
        return -np.inf, np.inf
    reach = np.sqrt(max(form[0, 1] ** 2 - form[0, 0] * form[1, 1], 0.0))
    return float((form[0, 1] - reach) / form[1, 1]), float((form[0, 1] + reach) / form[1, 1])
