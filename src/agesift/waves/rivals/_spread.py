"""The rival that blames a change on the spread: where values scatter more, a limit cuts off more and lifts the mean."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtr, ndtri

from agesift._level import CRITICAL_Z, LEVEL
from agesift.cohort._cohort import Cohort
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, column_squares, ratio, row_products
from agesift.stats._fdr import benjamini_hochberg
from agesift.stats._linear import orthonormal
from agesift.stats._splines import natural_spline
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._study import Study
from agesift.waves.kernels._balance import Censored
from agesift.waves.kernels._nested import NestedFit
from agesift.waves.rivals._challenge import Challenge
from agesift.waves.rivals._values import fit_of, gap_lean, is_limited, piled_at_limits, trial_values

CLEAR_Z = 3.0


@dataclass(frozen=True)
class _Balancer:
    """`floor` is one that the features share, or NaN.

    With a `level`, it also flattens the features that the samples' `sds` could lift from their limit, up to `furthest`.
    """

    gaps_are_low: bool
    sds: Floats
    floor: float
    furthest: float
    level: float | None = None
    fills_are_far: bool = False

    def censored(self, values: Floats) -> Censored:
        return _censored(values, self.sds, self.floor, gaps_are_low=self.gaps_are_low)

    def _is_lifted(self, censored: Censored) -> Flags:
        if self.level is None:
            return np.zeros_like(censored.can_balance)
        return censored.is_lifted(self.level, self.furthest, fills_are_far=self.fills_are_far)

    def __call__(self, values: Floats) -> Floats:
        censored = self.censored(values)
        return np.where(self._is_lifted(censored), 0.0, censored.balanced())

    def changes(self, values: Floats) -> Flags:
        censored = self.censored(values)
        return censored.can_balance | self._is_lifted(censored)


def _censored(values: Floats, sds: Floats, floor: float, *, gaps_are_low: bool) -> Censored:
    has_floor, has_ceiling = piled_at_limits(values)
    low = (has_floor & (values == np.fmin.reduce(values))) | (values == floor) | (np.isnan(values) & gaps_are_low)
    return Censored(values, low, has_ceiling & (values == np.fmax.reduce(values)), sds)


def _least_limited(trial: Floats) -> Floats:
    """The features that show the samples' variances best. One that is mostly at its limit shows its mean instead."""
    even = np.ones(len(trial))
    cut = _censored(trial, even, np.nan, gaps_are_low=True).cut
    least = trial[:, cut <= min(float(np.median(cut)), 0.5)]
    return _censored(least, even, np.nan, gaps_are_low=False).at_limits()


def _shared_floor(trial: Floats) -> float:
    """The lowest value, if many features have it. A few samples cannot show a pile in one."""
    lowest = np.fmin.reduce(trial)
    return float(lowest.min()) if np.sum(lowest == lowest.min()) >= tuning.FEATURES_PER_DF else np.nan


def _variances(fit: NestedFit) -> Floats:
    """The samples' own, relative to their mean."""
    noise, counts = fit.standardised(0), len(fit.total) if fit.mask is None else fit.mask.sum(axis=1)
    expected = counts * fit.models.freedom(0)
    variances = np.where(expected > 0, ratio(row_products(noise, noise), expected), 1.0)
    return ratio(variances, variances.mean())


def _rise_with(first: Floats, second: Floats) -> float:
    """The z-value of their rank correlation."""
    correlation = pd.DataFrame({"first": first, "second": second}).corr("spearman").to_numpy()[0, 1]
    return float(np.nan_to_num(correlation) * np.sqrt(len(first) - 1))


def _gaps_with_sds(gaps: Flags, sds: Floats) -> float:
    """A z-value, which is positive if noisier samples lack more of mostly measured features, and less of others."""
    shares = gaps.mean(axis=0)
    products = np.outer(sds - sds.mean(), 0.5 - shares) * (gaps - shares)
    return float(ratio(products.sum(), np.linalg.norm(products)))


def _gaps_are_low(trial: Floats, design: Floats, sds: Floats) -> bool:
    """Whether they lie at low fitted values, in features of a low level, or where a lower tail is lacking."""
    gaps, frame = np.isnan(trial), pd.DataFrame(trial)
    if not gaps.any():
        return False
    shares, skews = gaps.mean(axis=0), frame.skew().to_numpy()
    # As z-values, of which no single one decides among many.
    sides = np.nan_to_num(skews * np.sqrt(len(trial) * (1 - shares) / 6))[shares > 0].clip(-CLEAR_Z, CLEAR_Z)
    signs = [_rise_with(shares, -frame.median().to_numpy()), _rise_with(shares, skews), -gap_lean(trial, design)]
    if sides.sum() > CRITICAL_Z * np.sqrt(len(sides)):
        with_sds = _gaps_with_sds(gaps, sds)
        signs += [with_sds, (with_sds + signs[1]) / np.sqrt(2)]
    return max(signs) > CRITICAL_Z


def _is_clear(last: Assessment, shift: float) -> Flags:
    """The features that change by more than the SDs could make them seem to, whatever a limit does to the values.

    Gaussian noise holds twice the information on its log SD that it does on its mean, and no statistic has more.
    However steep one feature's own SD is, a limit lets it explain under half of that feature's variance.
    """
    z = -ndtri(np.fmin.reduce(last.features["age"]) / 2) - np.sqrt(2 * shift)
    q = benjamini_hochberg(np.minimum(2 * ndtr(-z), 1.0))
    found: Flags = (q <= LEVEL) & (last.features["misfit"][1] < 1 / 2)
    return found


def _has_own_trend(values: Floats, design: Floats, curves: Floats) -> Flags:
    """Whether a feature's squared residuals follow age (Koenker 1981)."""
    fit = fit_of(values, np.hstack([design, curves]))
    squares = np.where(np.isnan(values), np.nan, fit.squares(0))
    centred = np.nan_to_num(squares - ratio(fit.rss(0), fit.counts))
    statistics = ratio(len(values) * column_squares(curves.T @ centred), column_squares(centred))
    found: Flags = chdtrc(curves.shape[1], statistics) <= LEVEL
    return found


def _examined(balancer: _Balancer, study: Study, curves: Floats, is_clear: Flags, features: Columns) -> Flags:
    """Which features the balancer is to change, and which of those have a trend of their own in the SD."""
    values = study.values(features)
    is_wide = np.fmax.reduce(values) - np.fmin.reduce(values) > balancer.furthest
    changed = balancer.changes(values) & ~(is_clear[features] & is_wide)
    own = changed.copy()
    own[changed] = _has_own_trend(balancer.censored(values[:, changed]).at_limits(), study.null, curves)
    return np.array([changed, own])


def _balanced(balancer: _Balancer, study: Study, changed: Flags, features: Columns) -> Floats:
    values, own = study.values(features), changed[features]
    values[:, own] = balancer(values[:, own])
    return values


def spread(_cohort: Cohort, last: Assessment) -> Challenge:
    study, trial = last.study, trial_values(last)
    no_limit = Challenge("No values are tied at a limit, and no gaps stand for low values.")
    if not (np.isnan(trial).any() or is_limited(trial).any()):
        return no_limit
    measured = _least_limited(trial)
    curves = orthonormal(natural_spline(study.age, last.model.knots), against=orthonormal(study.flat))
    fit = fit_of(measured, np.hstack([study.null, curves]))
    scores = curves.T @ _variances(fit)
    # The SDs' trend, as the squared z-value of a like trend in a feature's mean; and less twice what chance would give.
    whole_shift = float(scores @ scores / 4)
    shift = whole_shift - len(scores) / min(last.model.effective_features, max(measured.shape[1], 1))
    is_shared = shift * np.sqrt(study.n_features) >= tuning.SHIFT_OF_ALL

    sds = np.sqrt(np.maximum(1 + curves @ scores, tuning.LEAST_SHARE))
    large_sd = sds.max() * np.sqrt(np.quantile(ratio(fit.rss(0), fit.df(0)), 1 - LEVEL)) if measured.size else 0.0
    gaps_are_low = _gaps_are_low(trial, study.null, sds)
    balancer = _Balancer(gaps_are_low, sds, _shared_floor(trial), tuning.FURTHEST_LIFT * large_sd)
    censored = balancer.censored(trial)
    if not censored.cut.any():
        return no_limit
    if is_shared:
        # One feature that is let through in error makes the claim, so that must be rare.
        level = LEVEL**2 / max(study.n_features * np.mean(censored.cut >= 0.5), 1)
        balancer = replace(balancer, level=level, fills_are_far=censored.usual_step() > balancer.furthest / 2)

    examine = partial(_examined, balancer, study, curves, _is_clear(last, whole_shift))
    changed, own = np.hstack(list(last.runner.map("Finding limits", examine)))
    if not is_shared:
        changed = own = own & (np.fmin.reduce(last.features["age"]) <= LEVEL)
    if not changed.any():
        return Challenge("No trend in the noise could explain the change of a feature with a limit.")
    return Challenge(
        "Features with a limit were cut off as far on their other side, or set aside if mostly beyond it.",
        replace(study, values=partial(_balanced, balancer, study, changed)),
        stands_aside=True,
        questioned=changed if shift >= tuning.SHIFT_OF_ONE else own,
        doubts_shape=False,
    )
