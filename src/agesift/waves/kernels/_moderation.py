"""Each feature's variance, moderated by those of the others (Smyth 2004), with a trend in the features' means."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Self

import numpy as np
from scipy.special import digamma, fdtrc, fdtri, polygamma

from agesift._level import CRITICAL_Z
from agesift.stats._arrays import Floats
from agesift.stats._linear import DEPENDENT
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves import _tuning as tuning


@dataclass(frozen=True)
class Prior:
    """The variances are drawn from an inverse chi-square with `df`, about a spline of the means on the log scale."""

    df: float = 0.0
    knots: Floats = field(default_factory=partial(np.zeros, 1))
    trend: Floats = field(default_factory=partial(np.zeros, 1))
    n_features: int = 1
    # The variance of the log variances about the trend, beyond what Gaussian noise gives.
    spread: float = 0.0

    @classmethod
    def of(cls, rss: Floats, df: Floats, means: Floats, effective_features: float) -> Self:
        kept = (rss > 0) & (df > 0)
        if kept.sum() < tuning.FEATURES_PER_DF:
            return cls()
        half, means = df[kept] / 2, means[kept]
        logs = _log_variances(rss, df)
        # Means that differ mostly by noise share it with the statistics, and say nothing of the variance.
        differ = np.median(np.abs(means - np.median(means))) > CRITICAL_Z * np.sqrt(
            np.median(rss[kept] / df[kept] ** 2)
        )
        knots = spline_knots(means, min(len(means) // tuning.FEATURES_PER_DF - 1, tuning.SPLINE_DF) if differ else 0)
        design = _design(means, knots)
        trend = np.linalg.lstsq(design, logs)[0]
        spread = np.sum((logs - design @ trend) ** 2) / (len(logs) - len(trend)) - _mean_trigamma(half)
        # The prior's level is known only as well as independent features tell it.
        prior_half = half_df_of(max(spread, 0.0) + float(polygamma(1, effective_features * half.mean())))
        trend[0] += digamma(prior_half) - np.log(prior_half)
        return cls(2 * prior_half, knots, trend, len(logs), float(spread))

    def at_level_of(self, rss: Floats, df: Floats) -> Self:
        """As strong as this, for other features, whose variances have no trend."""
        level = _log_variances(rss, df).mean() + digamma(self.df / 2) - np.log(self.df / 2)
        return replace(self, knots=np.zeros(1), trend=np.array([level]))

    def variances(self, means: Floats) -> Floats:
        """The usual ones of features with these means."""
        variances: Floats = np.exp(_design(means, self.knots) @ self.trend)
        return variances

    def of_features(self, rss: Floats, df: Floats, means: Floats) -> tuple[Floats, Floats]:
        """The prior's sum of squares and df for each. It fades for a variance too large to have come from it."""
        if not self.df:
            return np.zeros_like(rss), np.zeros_like(rss)
        variances, own_df = self.variances(means), np.maximum(df, 1)
        excess, belongs = rss / own_df / variances, np.ones(len(rss))
        large = excess > fdtri(own_df.max(initial=1), self.df, 1 - 1 / self.n_features)
        belongs[large] = np.minimum(self.n_features * fdtrc(own_df[large], self.df, excess[large]), 1.0)
        prior_df = np.minimum(self.df, own_df * belongs / (1 - belongs + DEPENDENT))
        return prior_df * variances, prior_df


def half_df_of(spread: float) -> float:
    """Half the df of the chi-square whose logarithm has this variance."""
    grid = np.geomspace(1e6, 1e-3, 100)
    return float(np.exp(np.interp(np.log(max(spread, 1e-6)), np.log(polygamma(1, grid)), np.log(grid))))


def log_spread(rss: Floats, df: Floats) -> float:
    """The variance of the features' log variances, beyond what Gaussian noise gives."""
    return float(_log_variances(rss, df).var() - _mean_trigamma(df[(rss > 0) & (df > 0)] / 2))


def _log_variances(rss: Floats, df: Floats) -> Floats:
    """Unbiased under Gaussian noise, for the features that have a variance."""
    kept = (rss > 0) & (df > 0)
    logs: Floats = np.log(rss[kept] / 2) - digamma(df[kept] / 2)
    return logs


def _mean_trigamma(half_df: Floats) -> float:
    distinct, counts = np.unique(half_df, return_counts=True)
    return float(polygamma(1, distinct) @ counts / len(half_df))


def _design(means: Floats, knots: Floats) -> Floats:
    ones = np.ones((len(means), 1))
    return ones if len(knots) < 2 else np.hstack([ones, natural_spline(np.clip(means, knots[0], knots[-1]), knots)])
