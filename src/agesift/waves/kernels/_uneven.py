"""Features whose variances differ between the ages in ways of their own.

Three replicates cannot tell one feature's variance, but thousands of features tell how common each pattern is.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy.special import gammaln

from agesift._level import CRITICAL_Z, LEVEL
from agesift.stats._arrays import Flags, Floats, Indices, ratio
from agesift.stats._linear import DEPENDENT
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._moderation import Prior
from agesift.waves.kernels._nested import NestedFit

# Where ages are not replicated, so many neighbours are taken to share a variance.
NEIGHBOURS = 4
# In a larger study, so many bands of age are.
BANDS = 4
# Fewer samples than this leave no residuals about a slope of their own.
FEWEST_APART = 3
# A candidate pattern draws the logarithm of each group's SD with one of these scatters.
CANDIDATES, SCATTERS = 400, (0.15, 0.4, 0.8, 1.2)
# Or one group has up to this many times the SD of the others.
NOISIEST = 8.0
# Its features differ in scale, with one of these multiples of the prior's df, which counts up to a limit.
TIGHTENINGS, MOST_DF = (1.0, 3.0, 30.0), 30.0
MOST_FEATURES, DRAWS = 3000, 10_000
# The lengths of the steps of EM. It is slow, so every third is a long one, whose overshoot the next two take back.
STEPS = (1, 1, 6) * 25 + (1,)
# Features have like gaps if the same group lacks most, and to within one of so many parts of its size.
GAP_PARTS = 4


def age_groups(age: Floats) -> Subjects:
    """The samples among which a feature has one variance."""
    distinct, codes = np.unique(age, return_inverse=True)
    if 2 * len(distinct) > len(age):
        codes = codes * max(len(age) // NEIGHBOURS, 2) // len(distinct)
    return Subjects(codes)


def age_bands(age: Floats, count: int = BANDS) -> Subjects:
    """A few, of about as many of these sorted ages each."""
    return Subjects(np.unique(np.searchsorted(age, age) * count // len(age), return_inverse=True)[1])


def group_apart(age: Floats) -> Subjects | None:
    """A few samples and the rest, if a gap between them holds much of the variance of these sorted ages."""
    cut = int(np.argmax(np.diff(age))) + 1
    is_older = np.arange(len(age)) >= cut
    is_few = FEWEST_APART <= min(cut, len(age) - cut) < few_among(len(age))
    # Any cut through evenly spread ages holds much of their variance, so chance must seldom leave so wide a gap.
    by_chance = (len(age) - 1) * (1 - (age[cut] - age[cut - 1]) / np.ptp(age)) ** (len(age) - 2)
    if is_few and by_chance <= LEVEL and np.corrcoef(age, is_older)[0, 1] ** 2 >= tuning.APART:
        return Subjects(is_older.astype(np.intp))
    return None


def few_among(n_samples: int) -> float:
    """A group of fewer samples than this is small."""
    return max(tuning.TINY_STUDY / 2, tuning.MINORITY * n_samples)


def is_thinned(fit: NestedFit, groups: Subjects | None) -> Flags:
    """Whether gaps leave a feature few values in some group, and at most half."""
    if fit.mask is None or groups is None:
        return np.zeros(len(fit.total), dtype=bool)
    counts = groups.totals(fit.mask)
    found: Flags = ((counts <= groups.sizes[:, None] / 2) & (counts < few_among(len(fit.mask)))).any(axis=0)
    return found


def stand_ins(real: NestedFit) -> Indices:
    """The real features whose gaps the draws of a twin take in turn. Any long run has few and many gaps alike."""
    evenly = np.random.default_rng(0).permutation(DRAWS) * len(real.total) // DRAWS
    found: Indices = np.lexsort((real.total, real.counts))[evenly]
    return found


def _gap_kinds(fit: NestedFit, groups: Subjects) -> Indices:
    """A code for each feature, which those with like gaps share."""
    if fit.mask is None:
        return np.zeros(len(fit.total), dtype=np.intp)
    seen = GAP_PARTS * groups.totals(fit.mask).astype(np.intp) // groups.sizes[:, None]
    kinds: Indices = seen.min(axis=0) * groups.count + seen.argmin(axis=0)
    return kinds


def is_uneven(real: NestedFit, even: NestedFit, model: int, groups: Subjects, effective_features: float) -> bool:
    """Whether the features' SDs by group, relative to their own, scatter more than those of an `even` twin."""

    def distances(fit: NestedFit) -> Floats:
        sds = np.sqrt(groups.totals(fit.standardised(model) ** 2))
        squares: Floats = np.square(sds - sds.mean(axis=1, keepdims=True)).sum(axis=0)
        return squares

    usual = distances(even)
    chance = CRITICAL_Z * usual.std() / np.sqrt(effective_features) + DEPENDENT
    return bool(distances(real).mean() > usual.mean() + chance)


@dataclass(frozen=True)
class GroupVariances:
    """The sums of squares, groups x features, in units of the variance that the prior expects of each feature.

    Without gaps, one column of `df` serves all. The `kinds` of gaps are these features', and the `stand_ins`'.
    """

    groups: Subjects
    rss: Floats
    df: Floats
    prior_df: float
    kinds: Indices
    drawn_kinds: Indices

    @classmethod
    def of(cls, fit: NestedFit, model: int, groups: Subjects, prior: Prior, means: Floats) -> Self:
        rss = groups.totals(fit.squares(model)) * ratio(1.0, prior.variances(means))
        df = groups.totals(fit.freedom(model))
        varying = np.flatnonzero(fit.rss(model) > 0)
        evenly = np.linspace(0, len(varying) - 1, min(len(varying), MOST_FEATURES)).astype(int)
        kept = varying[np.lexsort(rss[:, varying])[evenly]]
        df, kinds = df if fit.mask is None else df[:, kept], _gap_kinds(fit, groups)
        return cls(groups, rss[:, kept], df, prior.df, kinds[kept], kinds[stand_ins(fit)])

    def sds(self) -> Floats:
        """The groups' SDs, with a column for each draw from the likeliest mixture of patterns."""
        rng = np.random.default_rng(1)
        logs = _candidates(self.groups.count, rng)
        half = min(self.prior_df, MOST_DF) / 2 * rng.choice(TIGHTENINGS, CANDIDATES)
        # Each feature's own scale is integrated out.
        before = half[:, None]
        after = before + self.df.sum(axis=0) / 2
        constants = before * np.log(before) + gammaln(after) - gammaln(before) - logs.T @ self.df
        unlikely = np.exp(-2 * logs).T @ (self.rss / 2)
        unlikely += before
        np.log(unlikely, out=unlikely)
        unlikely *= after
        drawn = self._drawn(np.subtract(constants, unlikely, out=unlikely), rng)
        sds: Floats = np.exp(logs[:, drawn]) / np.sqrt(rng.gamma(half[drawn], 1 / half[drawn]))
        return sds

    def _drawn(self, log_likelihoods: Floats, rng: np.random.Generator) -> Indices:
        """A pattern for each draw, from those of the features with its gaps: the noisy ones often have most."""
        likelihoods = np.exp((log_likelihoods - log_likelihoods.max(axis=0)).astype(np.float32))
        pooled = _mixture_weights(likelihoods, np.full(CANDIDATES, 1 / CANDIDATES), STEPS)
        drawn = np.empty(DRAWS, dtype=np.intp)
        for kind in np.unique(self.drawn_kinds):
            own, draws = self.kinds == kind, np.flatnonzero(self.drawn_kinds == kind)
            weights = pooled
            if own.any() and not own.all():
                trust = own.sum() / (own.sum() + tuning.FEATURES_PER_DF)
                refitted = _mixture_weights(likelihoods[:, own], pooled, (1,) * tuning.STEPS_BY_GAPS)
                weights = trust * refitted + (1 - trust) * pooled
            places = (np.arange(len(draws)) + 0.5) / len(draws)
            drawn[draws] = rng.permutation(np.searchsorted(np.cumsum(weights), places))
        return drawn


def _candidates(n_groups: int, rng: np.random.Generator) -> Floats:
    """The logarithms of the groups' SDs. In half, one group alone is noisy, which chance would seldom draw."""
    logs: Floats = rng.standard_normal((n_groups, CANDIDATES)) * rng.choice(SCATTERS, (n_groups, CANDIDATES))
    lone = np.arange(CANDIDATES // 2)
    logs[:, lone] = rng.normal(0, SCATTERS[0], len(lone))
    logs[lone % n_groups, lone] += np.linspace(0, np.log(NOISIEST), len(lone))
    return logs


def _mixture_weights(likelihoods: Floats, start: Floats, steps: tuple[int, ...]) -> Floats:
    """Of the rows, by expectation-maximisation over the columns."""
    weights = start.astype(likelihoods.dtype)
    for length in steps:
        growth = likelihoods @ (1 / (weights @ likelihoods)) / likelihoods.shape[1]
        # Only slow change is extrapolated, so that nothing overflows.
        weights *= growth * growth.clip(0.5, 2) ** (length - 1)
    shares: Floats = weights / weights.sum(dtype=float)
    return shares
