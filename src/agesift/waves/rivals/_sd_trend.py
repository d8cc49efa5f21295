"""How the noise's SD follows age or a group, as far as values with limits show it."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike
from scipy.special import chdtrc

from agesift._level import CRITICAL_Z, LEVEL
from agesift.stats._arrays import Flags, Floats, column_squares, ratio, row_products
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._balance import Censored, shown_share
from agesift.waves.kernels._nested import NestedFit
from agesift.waves.rivals._values import fit_of, gap_lean, piled_at_limits


def censored_in(
    values: Floats, sds: Floats, limits: tuple[ArrayLike, ArrayLike] = (np.nan, np.nan), *, gaps_are_low: bool
) -> Censored:
    (has_floor, has_ceiling), (floor, ceiling) = piled_at_limits(values), limits
    low = (has_floor & (values == np.fmin.reduce(values))) | (values == floor) | (np.isnan(values) & gaps_are_low)
    return Censored(values, low, (has_ceiling & (values == np.fmax.reduce(values))) | (values == ceiling), sds)


def _least_limited(trial: Floats) -> Censored:
    """The features that show the samples' variances best. One that is mostly at its limit shows its mean instead."""
    even = np.ones(len(trial))
    cut = censored_in(trial, even, gaps_are_low=True).cut
    return censored_in(trial[:, cut <= min(float(np.median(cut)), 0.5)], even, gaps_are_low=False)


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
    # A sample that missed a whole panel counts once.
    return float(ratio(products.sum(), max(np.linalg.norm(products), np.linalg.norm(products.sum(axis=1)))))


def _gaps_are_low(trial: Floats, design: Floats, sds: Floats) -> bool:
    """Whether they lie at low fitted values, in features of a low level, or where a lower tail is lacking."""
    gaps, frame = np.isnan(trial), pd.DataFrame(trial)
    if not gaps.any():
        return False
    shares, skews = gaps.mean(axis=0), frame.skew().to_numpy()
    skew_z = np.nan_to_num(skews * np.sqrt(len(trial) * (1 - shares) / 6))
    sides = skew_z[shares > 0].clip(-tuning.MOST_SKEW_Z, tuning.MOST_SKEW_Z)
    signs = [_rise_with(shares, -frame.median().to_numpy()), _rise_with(shares, skews), -gap_lean(trial, design)]
    if sides.sum() > CRITICAL_Z * np.sqrt(len(sides)):
        with_sds = _gaps_with_sds(gaps, sds)
        signs += [with_sds, (with_sds + signs[1]) / np.sqrt(2)]
    return max(signs) > CRITICAL_Z


def has_own_trend(values: Floats, design: Floats, curves: Floats) -> Flags:
    """Whether a feature's squared residuals follow the orthonormal `curves` (Koenker 1981)."""
    fit = fit_of(values, np.hstack([design, curves]))
    squares = np.where(np.isnan(values), np.nan, fit.squares(0))
    centred = np.nan_to_num(squares - ratio(fit.rss(0), fit.counts))
    statistics = ratio(len(values) * column_squares(curves.T @ centred), column_squares(centred))
    found: Flags = chdtrc(curves.shape[1], statistics) <= LEVEL
    return found


@dataclass(frozen=True)
class SdTrend:
    """The samples' relative `sds`, and the `large_sd` of the noisiest values.

    `whole_shift` is the squared z-value of a like trend in a feature's mean. `shift` lacks twice its chance part.
    """

    sds: Floats
    large_sd: float
    whole_shift: float
    shift: float
    gaps_are_low: bool

    @property
    def lift_at_median(self) -> float:
        """The z-value of the rise that this trend gives Gaussian values with a limit at their median."""
        return float(np.sqrt(self.whole_shift / (np.pi - 1)))

    def is_shared_by(self, n_features: int) -> bool:
        """Whether it could move the pooled test of so many."""
        return bool(self.shift * np.sqrt(n_features) >= tuning.SHIFT_OF_ALL)

    @classmethod
    def of(cls, trial: Floats, null: Floats, curves: Floats, effective_features: float) -> Self:
        """Along the orthonormal `curves`."""
        least = _least_limited(trial)
        fit = fit_of(least.at_limits(), np.hstack([null, curves]))
        scores = curves.T @ _variances(fit)
        whole_shift = float(scores @ scores / 4)
        shift = whole_shift - len(scores) / min(effective_features, max(len(fit.total), 1))
        sds, large_sd = np.sqrt(np.maximum(1 + curves @ scores, tuning.LEAST_SHARE)), 0.0
        gaps_are_low = _gaps_are_low(trial, null, sds)
        if least.values.size:
            large_sd = sds.max() * np.sqrt(np.quantile(ratio(fit.rss(0), fit.df(0)), 1 - LEVEL))
            # A limit flattens the trend. With too flat a one, the median's error adds to every feature's statistic.
            sds **= 1 / shown_share(censored_in(least.values, least.sds, gaps_are_low=gaps_are_low).cut).mean()
        return cls(sds, large_sd, whole_shift, shift, gaps_are_low)
