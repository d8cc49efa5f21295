"""Natural cubic splines."""

import numpy as np

from agesift.stats._arrays import Floats

# With more knots, truncated powers are too nearly dependent. The basis that replaces them holds between the knots only.
MOST_POWERS = 16


def spline_knots(x: Floats, df: int) -> Floats:
    """Knots at quantiles of the distinct values, so that ties cannot make two coincide."""
    distinct = np.unique(x)
    knots: Floats = np.quantile(distinct, np.linspace(0.0, 1.0, min(df + 1, len(distinct))))
    return knots


def natural_spline(x: Floats, knots: Floats) -> Floats:
    """A basis without intercept, one column fewer than knots. The first column is the straight line."""
    span = knots[-1] - knots[0]
    x, knots = (x - knots[0]) / span, (knots - knots[0]) / span
    if len(knots) > MOST_POWERS:
        from scipy.interpolate import CubicSpline

        humps = CubicSpline(knots, np.eye(len(knots))[:, 1:-1], bc_type="natural")
        return np.column_stack([x, humps(x.clip(0, 1))])
    beyond = np.maximum(x[:, None] - knots, 0.0)
    cubes = beyond * beyond * beyond
    divided = (cubes[:, :-1] - cubes[:, -1:]) / (knots[-1] - knots[:-1])
    return np.column_stack([x, divided[:, :-1] - divided[:, -1:]])
