"""How well a second cohort's readings agree with a pattern that was fixed in advance (20)."""

from dataclasses import dataclass, replace
from functools import cache
from typing import Self

import numpy as np
from scipy.special import fdtri, ndtr, ndtri, stdtr, stdtrit

from agesift._level import LEVEL
from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Floats, ratio, row_products
from agesift.waves._readings import Read

# With fewer features, only their own directions are tested, and not whether unrelated ones could agree as well.
FEWEST_FOR_A_PATTERN = 5
QUANTILES = 4000


@dataclass(frozen=True)
class Pattern:
    """The `weights` of the readings, features x readings, and the agreement to expect of each feature."""

    weights: Floats
    expected: Floats

    @classmethod
    def of(cls, seen: Floats, floors: Floats, df: float) -> Self:
        """Each feature is shrunk by the share of its squares that noise would give (James and Stein).

        `df` is that of the SDs in which the readings are given.
        """
        count = seen.shape[1]
        kept, expected = _shrunk(row_products(seen, seen), floors, count)
        return cls(seen * kept[:, None], expected - _spurious(count, df) * floors)


@cache
def _spurious(count: int, df: float) -> float:
    """Estimated SDs give noise longer tails than Stein's lemma allows for, which adds up over many idle features."""
    of_noise = fdtri(count, df, (np.arange(QUANTILES) + 0.5) / QUANTILES) * (df - 2) / df
    return float(_shrunk(of_noise, np.ones(QUANTILES), count)[1].mean())


def share_beyond_luck(p: float) -> float:
    """A claim is made when luck has helped it past the level, which on average adds an inverse Mills ratio to its z."""
    if not 0 < p <= LEVEL:
        return 1.0
    z, excess = -ndtri(p), ndtri(LEVEL) - ndtri(p)
    return float(1 - np.exp(-(excess**2) / 2) / np.sqrt(2 * np.pi) / ndtr(excess) / z)


def _shrunk(squares: Floats, floors: Floats, count: int) -> tuple[Floats, Floats]:
    """The share that is kept, and the agreement to expect. Stein's lemma takes out the luck that made it count."""
    kept = np.maximum(1 - ratio(floors, squares), 0.0) * (squares > 0)
    return kept, kept * (squares - floors) - (kept > 0) * 2 * floors * ratio(floors, squares) / count


@dataclass(frozen=True)
class AgreementSums(Additive):
    """Over features, of the weights W and the second cohort's readings B.

    `by_unit` is each unit's part in the error of W . B, and `residuals` are those of the weighted sums of the features.
    """

    features: float
    expected: float
    by_unit: Floats
    residuals: Floats
    ww: Floats
    wb: Floats
    bb: Floats
    noise: Floats

    @classmethod
    def of(cls, weights: Floats, expected: Floats, read: Read, scores: Floats, rows: slice) -> Self:
        readings, scores = read.estimates[:, rows], scores[:, rows]
        used = np.asarray(scores.any(axis=(1, 2)))
        weights = weights * used[:, None]
        by_unit, noise = np.tensordot(weights, scores, 2), (scores @ scores.swapaxes(1, 2)).sum(axis=0)
        products = weights.T @ weights, weights.T @ readings, readings.T @ readings
        return cls(float(used.sum()), float(expected @ used), by_unit, weights.T @ read.residuals, *products, noise)


@dataclass(frozen=True)
class Agreement:
    """`size` is the second cohort's pattern over the first's, and `power` the chance to confirm a size of 1.

    `p_first` is the p-value before the rivals that explain only a shape.
    """

    p: float = np.nan
    size: float = np.nan
    power: float = np.nan
    p_first: float = np.nan

    @classmethod
    def of(cls, sums: AgreementSums, operator: Floats, residual_df: float, most_df: float, level: float) -> Self:
        """It must exceed both the sampling of people, and what a pattern of other features would reach by chance.

        `most_df` is infinite unless samples are related, in which case the model's variance does not hold.
        """
        statistic, df = float(np.trace(sums.wb)), max(min(residual_df, most_df), 1.0)
        by_model = np.vdot(operator @ operator.T, sums.residuals @ sums.residuals.T) / residual_df
        sampling = float(max(sums.by_unit @ sums.by_unit, 0.0 if np.isfinite(most_df) else by_model))
        if not sampling:
            return cls(1.0)
        chance, total_df = 0.0, df
        if sums.features >= FEWEST_FOR_A_PATTERN:
            along = statistic / np.trace(sums.ww)
            beside = sums.bb - along * (sums.wb + sums.wb.T) + along**2 * sums.ww
            chance = max(float(np.vdot(sums.ww, beside / (sums.features - 1) - sums.noise / sums.features)), 0.0)
            total_df = (sampling + chance) ** 2 / (sampling**2 / df + chance**2 / (sums.features - 1))
        p = float(stdtr(total_df, -statistic / np.sqrt(sampling + chance)))
        size = statistic / sums.expected if sums.expected > 0 else np.nan
        needed = -stdtrit(total_df, level) * np.sqrt(sampling + chance)
        return cls(p, size, float(ndtr((max(sums.expected, 0.0) - needed) / np.sqrt(sampling))), p)

    def beside(self, other: "Agreement") -> "Agreement":
        """The same test under another rival. Both must hold, and the size stays this one's."""
        return replace(self, p=float(np.fmax(self.p, other.p)), power=float(np.fmin(self.power, other.power)))

    def together_with(self, other: "Agreement") -> "Agreement":
        """Another test that must hold too, and that can fail by bad luck of its own."""
        return replace(self.beside(other), power=self.power * other.power)
