"""Simulated features with no signal and the noise of real ones, for the null distributions that no formula gives.

The draws are fixed, so that a p-value is a function of the data alone.
"""

from functools import lru_cache

import numpy as np

from agesift._level import CRITICAL_Z
from agesift.stats._arrays import Floats, ratio
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._moderation import half_df_of, log_spread
from agesift.waves.kernels._nested import NestedFit

# The values that are simulated to match the noise, and to follow a statistic into its tail.
MATCHING_CELLS, TAIL_CELLS = 60_000, 800_000
# With more samples than this, the statistics are near enough to their limits.
MOST_SAMPLES = 200
SHAPES = np.array([0.0, 0.15, 0.33, 0.6, 1.2])


@lru_cache(maxsize=6)
def gaussian_noise(n: int, cells: int = MATCHING_CELLS) -> Floats:
    noise = np.random.default_rng(0).standard_normal((n, cells // min(n, tuning.SANDWICH_ONLY_FROM)))
    noise.flags.writeable = False
    return noise


def skewed(gaussian: Floats, shape: float) -> Floats:
    """Close to gamma noise (Wilson and Hilferty), with mean 0. A shape of 1/3 gives the exponential distribution."""
    if not shape:
        return gaussian
    roots = np.maximum(1 + shape * gaussian, 0.0)
    cubes = roots * roots * roots
    centred: Floats = cubes - cubes.mean()
    return centred


def twin_fit(real: NestedFit, shape: float) -> NestedFit:
    """With the real features' models and gaps."""
    values = skewed(gaussian_noise(len(real.values)), shape)
    if real.mask is None:
        return real.models.fit(values, None)
    evenly = np.arange(values.shape[1]) * len(real.total) // values.shape[1]
    mask = real.mask[:, np.lexsort((real.total, real.counts))[evenly]]
    return real.models.fit(values * mask, mask)


def _skewness(fit: NestedFit, model: int) -> Floats:
    """The size of the features' mean skewness, and their mean squared skewness."""
    noise = fit.standardised(model)
    skewness = np.einsum("ij,ij,ij->j", noise, noise, noise) * np.sqrt(ratio(fit.counts, fit.df(model) ** 3))
    return np.array([abs(skewness.mean()), np.mean(skewness**2)])


def matching_shape(real: NestedFit, model: int, effective_features: float) -> float:
    """The shape whose residuals are as skewed as the real ones: all one way, or some each way."""
    mean, square = _skewness(real, model)
    gaussian = _skewness(twin_fit(real, 0.0), model)
    # What chance gives Gaussian noise does not count.
    mean -= CRITICAL_Z * np.sqrt(gaussian[1] / effective_features)
    square -= CRITICAL_Z**2 * gaussian[1] / np.sqrt(effective_features)
    if mean <= gaussian[0] and square <= gaussian[1]:
        return 0.0
    others = [_skewness(twin_fit(real, shape), model) for shape in SHAPES[1:]]
    means, squares = np.maximum.accumulate([gaussian, *others]).T
    return float(max(np.interp(mean, means, SHAPES), np.sqrt(np.interp(square, squares, SHAPES**2))))


def tail_noise(real: NestedFit, model: int, shape: float, spread: float) -> Floats:
    """Many features of that shape, whose variances differ enough for their logarithms to have this `spread`."""
    own = twin_fit(real, shape)
    half = half_df_of(spread - log_spread(own.rss(model), own.df(model)))
    values = skewed(gaussian_noise(len(real.values), TAIL_CELLS), shape)
    noise: Floats = values / np.sqrt(np.random.default_rng(0).gamma(half, 1 / half, values.shape[1]))
    return noise
