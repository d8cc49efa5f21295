"""Are a cluster's curves stronger than the strongest equally many that noise offers?

No clustering of noise can beat that yardstick, so the null needs no clustering, and holds for any method and k.
"""

from dataclasses import dataclass
from functools import partial
from itertools import starmap

import numpy as np

from agesift.clusters._grouping import centred_curves
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import load_pair
from agesift.parallel._chunks import Runner
from agesift.smoothing._smoother import Smoother, Smoothing
from agesift.stats._arrays import Floats, Indices, Mask, column_squares, ratio
from agesift.stats._resampling import NullCurves, Resampler

# Curves are read at this many quantiles of the ages, so that a thinly sampled end counts for little.
QUANTILES = 25
# Sizes in between are held to the next smaller one, which is stricter.
SIZES = 200


@dataclass(frozen=True)
class Tested:
    p_all: float
    p_clusters: Floats


class Strength:
    """A curve's strength is its mean square in the feature's SDs: about the share of variance that it explains."""

    def __init__(self, cohort: Cohort, smoothing: Smoothing, labels: Indices, runner: Runner) -> None:
        self._load, self._runner, self._used = partial(load_pair, cohort), runner, labels > 0
        self._smoother = Smoother(cohort, np.quantile(cohort.age, (np.arange(QUANTILES) + 0.5) / QUANTILES), smoothing)
        self._sizes = np.unique(np.geomspace(1, self._used.sum(), SIZES).round().astype(np.intp))
        self._observed = np.hstack(list(runner.map("Smoothing", lambda chunk: self._of(*self._load(chunk)))))
        members = np.bincount(labels)[1:]
        self.of_clusters: Floats = np.bincount(labels, self._observed[0])[1:] / members
        self._places = np.searchsorted(self._sizes, members, side="right") - 1

    def _of(self, values: Floats, mask: Mask) -> Floats:
        curves = centred_curves(self._smoother, values, mask)
        unknown = np.isnan(curves)
        np.putmask(curves, unknown, 0.0)
        return ratio(column_squares(curves), QUANTILES - unknown.sum(axis=0))[None]

    def _strongest(self, strengths: Floats) -> Floats:
        """The root mean strength of the strongest features, at each size."""
        totals = np.sort(strengths[0, self._used])[::-1].cumsum(dtype=float)
        roots: Floats = np.sqrt(totals[self._sizes - 1] / self._sizes)
        return roots

    def test(self, resampler: Resampler, count: int) -> Tested:
        observed = self._strongest(self._observed)
        per_feature = resampler.on_resamples(partial(starmap, self._of))
        resampled = resampler.run(count, self._runner, self._load, per_feature, self._strongest, 1)
        # Resampled strengths are stored in single precision.
        null = NullCurves.of(observed, resampled, least_sd=1e-4, two_sided=False)
        deviations = null.deviations(np.sqrt(self.of_clusters), self._places)
        return Tested(null.p(float(null.deviations(observed).max())), np.array([null.p(value) for value in deviations]))
