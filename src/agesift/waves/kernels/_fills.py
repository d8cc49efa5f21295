"""Values that were filled in under a detection limit, and are not all tied at the lowest.

A limit for each plate leaves several piles of ties. Random imputation, or a normalisation after the filling, leaves a
cluster that stands apart.
"""

import numpy as np
from scipy.special import bdtrc, fdtri

from agesift._level import LEVEL
from agesift.stats._arrays import Flags, Floats, Indices, ratio
from agesift.waves import _tuning as tuning


def _highest_pile(ordered: Floats, window: int) -> Indices:
    """The position of its last value, or -1."""
    spacings, places = np.diff(ordered, axis=0), np.arange(len(ordered))[:, None]
    ends = np.zeros(ordered.shape, dtype=bool)
    ends[tuning.FEWEST_FILLED : -2 * window] = (ordered[tuning.FEWEST_FILLED :] == ordered[: -tuning.FEWEST_FILLED])[
        : -2 * window
    ]
    # Rounded values are tied everywhere, and most where they are densest.
    last = np.where(ends, places, -1).max(axis=0)
    above = places[1:] > last
    distinct = ratio(((spacings > 0) & above).sum(axis=0), above.sum(axis=0))
    return np.where(distinct > 1 - LEVEL, last, -1)


def _widest_gap(ordered: Floats, window: int, expected: bool) -> Indices:
    """The position of the last value under it, or -1 if chance would give so wide a one and none is `expected`.

    Under a smooth density the spacings are locally exponential, so ratios of their sums follow the F distribution.
    """
    width = max(int(window * tuning.WINDOW_SHARE), 1)
    starts = np.arange(tuning.FEWEST_FILLED, len(ordered) - 2 * window)
    if not len(starts):
        return np.full(ordered.shape[1], -1)
    reach = np.minimum(starts, window)
    below = (ordered[starts] - ordered[starts - reach]) / reach[:, None]
    beyond = (ordered[starts + width + window] - ordered[starts + width]) / window
    ratios = ratio((ordered[starts + width] - ordered[starts]) / width, np.maximum(below, beyond))
    limit = 1.0 if expected else fdtri(2 * width, 2 * window, 1 - 2 * LEVEL / len(starts))
    best, features = starts[ratios.argmax(axis=0)], np.arange(ordered.shape[1])
    within = np.diff(ordered[best + np.arange(width + 1)[:, None], features], axis=0).argmax(axis=0)
    rounded = (np.diff(ordered[-2 * window :], axis=0) == 0).mean(axis=0) > 2 * tuning.WINDOW_SHARE
    return np.where((ratios.max(axis=0) > limit) & ~rounded, best + within, -1)


def fill_limits(values: Floats, *, expected: bool = False) -> Floats:
    """Each feature's highest value that looks filled in; minus infinity if none does."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    limits = np.full(len(counts), -np.inf)
    for count in np.unique(counts[counts > 3 * tuning.FEWEST_FILLED]):
        alike: Flags = counts == count
        own, window = ordered[:count, alike], max(int(tuning.WINDOW_SHARE * count), tuning.FEWEST_FILLED)
        last = np.maximum(_highest_pile(own, window), _widest_gap(own, window, expected))
        limits[alike] = np.where(last >= 0, own[last, np.arange(len(last))], -np.inf)
    return limits


def filled_share(values: Floats) -> float:
    """Of the features, whose filled-in values are not all tied at the lowest; 0 if chance could give so many."""
    filled = fill_limits(values) > np.fmin.reduce(values)
    return float(filled.mean()) if bdtrc(filled.sum() - 1, len(filled), LEVEL) <= LEVEL**2 else 0.0


def _count_tied_only_low(values: Floats) -> int:
    """The features with a tie in their lowest third, above their lowest value, and none in their highest third."""
    ordered, counts = np.sort(values, axis=0), (~np.isnan(values)).sum(axis=0)
    is_tie, ranks = ordered[1:] == ordered[:-1], np.arange(1, len(values))[:, None]
    low = is_tie & (3 * ranks <= counts) & (ordered[1:] > ordered[0])
    return int(np.sum(low.any(axis=0) & ~(is_tie & (3 * ranks >= 2 * counts)).any(axis=0)))


def has_several_floors(values: Floats) -> bool:
    """This needs no pile in any one feature, so a few samples can show it. Rounding would tie high values too."""
    low = _count_tied_only_low(values)
    return low >= tuning.FEATURES_PER_DF and low >= tuning.LOPSIDED_TIES * _count_tied_only_low(-values)


def tied_at_fills(values: Floats, *, expected: bool) -> Floats:
    return np.maximum(values, fill_limits(values, expected=expected))
