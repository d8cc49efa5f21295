"""What is told of each feature once the verdict stands. It takes one more pass."""

from dataclasses import dataclass

import numpy as np

from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Floats, Indices
from agesift.waves._assessment import Assessment
from agesift.waves._claim import Claim
from agesift.waves._curves import BestCurves
from agesift.waves._modules import Modules
from agesift.waves._share import Share, Shares, ShareSums

CURVE_POINTS = 31
# The report shows up to so many values. It thins the samples first, within these limits, and then the features.
MOST_SHOWN, FEWEST_SAMPLES_SHOWN, MOST_SAMPLES_SHOWN = 1_000_000, 150, 500


@dataclass(frozen=True)
class Gallery:
    """The adjusted values, samples x features, of the features at `positions`. Many samples are thinned evenly."""

    positions: Indices
    ages: Floats
    values: Floats


@dataclass(frozen=True)
class _Sums(Additive):
    """`by_module` has the squared slopes at each age, weighted by one over their modules' sizes."""

    by_module: Floats
    weights: float
    shares: ShareSums


class Description:
    """`curves` is features x `ages`."""

    def __init__(self, frame: Assessment, ranked: Indices) -> None:
        self._frame, age = frame, frame.model.study.age
        self._modules, self._shares, self._curves = Modules(frame.model), Shares(frame.model), BestCurves(frame.model)
        self.ages = np.unique(age)
        if len(self.ages) > CURVE_POINTS:
            self.ages = np.linspace(age[0], age[-1], CURVE_POINTS)
        n_shown = min(int(np.clip(MOST_SHOWN // len(ranked), FEWEST_SAMPLES_SHOWN, MOST_SAMPLES_SHOWN)), len(age))
        self._rows = np.linspace(0, len(age) - 1, n_shown).round().astype(np.intp)
        self._is_shown = np.isin(np.arange(frame.study.n_features), ranked[: MOST_SHOWN // (n_shown + len(self.ages))])

        parts, self._sums = frame.runner.gather("Describing features", self._work)
        self.module_sizes, self.explained, curves, values = (np.hstack(own) for own in zip(*parts, strict=True))
        self.curves, self.gallery = curves.T, Gallery(np.flatnonzero(self._is_shown), age[self._rows], values)

    def _work(self, features: Columns) -> tuple[tuple[Floats, ...], _Sums]:
        chunk, estimator = self._frame.model.chunk(features), self._frame.rates[0]
        slopes = estimator.slopes(chunk.fit, chunk.usable)
        sizes, (explained, shares) = self._modules.sizes(slopes.residuals, features), self._shares.of(chunk)
        weights = slopes.used / sizes
        curves = np.where(chunk.usable, self._curves.fitted(chunk, self.ages), np.nan)
        shown = self._curves.adjusted(chunk, self._rows)[:, self._is_shown[features]]
        by_module = np.square(estimator.mixing @ slopes.coordinates) @ weights
        return (sizes, explained, curves, shown), _Sums(by_module, float(weights.sum()), shares)

    def nonlinear_share(self, claim: Claim) -> Share:
        return self._shares.nonlinear(self._sums.shares, claim)

    def rate_by_module(self) -> Floats:
        """The rate curve if each module counted once. The noise floor is the same however features are weighted."""
        frame, sums = self._frame, self._sums
        shift = sums.by_module / sums.weights - frame.rates[0].mean_squares(frame.totals.rates[0])
        return np.sqrt(np.maximum(frame.curves[0].squared + shift / frame.curves[0].mean_variance, 0))
