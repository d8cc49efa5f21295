"""Each subject's own straight line, for every feature."""

from dataclasses import dataclass

import numpy as np

from agesift.stats._arrays import Floats, Mask, ratio
from agesift.stats._subjects import Subjects


@dataclass(frozen=True)
class OwnSlopes:
    """Subjects x features. `spreads` are the sums of squares of x, and 0 where there is no slope.

    `residuals` is samples x features, and `df` counts each subject's.
    """

    slopes: Floats
    spreads: Floats
    residuals: Floats
    df: Floats

    @classmethod
    def of(cls, x: Floats, values: Floats, mask: Mask, subjects: Subjects) -> "OwnSlopes":
        measured = np.ones((len(x), 1)) if mask is None else mask
        counts = subjects.totals(measured)
        # From the subject's first sample, so that samples at one x cancel exactly.
        since = (x - x[subjects.first_samples][subjects.codes])[:, None] * measured
        along, centred = (
            (part - ratio(subjects.totals(part), counts)[subjects.codes]) * measured for part in (since, values)
        )
        spreads = subjects.totals(along**2)
        spreads *= spreads > 1e-18 * np.ptp(x) ** 2
        slopes = ratio(subjects.totals(along * centred), spreads)
        df = np.maximum(counts - 1 - (spreads > 0), 0)
        residuals = (centred - along * slopes[subjects.codes]) * (df > 0)[subjects.codes]
        return cls(slopes, np.broadcast_to(spreads, slopes.shape), residuals, np.broadcast_to(df, slopes.shape))
