"""Two-sided p-values of t statistics by interpolation, for the millions of tests in a resampled null."""

from functools import cache

import numpy as np
from scipy.special import stdtr

from agesift.stats._arrays import Floats

# The nodes are even in t / (t + BEND). Down to p = 1e-7, the relative error is under 0.2%.
NODES = 4096
BEND = 4.0
# Degrees of freedom whose inverses differ by less than this share a table.
INVERSE_DF_STEP = 1e-5


@cache
def _table(rounded_inverse_df: int) -> Floats:
    share = np.arange(NODES) / NODES
    df = round(1 / (rounded_inverse_df * INVERSE_DF_STEP)) if rounded_inverse_df else np.inf
    # After the infinite t comes the place for an absent one.
    return np.append(2 * stdtr(df, -BEND * share / (1 - share)), [0.0, 0.0, np.nan, np.nan])


def quick_p(t: Floats, df: Floats) -> Floats:
    """NaN stays NaN. `df` holds whole numbers or infinity, and broadcasts to `t`."""
    keys = np.rint(1 / (np.maximum(df, 1) * INVERSE_DF_STEP)).astype(np.intp)
    least = keys.min()
    keys -= least
    present = np.bincount(keys.ravel()) > 0
    tables = np.concatenate([_table(key) for key in (least + np.flatnonzero(present)).tolist()])
    starts = (np.cumsum(present) - 1) * (NODES + 4)
    place = np.fmin(NODES - NODES * BEND / (np.abs(t) + BEND), NODES + 2)
    node = place.astype(np.intp)
    place -= node
    node += starts[keys]
    below = tables[node]
    p: Floats = below + place * (tables[1:][node] - below)
    return p
