"""A twin's rare features: those that reach a small p-value, drawn far more often than they occur and weighted back.

This is importance sampling, from a mixture of equal parts. The first part is drawn as it comes.
"""

from dataclasses import dataclass

import numpy as np

from agesift.stats._arrays import Flags, Floats, Indices, column_squares, column_sums
from agesift.stats._linear import Cholesky, pair_products, unpack
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._twin import Noise, Patterns, draws_in, gaussian_noise, skewed
from agesift.waves.kernels._uneven import DRAWS

# The values that are simulated, in at most so many features.
TAIL_CELLS, MOST_DRAWS = 360_000, 16_000
# These parts have so much more variance in a tested direction, so that rare scores are common.
EXCESSES = np.array([0.0, 3.0, 11.0])
# A last part lacks the long tail of skewed noise. Its values all lie low, each by its sample's SD, which looks like a
# curve if that follows age. The draws' mean and the logarithm of their SD fall by these over the root of the samples.
QUIET_SHIFT, QUIET_SHRINKING = 2.5, 2.0
PARTS = len(EXCESSES) + 1
# Its multiples, modulo 1, are spread evenly in any run of them.
GOLDEN = (np.sqrt(5) - 1) / 2


@dataclass(frozen=True)
class Gaps:
    """The real features' `mask`, the `features` that the draws take theirs from, and which of these are `thinned`."""

    mask: Floats
    features: Indices
    thinned: Flags


def tail_draws(n_samples: int) -> int:
    return min(draws_in(TAIL_CELLS, n_samples), MOST_DRAWS)


def _columns(patterns: Patterns | None, gaps: Gaps | None, tested: Floats, part: Indices) -> tuple[Indices, Floats]:
    """The pattern and gaps of each draw, and how many times as often as they occur the later parts draw those.

    Thinned features get as many draws as the others. A few patterns hold most of the tail: those that are very noisy
    where the test looks. So half of the draws go by the inverse of a pattern's rank in that.
    """
    ranked = np.arange(DRAWS)
    if patterns is not None:
        groups, variances = patterns.groups, np.square(patterns.sds)
        danger = groups.totals(column_squares(tested.T)) @ np.square(variances) / (groups.sizes @ variances)
        ranked = np.argsort(-danger, kind="stable")
    kinds = np.zeros(DRAWS, dtype=bool) if gaps is None else gaps.thinned[ranked]
    often = np.empty(DRAWS)
    for kind in np.unique(kinds):
        by_rank = np.arange(1.0, np.count_nonzero(kinds == kind) + 1) ** (0 if patterns is None else -1)
        often[kinds == kind] = 1 / len(by_rank) + by_rank / by_rank.sum()
    often /= often.mean()
    places = np.arange(len(part)) * GOLDEN % 1 * DRAWS
    ranks = np.where(part == 0, places.astype(np.intp), np.searchsorted(np.cumsum(often[:-1]), places))
    return ranked[ranks], often[ranks]


class _Directions:
    """Those in which a feature's standard noise moves its `tested` scores and leaves its residuals as they are.

    They depend on its SDs and its gaps, at which `inverse_sds` are 0. Without those, all features share them.
    """

    def __init__(self, intercept: Floats, tested: Floats, inverse_sds: Floats | None) -> None:
        self._design, self._inverse_sds = np.hstack([intercept, tested]), inverse_sds
        precisions = np.ones((len(tested), 1)) if inverse_sds is None else np.square(inverse_sds)
        self._factor = Cholesky(unpack(pair_products(self._design) @ precisions))
        self.ranks = np.count_nonzero(~self._factor.dependent[1:], axis=0)

    def scores(self, noise: Floats) -> Floats:
        """The intercept's is 0."""
        weighted = noise if self._inverse_sds is None else noise * self._inverse_sds
        found = self._factor.whiten(self._design.T @ weighted)
        found[0] = 0.0
        return found

    def noise(self, scores: Floats) -> Floats:
        found: Floats = self._design @ self._factor.unwhiten(scores)
        if self._inverse_sds is not None:
            found *= self._inverse_sds
        return found


def _standard_noise(directions: _Directions, tested: Floats, part: Indices) -> tuple[Floats, Floats]:
    """The draws, and each part's density there over that of plain noise."""
    n, rank = tested.shape
    gaussian, variances = gaussian_noise(n, len(part)), 1 + EXCESSES / np.sqrt(rank)
    stretches = np.sqrt(np.append(variances, 1.0))[part]
    drawn = directions.noise(directions.scores(gaussian) * (stretches - 1))
    drawn += gaussian
    mean, sd = -QUIET_SHIFT / np.sqrt(n), np.exp(-QUIET_SHRINKING / np.sqrt(n))
    quiet = drawn[:, np.searchsorted(part, PARTS - 1) :]
    quiet[:] = mean + sd * quiet

    squares, explained = column_squares(drawn), column_squares(directions.scores(drawn))
    stretched = np.outer(1 - 1 / variances, explained) - np.outer(np.log(variances), directions.ranks)
    quieted = squares - (squares - 2 * mean * column_sums(drawn) + n * mean**2) / sd**2 - 2 * n * np.log(sd)
    return drawn, np.exp(np.vstack([stretched, quieted]) / 2)


def tail_fit(models: Nested, tested: Floats, noise: Noise, sds: Floats, gaps: Gaps | None) -> tuple[NestedFit, Floats]:
    """Features that often have large scores in the `tested` directions, and the probability that each stands for."""
    part = np.arange(len(sds)) * PARTS // len(sds)
    columns, often = _columns(noise.patterns, gaps, tested, part)
    inverse_sds = mask = None if gaps is None else gaps.mask.take(gaps.features[columns], axis=1)
    if noise.patterns is not None:
        patterns = noise.patterns.by_sample(columns)
        inverse_sds, sds = (1.0 if mask is None else mask) / patterns, sds * patterns
    drawn, ratios = _standard_noise(_Directions(models.of(0), tested, inverse_sds), tested, part)
    ratios[1:] *= often
    values = skewed(drawn, noise.shape)
    values *= sds if mask is None else sds * mask
    return models.fit(values, mask), 1 / ratios.mean(axis=0) / len(part)
