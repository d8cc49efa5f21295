"""Each feature on the monotone scale on which it is closest to a linear model with the given noise (14)."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from agesift.stats._arrays import Floats, Indices, ratio
from agesift.stats._compiled import compiled
from agesift.stats._linear import DEPENDENT, Projector, orthonormal

# A feature is done once a round moves its fitted values by this share of their standard error.
MOST_ROUNDS, SETTLED = 30, 0.1
# The latent distribution is held on a grid of this step, in noise SDs, to this many steps from the fitted values.
STEP, REACH = 0.2, 40
# Fitted values are held within this many SDs of their mean.
WIDEST = 12.0
# The samples' SDs are rounded to powers of this.
SD_RATIO, SD_POWERS = 1.2, 4
TINY = 1e-100


class _Noise(NamedTuple):
    """Each sample's class; each class's SD, and its noise's distribution on the grid, `bells`.

    `below` and `missed` hold, by class and for a limit at each edge of that grid, the noise's moments of order 0 to 2
    where it is under the limit, and where it goes undetected. `chances` are those of detection.
    """

    classes: Indices
    sds: Floats
    bells: Floats
    below: Floats
    missed: Floats
    chances: Floats


def _noise(sds: Floats, skew: float, softness: float | None) -> _Noise:
    """Lognormal with this SD of its logarithm, which at 0 is Gaussian."""
    powers = np.round(np.log(sds / np.median(sds)) / np.log(SD_RATIO)).clip(-SD_POWERS, SD_POWERS)
    levels, classes = np.unique(powers, return_inverse=True)
    sds, edges = SD_RATIO**levels, STEP * (np.arange(-REACH, REACH + 2) - 0.5)
    # Dealing the fitted values onto the grid has added a little variance already.
    standard = edges / np.sqrt(sds**2 - STEP**2 / 6)[:, None]
    if skew:
        standard = np.log(np.maximum(1 + np.sign(skew) * np.sqrt(np.expm1(skew**2)) * standard, TINY)) / skew + skew / 2
    bells, centres = np.diff(ndtr(standard)), edges[1:] - STEP / 2
    moments = bells[:, None] * centres ** np.arange(3)[:, None]
    below, missed = (moments @ ndtr((edges - centres[:, None]) / soft) for soft in (TINY, softness or TINY))
    longest = int(2 * WIDEST / STEP) + 2 * REACH + 8
    places = STEP * (np.arange(-longest, longest + 1) + 0.5)
    return _Noise(classes, sds, bells, below, missed, ndtr(places / softness) if softness else np.empty(0))


@compiled(reordered=True)
def _marginal(fitted: Floats, classes: Indices, bells: Floats, start: float, size: int) -> Floats:
    """The latent values' probability in each step of the grid. A sample of class -1 does not count."""
    counts = np.zeros((len(bells), size))
    for i in range(len(fitted)):
        if classes[i] >= 0:
            place = (fitted[i] - start) / STEP - 0.5
            below = int(place)
            counts[classes[i], below] += below + 1 - place
            counts[classes[i], below + 1] += place - below
    masses = np.zeros(size)
    for own in range(len(bells)):
        for step in range(REACH, size - REACH):
            count = counts[own, step]
            if count > 0:
                near = masses[step - REACH : step + REACH + 1]
                for k in range(2 * REACH + 1):
                    near[k] += count * bells[own, k]
    masses /= masses.sum()
    return masses


@compiled(reordered=True)
def _detected(masses: Floats, chances: Floats, share: float) -> tuple[Floats, float]:
    """The masses that are detected, for the limit at which they add up to `share`; and that limit, in steps."""
    size, middle = len(masses), len(chances) // 2
    low, high = 0, size
    while high - low > 1:
        limit = (low + high) // 2
        if (masses * chances[middle - limit : middle - limit + size]).sum() > share:
            low = limit
        else:
            high = limit
    more = masses * chances[middle - low : middle - low + size]
    fewer = masses * chances[middle - high : middle - high + size]
    part = min(max((more.sum() - share) / (more.sum() - fewer.sum() + DEPENDENT), 0.0), 1.0)
    return more + part * (fewer - more), low + part


@compiled()
def _moments(tables: Floats, own: int, limit: float) -> tuple[float, float, float]:
    place = min(max(limit / STEP + REACH + 0.5, 0.0), 2 * REACH + 1 - DEPENDENT)
    k, part = int(place), place - int(place)
    return (
        (1 - part) * tables[own, 0, k] + part * tables[own, 0, k + 1],
        (1 - part) * tables[own, 1, k] + part * tables[own, 1, k + 1],
        (1 - part) * tables[own, 2, k] + part * tables[own, 2, k + 1],
    )


@compiled()
def _between(tables: Floats, own: int, low: float, high: float) -> tuple[float, float]:
    """The mean and the variance of one class's noise between two limits."""
    lower, upper = _moments(tables, own, low), _moments(tables, own, high)
    mass = upper[0] - lower[0]
    if mass < DEPENDENT:
        return (low if low > 0 else high), 0.0
    mean = (upper[1] - lower[1]) / mass
    return mean, max((upper[2] - lower[2]) / mass - mean**2, 0.0)


@compiled()
def _quantile(cumulative: Floats, step: int, level: float) -> tuple[int, float]:
    """The step that holds a level, looked for from `step` on, and the level's place in steps."""
    while step < len(cumulative) - 1 and cumulative[step] < level:
        step += 1
    before = cumulative[step - 1] if step else 0.0
    return step, step + (level - before) / max(cumulative[step] - before, DEPENDENT**2)


@compiled()
def _place(
    ordered: Floats, order: Indices, means: Floats, noise: _Noise, start: float, masses: Floats, z: Floats
) -> float:
    """Puts each value at its rank's quantile of `masses`. Returns the sum of the variances that ties leave open."""
    count, unknown = len(ordered), 0.0
    cumulative = np.cumsum(masses) * (count / masses.sum())
    first = step = 0
    while first < count:
        stop = first + 1
        while stop < count and ordered[stop] == ordered[first]:
            stop += 1
        low = high = 0.0
        if stop > first + 1:
            step, low = _quantile(cumulative, step, first)
            high = _quantile(cumulative, step, stop - DEPENDENT**0.5)[1]
        step, middle = _quantile(cumulative, step, (first + stop) / 2)
        for rank in range(first, stop):
            i = order[rank]
            if high - low < 2:
                z[i] = start + STEP * middle
            else:
                own, offset = noise.classes[i], start - means[i]
                mean, variance = _between(noise.below, own, offset + STEP * low, offset + STEP * high)
                z[i] = means[i] + mean
                unknown += variance / noise.sds[own] ** 2
        first = stop
    return unknown


@compiled()
def _latent(ordered: Floats, order: Indices, means: Floats, classes: Indices, noise: _Noise, z: Floats) -> float:
    """Fills in one feature's latent values. Returns the sum of the variances that its ties and gaps leave open."""
    count, unknown = len(ordered), 0.0
    start = float(means.min()) - (REACH + 1) * STEP
    masses = _marginal(means, classes, noise.bells, start, int((means.max() - start) / STEP) + REACH + 3)
    if len(noise.chances) and count < len(order):
        masses, limit = _detected(masses, noise.chances, count / len(order))
        for i in order[count:]:
            mean, variance = _between(noise.missed, classes[i], -math.inf, start + STEP * limit - means[i])
            z[i] = means[i] + mean
            unknown += variance / noise.sds[classes[i]] ** 2
    return unknown + _place(ordered, order, means, noise, start, masses, z)


@compiled(reordered=True)
def _refit(z: Floats, basis: Floats, inverse_gram: Floats, scales: Floats, fitted: Floats) -> float:
    """Fills in the fitted values, and returns the residual sum of squares. `basis` is columns x samples."""
    weighted, moments = z * scales, np.zeros(len(basis))
    rss = 0.0
    for i in range(len(z)):
        rss += weighted[i] ** 2
    for k in range(len(basis)):
        moment = 0.0
        for i in range(len(z)):
            moment += basis[k, i] * weighted[i]
        moments[k] = moment
    fitted[:] = 0.0
    for k in range(len(basis)):
        coefficient = (inverse_gram[k] * moments).sum() if inverse_gram.size else moments[k]
        rss -= coefficient * moments[k]
        for i in range(len(z)):
            fitted[i] += coefficient * basis[k, i]
    fitted /= scales
    return rss


@compiled(reordered=True)
def _advance(means: Floats, fitted: Floats, inverse_sd: float) -> float:
    """Makes the fitted values the latent means, and returns the sum of the squares of their moves."""
    centre, moved = fitted.mean(), 0.0
    for i in range(len(means)):
        mean = min(max((fitted[i] - centre) * inverse_sd, -WIDEST), WIDEST)
        moved += (mean - means[i]) ** 2
        means[i] = mean
    return moved


@compiled()
def _straighten(
    values: Floats, orders: Indices, counts: Indices, basis: Floats, inverse_grams: Floats, df: Floats, noise: _Noise
) -> Floats:
    """Features x samples, in noise SDs. Unless gaps are low values, they are 0 and take no part."""
    n_features, n = values.shape
    latent, fitted, scales = np.zeros((n_features, n)), np.empty(n), 1 / noise.sds[noise.classes]
    for j in range(n_features):
        order, z, means, classes = orders[j], latent[j], np.zeros(n), noise.classes.copy()
        ordered = values[j][order[: counts[j]]]
        if df[j] < 1 or counts[j] < 2 or ordered[0] == ordered[-1]:
            continue
        if not len(noise.chances):
            classes[order[counts[j] :]] = -1
        inverse_sd = 1.0
        for _ in range(MOST_ROUNDS):
            unknown = _latent(ordered, order, means, classes, noise, z)
            rss = _refit(z, basis, inverse_grams[j], scales, fitted)
            inverse_sd = 1 / math.sqrt(max(rss / df[j] + unknown / n, DEPENDENT))
            if _advance(means, fitted, inverse_sd) < SETTLED**2:
                break
        z *= inverse_sd
    return latent


class Straightener:
    """For a null `design` and the samples' relative noise SDs, and the `skew` of their noise.

    With a `softness`, gaps are low values: one is missed if it is under a limit, give or take that many SDs.
    """

    def __init__(self, design: Floats, sds: Floats, skew: float = 0.0, softness: float | None = None) -> None:
        self._noise = _noise(sds, skew, softness)
        self._scales = 1 / self._noise.sds[self._noise.classes, None]
        self._projector = Projector(orthonormal(design * self._scales))

    def __call__(self, values: Floats) -> Floats:
        """Each feature keeps its mean and its residual SD, which a small study's prior is made from."""
        gaps, by_feature = np.isnan(values), np.array(values.T, order="C")
        counts, (n, width), mask = len(values) - gaps.sum(axis=0), self._projector.basis.shape, None
        if gaps.any():
            mask, values = 1.0 - gaps, np.where(gaps, 0.0, values)
            # NumPy sorts several times faster without NaN.
            by_feature[gaps.T] = np.inf
        means = ratio(values.sum(axis=0), counts)
        given = self._projector.fit((values - means) * (self._scales if mask is None else self._scales * mask), mask)

        keeps_gaps = mask is not None and not len(self._noise.chances)
        inverse_grams: Floats = np.empty((len(counts), 0, 0))
        df = np.full(len(counts), float(n - width))
        if keeps_gaps and given.gram is not None:
            inverse_grams, df = given.gram.inverse(width), given.df
        basis = np.ascontiguousarray(self._projector.basis.T)
        latent = _straighten(by_feature, np.argsort(by_feature), counts, basis, inverse_grams, df, self._noise)
        straight: Floats = np.multiply(latent.T, np.sqrt(ratio(given.rss, given.df)), order="C")
        straight += means
        return np.where(gaps, np.nan, straight) if keeps_gaps else straight
