"""Simulated features with no signal and the noise of real ones, for the null distributions that no formula gives.

The draws are fixed, so that a p-value is a function of the data alone.
"""

from dataclasses import dataclass, replace
from functools import lru_cache

import numpy as np
from scipy.special import ndtr

from agesift._level import CRITICAL_Z
from agesift.stats._arrays import Floats, Mask, column_squares, column_sums, ratio
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._moderation import Prior, half_df_of, log_spread
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._uneven import GroupVariances, is_uneven

# The values that are simulated to match the noise, and to follow a statistic into its tail.
MATCHING_CELLS, TAIL_CELLS = 60_000, 360_000
# With more samples than this, there are as many features as with this many.
AMPLE = 100
# With more samples than this, the statistics are near enough to their limits.
MOST_SAMPLES = 1000
SHAPES = np.array([0.0, 0.15, 0.33, 0.6, 1.2])
# Equal parts of the tail's draws have so much more variance in a tested direction, so that rare scores are common.
EXCESSES = np.array([0.0, 3.0, 11.0])
# A last part lacks the long tail of skewed noise. Its values all lie low, each by its sample's SD, which looks like a
# curve if that follows age. The draws' mean and the logarithm of their SD fall by these over the root of the samples.
QUIET_SHIFT, QUIET_SHRINKING = 2.5, 2.0
PARTS = len(EXCESSES) + 1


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
    roots = np.maximum(1 + shape * gaussian, 0.0)
    density = np.exp(-0.5 / shape**2) / np.sqrt(2 * np.pi)
    mean = (1 + 3 * shape**2) * ndtr(1 / shape) + shape * (1 + 2 * shape**2) * density
    centred: Floats = roots * roots * roots - mean
    return centred


@dataclass(frozen=True)
class Noise:
    """Of that `shape`. The features take the columns of `sds` in turn."""

    shape: float = 0.0
    sds: Floats | None = None

    @property
    def is_gaussian(self) -> bool:
        return not self.shape and self.sds is None

    def made_from(self, gaussian: Floats) -> Floats:
        values = skewed(gaussian, self.shape)
        return values if self.sds is None else values * self.sds.take(np.arange(values.shape[1]), axis=1, mode="wrap")


def gaps_like(real: NestedFit, count: int) -> Mask:
    """Those of the real features, for so many others. Any long run of them has few and many gaps alike."""
    if real.mask is None:
        return None
    evenly = np.random.default_rng(0).permutation(count) * len(real.total) // count
    return real.mask.take(np.lexsort((real.total, real.counts))[evenly], axis=1)


def _fit(models: Nested, values: Floats, mask: Mask) -> NestedFit:
    return models.fit(values if mask is None else values * mask, mask)


def twin_fit(real: NestedFit, noise: Noise) -> NestedFit:
    """With the real features' models and gaps."""
    n = len(real.values)
    values = noise.made_from(gaussian_noise(n, draws_in(MATCHING_CELLS, n)))
    return _fit(real.models, values, gaps_like(real, values.shape[1]))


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
    uneven = Noise(0.0, GroupVariances.of(real, model, groups, prior, means).sds())
    return replace(uneven, shape=max(_matching_shapes(real, model, effective_features, uneven)))


def feature_sds(real: NestedFit, model: int, noise: Noise, spread: float, count: int) -> Floats:
    """For so many draws of the tail, so that with that noise the logarithms of their variances have this `spread`."""
    own = twin_fit(real, noise)
    half = half_df_of(spread - log_spread(own.rss(model), own.df(model)))
    sds: Floats = np.random.default_rng(0).gamma(half, 1 / half, count) ** -0.5
    return sds


def tail_fit(models: Nested, tested: Floats, noise: Noise, sds: Floats, mask: Mask) -> tuple[NestedFit, Floats]:
    """Features that often have large scores in the `tested` directions, and the probability that each stands for.

    This is importance sampling. The first part of them is drawn as it comes.
    """
    (n, rank), part = tested.shape, np.arange(len(sds)) * PARTS // len(sds)
    gaussian, variances = gaussian_noise(n, len(sds)), 1 + EXCESSES / np.sqrt(rank)
    stretches = np.sqrt(np.append(variances, 1.0))[part]
    drawn = gaussian + tested @ (tested.T @ gaussian * (stretches - 1))
    mean, sd = -QUIET_SHIFT / np.sqrt(n), np.exp(-QUIET_SHRINKING / np.sqrt(n))
    quiet = drawn[:, np.searchsorted(part, PARTS - 1) :]
    quiet[:] = mean + sd * quiet

    # Each part's density over that of plain noise.
    squares = column_squares(drawn)
    stretched = np.outer(1 - 1 / variances, column_squares(tested.T @ drawn)) - rank * np.log(variances)[:, None]
    quieted = squares - (squares - 2 * mean * column_sums(drawn) + n * mean**2) / sd**2 - 2 * n * np.log(sd)
    ratios = np.exp(np.vstack([stretched, quieted]) / 2)
    return _fit(models, noise.made_from(drawn) * sds, mask), 1 / ratios.mean(axis=0) / len(sds)
