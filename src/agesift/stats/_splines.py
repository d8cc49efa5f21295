"""Natural cubic splines."""

import numpy as np

from agesift.stats._arrays import Floats


def spline_knots(x: Floats, df: int) -> Floats:
    """Knots at quantiles of the distinct values, so that ties cannot make two coincide."""
    distinct = np.unique(x)
    knots: Floats = np.quantile(distinct, np.linspace(0.0, 1.0, min(df + 1, len(distinct))))
    return knots


def natural_spline(x: Floats, knots: Floats) -> Floats:
    """A basis without intercept, one column fewer than knots. The first column is the straight line."""
    span = knots[-1] - knots[0]
    x, knots = (x - knots[0]) / span, (knots - knots[0]) / span
    cubes = np.maximum(x[:, None] - knots, 0.0) ** 3
    divided = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([x, divided[:, :-1] - divided[:, -1:]])
