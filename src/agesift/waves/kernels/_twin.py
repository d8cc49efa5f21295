"""Simulated features with no signal and the noise of real ones, for the null distributions that no formula gives.

The draws are fixed, so that a p-value is a function of the data alone.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from agesift._level import CRITICAL_Z
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._moderation import Prior, half_df_of, log_spread
from agesift.waves.kernels._nested import NestedFit
from agesift.waves.kernels._uneven import DRAWS, GroupVariances, is_uneven, stand_ins

# The values that are simulated to match the noise.
MATCHING_CELLS = 60_000
# With more samples than this, there are as many features as with this many.
AMPLE = 100
# With more samples than this, the statistics are near enough to their limits.
MOST_SAMPLES = 1000
SHAPES = np.array([0.0, 0.15, 0.33, 0.6, 1.2])


def draws_in(cells: int, n: int) -> int:
    return cells // min(n, AMPLE)


@lru_cache(maxsize=6)
def gaussian_noise(n: int, count: int) -> Floats:
    noise = np.random.default_rng(0).standard_normal((n, count))
    noise.flags.writeable = False
    return noise


def skewed(gaussian: Floats, shape: float) -> Floats:
    """Close to gamma noise (Wilson and Hilferty), with mean 0. A shape of 1/3 gives the exponential distribution."""
    if not shape:
        return gaussian
    roots = shape * gaussian
    roots += 1
    np.maximum(roots, 0.0, out=roots)
    density = np.exp(-0.5 / shape**2) / np.sqrt(2 * np.pi)
    mean = (1 + 3 * shape**2) * ndtr(1 / shape) + shape * (1 + 2 * shape**2) * density
    centred: Floats = np.square(roots)
    centred *= roots
    centred -= mean
    return centred


@dataclass(frozen=True)
class Patterns:
    """The `sds` of some `groups`. The columns go with the gaps of the real features' `stand_ins`."""

    groups: Subjects
    sds: Floats

    def by_sample(self, columns: Indices) -> Floats:
        return self.sds.take(columns, axis=1)[self.groups.codes]


@dataclass(frozen=True)
class Noise:
    """Of that `shape`."""

    shape: float = 0.0
    patterns: Patterns | None = None

    @property
    def is_gaussian(self) -> bool:
        return not self.shape and self.patterns is None


def twin_fit(real: NestedFit, noise: Noise) -> NestedFit:
    """With the real features' models and gaps."""
    n = len(real.values)
    columns = np.arange(draws_in(MATCHING_CELLS, n)) % DRAWS
    mask = None if real.mask is None else real.mask.take(stand_ins(real)[columns], axis=1)
    values = skewed(gaussian_noise(n, len(columns)), noise.shape)
    if noise.patterns is not None:
        values = values * noise.patterns.by_sample(columns)
    return real.models.fit(values if mask is None else values * mask, mask)


def _skewness(fit: NestedFit, model: int) -> Floats:
    """The size of the features' mean skewness, and their mean squared skewness."""
    noise = fit.standardised(model)
    skewness = np.einsum("ij,ij,ij->j", noise, noise, noise) * np.sqrt(ratio(fit.counts, fit.df(model) ** 3))
    return np.array([abs(skewness.mean()), np.mean(skewness**2)])


def _matching_shapes(real: NestedFit, model: int, effective_features: float, noise: Noise) -> tuple[float, float]:
    """The shapes that make this noise's residuals as skewed as the real ones: all one way, and some each way."""
    mean, square = _skewness(real, model)
    even = _skewness(twin_fit(real, noise), model)
    # What chance gives symmetric noise does not count.
    mean -= CRITICAL_Z * np.sqrt(even[1] / effective_features)
    square -= CRITICAL_Z**2 * even[1] / np.sqrt(effective_features)
    if mean <= even[0] and square <= even[1]:
        return 0.0, 0.0
    others = [_skewness(twin_fit(real, replace(noise, shape=shape)), model) for shape in SHAPES[1:]]
    means, squares = np.maximum.accumulate([even, *others]).T
    return float(np.interp(mean, means, SHAPES)), float(np.sqrt(np.interp(square, squares, SHAPES**2)))


def matching_noise(
    real: NestedFit, model: int, effective_features: float, groups: Subjects, means: Floats, *, of_few: bool
) -> Noise:
    """As skewed as the real residuals, and with their variances by group where the sandwich cannot cope with those.

    That is in `groups` `of_few` samples, which cannot tell their own variance, and under strong skew.
    """
    one_way, each_way = _matching_shapes(real, model, effective_features, Noise())
    # Correlated features can hide a few noisy ones from any test, so evidence is asked for only where strong skew
    # gives the variances a long tail by itself, which must not count twice.
    needs_variances = of_few
    if one_way > tuning.STRONG_SKEW:
        needs_variances = is_uneven(real, twin_fit(real, Noise(one_way)), model, groups, effective_features)
    prior = Prior.of(real.rss(model), real.df(model), means, effective_features) if needs_variances else Prior()
    if not prior.df:
        return Noise(max(one_way, each_way))
    # Unequal variances look like skew each way.
    uneven = Noise(0.0, Patterns(groups, GroupVariances.of(real, model, groups, prior, means).sds()))
    return replace(uneven, shape=max(_matching_shapes(real, model, effective_features, uneven)))


def feature_sds(real: NestedFit, model: int, noise: Noise, spread: float, count: int) -> Floats:
    """For so many draws of the tail, so that with that noise the logarithms of their variances have this `spread`."""
    own = twin_fit(real, noise)
    half = half_df_of(spread - log_spread(own.rss(model), own.df(model)))
    sds: Floats = np.random.default_rng(0).gamma(half, 1 / half, count) ** -0.5
    return sds
