"""The rival that blames a change on the spread: where values scatter more, a limit cuts off more and lifts the mean."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import ndtr, ndtri

from agesift._level import CRITICAL_Z, LEVEL
from agesift.cohort._cohort import Cohort
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, ratio, row_products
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
    floor: float = np.nan
    level: float | None = None
    furthest: float = 0.0

    def censored(self, values: Floats) -> Censored:
        has_floor, has_ceiling = piled_at_limits(values)
        low = has_floor & (values == np.fmin.reduce(values)) | np.isnan(values) & self.gaps_are_low
        low |= values == self.floor
        return Censored(values, low, has_ceiling & (values == np.fmax.reduce(values)), self.sds)

    def _is_lifted(self, censored: Censored) -> Flags:
        if self.level is None:
            return np.zeros_like(censored.can_balance)
        return censored.is_lifted(self.level, self.furthest)

    def __call__(self, values: Floats) -> Floats:
        censored = self.censored(values)
        return np.where(self._is_lifted(censored), 0.0, censored.balanced())

    def changes(self, values: Floats) -> Flags:
        censored = self.censored(values)
        return censored.can_balance | self._is_lifted(censored)


def _least_limited(trial: Floats) -> Floats:
    """The features that show the samples' variances best. One that is mostly at its limit shows its mean instead."""
    cut = _Balancer(gaps_are_low=True, sds=np.ones(len(trial))).censored(trial).cut
    return trial[:, cut <= min(float(np.median(cut)), 0.5)]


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


def _rises_with(first: Floats, second: Floats) -> bool:
    z = pd.DataFrame({"first": first, "second": second}).corr("spearman").to_numpy()[0, 1] * np.sqrt(len(first) - 1)
    return bool(z > CRITICAL_Z)


def _gaps_are_low(trial: Floats, design: Floats, sds: Floats) -> bool:
    """Whether they lie at low fitted values, in features of a low level, or where a lower tail is lacking."""
    gaps, frame = np.isnan(trial), pd.DataFrame(trial)
    if not gaps.any():
        return False
    shares, skews = gaps.mean(axis=0), frame.skew().to_numpy()
    # As z-values, of which no single one decides among many.
    sides = np.nan_to_num(skews * np.sqrt(len(trial) * (1 - shares) / 6))[shares > 0].clip(-CLEAR_Z, CLEAR_Z)
    return (
        _rises_with(shares, -frame.median().to_numpy())
        or _rises_with(shares, skews)
        or (sides.sum() > CRITICAL_Z * np.sqrt(len(sides)) and _rises_with(gaps.mean(axis=1), sds))
        or gap_lean(trial, design) < -CRITICAL_Z
    )


def _changed_in(balancer: _Balancer, study: Study, features: slice) -> Flags:
    return balancer.changes(study.values(features))


def _balanced(balancer: _Balancer, study: Study, spared: Flags, features: Columns) -> Floats:
    values = study.values(features)
    return np.where(spared[features], values, balancer(values))


def _beyond_any_spread(last: Assessment, shift: float) -> Flags:
    """The features that change by more than the SDs could make them seem to, whatever a limit does to the values.

    Gaussian noise holds twice the information on its log SD that it does on its mean, and no statistic has more.
    """
    z = -ndtri(np.fmin.reduce(last.features["age"]) / 2) - np.sqrt(2 * shift)
    found: Flags = benjamini_hochberg(np.minimum(2 * ndtr(-z), 1.0)) <= LEVEL
    return found


def spread(_cohort: Cohort, last: Assessment) -> Challenge:
    study, trial = last.study, trial_values(last)
    no_limit = Challenge("No values are tied at a limit, and no gaps stand for low values.")
    if not (np.isnan(trial).any() or is_limited(trial).any()):
        return no_limit
    measured = _least_limited(trial)
    curves = orthonormal(natural_spline(study.age, last.model.knots), against=orthonormal(study.flat))
    fit = fit_of(measured, np.hstack([study.null, curves]))
    variances = _variances(fit)
    # The SDs' trend, as the squared z-value of a like trend in a feature's mean, less twice what chance would give.
    scores = curves.T @ variances
    shift = scores @ scores / 4 - len(scores) / min(last.model.effective_features, max(measured.shape[1], 1))
    if shift * np.sqrt(study.n_features) < tuning.SHIFT_OF_ALL:
        return Challenge("The noise hardly follows age.")

    sds = np.sqrt(np.maximum(1 + curves @ scores, tuning.LEAST_SHARE))
    balancer = _Balancer(_gaps_are_low(trial, study.null, sds), sds, _shared_floor(trial))
    if study.n_features >= tuning.UNITS_PER_DF:
        without_median = study.n_features * np.mean(balancer.censored(trial).cut >= 0.5)
        large_sd = sds.max() * np.sqrt(np.quantile(ratio(fit.rss(0), fit.df(0)), 1 - LEVEL))
        # One feature that is let through in error makes the claim, so that must be rare.
        balancer = replace(balancer, level=LEVEL**2 / max(without_median, 1), furthest=tuning.FURTHEST_LIFT * large_sd)
    if not balancer.changes(trial).any():
        return no_limit
    spared, questioned = _beyond_any_spread(last, scores @ scores / 4), np.zeros(study.n_features, dtype=bool)
    if shift >= tuning.SHIFT_OF_ONE:
        questioned = np.concatenate(list(last.runner.map("Finding limits", partial(_changed_in, balancer, study))))
    note = "Features with a limit were cut off as far on their other side, or set aside if mostly beyond it."
    balanced = replace(study, values=partial(_balanced, balancer, study, spared))
    return Challenge(note, balanced, stands_aside=True, questioned=questioned & ~spared, doubts_shape=False)
