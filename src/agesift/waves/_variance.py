"""Does each feature, or the cohort as a whole, grow more variable with age?"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import stdtr, stdtrit

from agesift._level import LEVEL
from agesift._wording import counted, format_p
from agesift.cohort._design import split
from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Flags, Floats, Indices, Mask, ratio
from agesift.stats._fdr import benjamini_hochberg
from agesift.stats._splines import natural_spline
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves.kernels._feature_tests import FeatureTest
from agesift.waves.kernels._moderation import Prior
from agesift.waves.kernels._nested import Nested
from agesift.waves.kernels._weights import expected_squares, shared_freedom
from agesift.waves.rivals._catalogue import Kind
from agesift.waves.rivals._ladder import Ladder
from agesift.waves.rivals._values import is_limited


@dataclass(frozen=True)
class Variance:
    """`change` is that of the features' mean noise variance from the youngest age to the oldest, over its mean."""

    change: float
    p: float
    n_rising: int
    n_falling: int

    @property
    def sentence(self) -> str:
        if np.isnan(self.p):
            return "Variance could not be tested against age."
        whole = f"No evidence that the variance as a whole changes with age ({format_p(self.p)})."
        if self.p <= LEVEL:
            whole = (
                f"The variance as a whole {'rises' if self.change > 0 else 'falls'} with age ({format_p(self.p)}), "
                f"along a line that changes by {abs(self.change):.0%} of its mean over the ages."
            )
        return (
            f"{whole} At a false discovery rate of 5%, it rises in {counted(self.n_rising, 'feature')} and falls in "
            f"{self.n_falling:,}."
        )


@dataclass(frozen=True)
class _Sums(Additive):
    """Each sample's squared residuals, in their features' variances, and how many it has."""

    squares: Floats
    counts: Floats
    features: float


def _all_agree(tests: Sequence[Floats]) -> Floats:
    """From several changes and p-values: the first change, and a p-value that needs them all, in its direction."""
    change = tests[0][0]
    p = np.max([np.where(other * change > 0, np.nan_to_num(own, nan=1.0), 1.0) for other, own in tests], axis=0)
    return np.array([change, np.maximum(p, tests[0][1])])


class _Spread:
    """Squared residuals from the rich spline against age (Koenker). Unlike their sizes, they allow any skew."""

    def __init__(self, frame: Assessment, wanted: Flags) -> None:
        self._study, self._wanted, self._runner = frame.study, wanted, frame.runner
        self._roots, spline = frame.study.roots[:, None], natural_spline(frame.study.age, frame.model.rich_knots)
        self._means = Nested([np.hstack([frame.study.null, spline]) * self._roots])
        # A sample that the fit passes through says nothing of the variance.
        self._rows = self._means.freedom(0) > 0
        kept, self._freedom = frame.study.only(self._rows), self._means.freedom(0)[self._rows]
        # Large units lose more to the fit, by as much as their samples' noise is shared. Both extremes are tested.
        self._freedoms = [self._freedom]
        if kept.units.repeated:
            shared = shared_freedom(self._means.basis, frame.study.units)[self._rows]
            self._freedoms.append(np.maximum(shared, tuning.LEAST_SHARE * self._freedom))
        roots = self._roots[self._rows]
        self._trend = Nested([kept.flat * roots, (kept.age - frame.study.age.mean())[:, None] * roots])
        self.is_possible = self._trend.widths[0] < self._trend.widths[1] < len(kept.age) - 1
        if self.is_possible:
            self._test = FeatureTest(self._trend, 0, 1, 1, kept.units, 1.0, Prior())
            self._per_score = np.ptp(kept.age) / (self._trend.basis[:, -1] @ (kept.age * roots[:, 0]))

    def _tested(self, variances: Floats, mask: Mask) -> Floats:
        """The changes across the ages, and their p-values."""
        fit = self._trend.fit(variances / self._roots[self._rows], mask)
        # The residuals correlate, and so their squares hold only as much as their degrees of freedom.
        kept, df = self._freedom.mean(), np.minimum(fit.df(1), self._study.units.count - 1)
        t = stdtrit(df, self._test.p_values(fit, fit.total) / 2) * np.sqrt(kept)
        p = 2 * stdtr(np.minimum(kept * fit.counts - self._trend.widths[1], df).clip(min=1), -np.abs(t))
        return np.array([fit.coefficients(1)[-1] * self._per_score, p])

    def _work(self, features: Columns) -> tuple[Floats, _Sums]:
        values = self._study.values(features)
        limited = is_limited(values)
        loaded = split(values, may_have_gaps=self._study.has_gaps)
        fit = self._means.fit(loaded.shifted * self._roots, loaded.mask)
        used = self._wanted[features] & (fit.rss(0) > 0) & (self._study.is_straightened | ~limited)
        squares, mask = np.square(fit.standardised(0)[self._rows]), None if fit.mask is None else fit.mask[self._rows]
        counts = np.full(len(squares), float(used.sum())) if mask is None else mask @ used
        found = np.where(
            used, _all_agree([self._tested(squares / own[:, None], mask) for own in self._freedoms]), np.nan
        )
        return found, _Sums(squares @ used, counts, float(used.sum()))

    def run(self) -> Floats:
        """The changes and p-values: those of the features, and last that of the cohort."""
        parts, sums = self._runner.gather("Testing variances", self._work)
        if not sums.features:
            return np.column_stack([*parts, [np.nan] * 2])
        mask, tests = 1.0 * (sums.counts > 0)[:, None], []
        for freedom in self._freedoms:
            expected = expected_squares(freedom, sums.counts, sums.features)
            # Dividing by a feature's own variance biases heavy-tailed noise, by up to a sample's leverage.
            bias = ratio(expected, sums.counts) - expected.sum() / sums.counts.sum()
            tests += [
                self._tested((ratio(sums.squares, expected) + sign * bias)[:, None] * mask, mask) for sign in (0, -1, 1)
            ]
        return np.column_stack([*parts, _all_agree(tests)])


def _with_gaps_at_a_limit(ladder: Ladder) -> Indices:
    """The features whose spread is cut off by gaps that stand for extreme values."""
    given = ladder.given
    if given.study.has_gaps and not ladder.thorough_frames()[-1].study.has_gaps:
        return np.flatnonzero(given.features["n"] < (1 - LEVEL) * len(given.model.scales))
    return np.empty(0, dtype=np.intp)


def find_variance(ladder: Ladder) -> tuple[Variance, pd.DataFrame]:
    """A trend must hold, in the same direction, under every rival: on a raw scale, variance follows the mean."""
    wanted = ladder.given.features["note"] == 0
    spread = _Spread(ladder.shown, wanted)
    change, p = np.full((2, len(wanted) + 1), np.nan)
    if spread.is_possible and not ladder.claim.confounded:
        change, p = spread.run()
    if p[-1] <= LEVEL or (benjamini_hochberg(p[:-1]) <= LEVEL).any():
        wanted = ~np.isnan(p[:-1])
        if (cut_off := _with_gaps_at_a_limit(ladder)).size:
            wanted[cut_off] = False
            change, p = _Spread(ladder.shown, wanted).run()
        for frame in ladder.thorough_frames()[len(ladder.frames(Kind.SHAPE_BY_DESIGN)) :]:
            spread = _Spread(frame, wanted)
            change, p = _all_agree(
                [np.array([change, p]), spread.run() if spread.is_possible else np.zeros((2, len(p)))]
            )
    q = benjamini_hochberg(p[:-1])
    rising, falling = (int(np.count_nonzero((q <= LEVEL) & (sign * change[:-1] > 0))) for sign in (1, -1))
    table = pd.DataFrame({"variance_change": change[:-1], "p_variance": p[:-1], "q_variance": q})
    return Variance(float(change[-1]), float(p[-1]), rising, falling), table
