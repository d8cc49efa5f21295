"""Sums of squared effects over features, without the part that noise adds, and the ratio of two such sums."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from scipy.special import stdtr, stdtrit

from agesift._level import LEVEL
from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Flags, Floats, ratio, row_products
from agesift.waves._designs import RICH
from agesift.waves._model import Model
from agesift.waves._rate import RateEstimator, RateSums
from agesift.waves.kernels._fieller import ratio_interval
from agesift.waves.kernels._nested import NestedFit


@dataclass(frozen=True)
class SquareSums(Additive):
    """`own` has the products of each feature's totals."""

    rates: RateSums
    own: Floats


@dataclass(frozen=True)
class Totals:
    """Some weighted totals of the mean squares, with the df of their covariance.

    `scatter` has the products of the single features' parts in them.
    """

    estimates: Floats
    covariance: Floats
    df: float
    scatter: Floats

    def with_scatter(self, top: int, bottom: int) -> Self:
        """Allowing for features whose own ratios of two totals differ at random."""
        count = float(ratio(max(self.estimates[bottom], 0.0) ** 2, self.scatter[bottom, bottom]))
        if count <= 2:
            return self
        contrast, covariance = np.zeros(len(self.estimates)), self.covariance.copy()
        contrast[[top, bottom]] = 1, -self.estimates[top] / self.estimates[bottom]
        sampling, chance = contrast @ covariance @ contrast, contrast @ self.scatter @ contrast * count / (count - 1)
        covariance[top, top] += chance
        df = (sampling + chance) ** 2 / (sampling**2 / self.df + chance**2 / (count - 1))
        return replace(self, covariance=covariance, df=float(df))

    def interval(self, top: int, bottom: int) -> tuple[float, float]:
        pair = [top, bottom]
        return ratio_interval(
            self.estimates[pair], self.covariance[np.ix_(pair, pair)], float(stdtrit(self.df, 1 - LEVEL / 2))
        )

    def p_value(self, which: int) -> float:
        """Against 0."""
        return float(2 * stdtr(self.df, -abs(ratio(self.estimates[which], np.sqrt(self.covariance[which, which])))))


class Squares:
    """(12) and (13) for any rows of an `operator`. Each row of `weights` makes one total of their mean squares."""

    def __init__(self, model: Model, operator: Floats, weights: Floats) -> None:
        self._model, self._estimator, self._weights = model, RateEstimator.of(model, operator), weights
        self._floors = row_products(operator, operator)[:, None]

    def of(self, fit: NestedFit, usable: Flags) -> tuple[Floats, SquareSums]:
        """Each feature's own squares, in residual variances, and its part in the totals."""
        slopes = self._estimator.slopes(fit, usable)
        floors = self._floors * (slopes.used if slopes.inflation is None else slopes.inflation)
        squares = np.square(self._estimator.mixing @ slopes.coordinates) - floors
        own = self._weights @ squares
        return np.where(slopes.used, squares, np.nan), SquareSums(self._estimator.sums(fit, slopes), own @ own.T)

    def totals(self, sums: SquareSums) -> Totals | None:
        if not sums.rates.features:
            return None
        model, curve = self._model, self._estimator.curve(sums.rates)
        df = max(min(len(model.scales) - model.models.widths[RICH], model.study.units.count - 1), 1)
        kurtosis = model.kurtosis()
        # Each feature's own SD shifts its weight among the others. With heavy tails, it also biases the noise floor.
        from_sds = (kurtosis - 1) / df * sums.own / sums.rates.features**2
        bias = 2 * max(kurtosis - 3 * df / (df + 2), 0.0) / df * self._weights @ self._floors
        covariance = (
            self._weights @ curve.covariance @ self._weights.T + (from_sds + bias @ bias.T) / curve.mean_variance**2
        )
        return Totals(
            self._weights @ curve.squared, covariance, df, sums.own / (sums.rates.features * curve.mean_variance) ** 2
        )
