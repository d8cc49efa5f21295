"""Values that were filled in under a detection limit, and are not all tied at the lowest.

A limit for each plate leaves several piles of ties. Random imputation, or a normalisation after the filling, leaves a
cluster that stands apart.
"""

import numpy as np
import pandas as pd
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


def has_several_floors(values: Floats) -> bool:
    """Whether the same pairs of samples have tied low values in feature after feature, as those of one plate would.

    Rounding ties any two. This needs no pile in one feature, so a few samples can show it.
    """
    some = np.linspace(0, len(values) - 1, min(len(values), tuning.FEW_UNITS)).round().astype(int)
    frame = pd.DataFrame(values)
    low = frame.where((frame > frame.min()) & (frame <= frame.median())).to_numpy()[some]
    ties = np.sort((low[:, None] == low).sum(axis=2)[np.triu_indices(len(low), 1)])
    is_repeated = ties @ ties > tuning.REPEATED_TIES * ties.sum()
    return bool(is_repeated and ties[: len(ties) // 2].sum() <= LEVEL * ties.sum())


def tied_at_fills(values: Floats, *, expected: bool) -> Floats:
    return np.maximum(values, fill_limits(values, expected=expected))
