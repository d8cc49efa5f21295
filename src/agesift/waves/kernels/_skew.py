"""How skewed the features' noise is, and the side of it that can be trusted to show its size."""

import numpy as np

from agesift.stats._arrays import Floats, column_squares, ratio
from agesift.stats._linear import DEPENDENT


def typical_skewness(noise: Floats) -> float:
    """The root mean square over the columns, which are 0 at their gaps."""
    cubes, counts = np.einsum("ij,ij,ij->j", noise, noise, noise), np.count_nonzero(noise, axis=0)
    squared = ratio(counts * cubes**2, column_squares(noise) ** 3)
    return float(np.sqrt(ratio(squared.sum(), len(squared))))


def short_side_weights(residuals: Floats) -> Floats:
    """For the squares. They keep each column's sum, and move as much of it to the short side as the long side leads by.

    Skewed noise may show none of its long tail at some ages, but never lacks its short side.
    """
    sizes = np.abs(residuals)
    lead = ratio(np.einsum("ij,ij->j", residuals, sizes), column_squares(sizes))
    moved = np.abs(lead)
    short_share = np.maximum((1 - moved) / 2, DEPENDENT)
    weights: Floats = (residuals * lead < 0) * (moved / short_share)
    weights += 1 - moved
    return weights
