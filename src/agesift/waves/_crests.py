"""Crests of a rate curve: ages where change is significantly faster than at an earlier and a later age."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._level import CRITICAL_Z
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.stats._linear import DEPENDENT
from agesift.waves import _tuning as tuning
from agesift.waves._rate import RateCurve, gaussian_draws

# Slow, fast and slow change take three steps between ages.
FEWEST_AGES_FOR_A_CREST = 4


@dataclass(frozen=True)
class Crest:
    age: float
    age_low: float
    age_high: float
    p: float
    strength: float


def find_crests(curves: Sequence[RateCurve], sampled_ages: Floats, level: float) -> tuple[list[Crest], int]:
    """The crests of whichever curve supports most, and that curve's index.

    Each curve has the whole level: its own test spends it on all pairs of ages, though few of them can err together.
    """
    found = [_crests_of(curve, sampled_ages, level) for curve in curves]
    best = max(range(len(curves)), key=lambda k: (len(found[k]), sum(crest.strength for crest in found[k])))
    return found[best], best


def is_sharper(narrow: Sequence[Crest], wide: Sequence[Crest], step: float) -> bool:
    """Whether a narrower kernel shows more crests, places them as well, or shows that the wide one has dragged one."""
    if len(narrow) != len(wide):
        return len(narrow) > len(wide)
    pairs = list(zip(narrow, wide, strict=True))
    dragged = any(not own.age_low <= other.age <= own.age_high for own, other in pairs)
    return dragged or all(own.age_high - own.age_low < other.age_high - other.age_low + step for own, other in pairs)


def difference_variances(covariance: Floats) -> Floats:
    """Of the difference between each pair of ages. Leading axes hold separate curves."""
    variance = np.diagonal(covariance, axis1=-2, axis2=-1)
    # Rounding must not take it to 0 where two ages share all their noise.
    difference: Floats = (1 + DEPENDENT**0.5) * (variance[..., None] + variance[..., None, :]) - 2 * covariance
    return difference


def largest_rises(covariance: Floats) -> Floats:
    """Sorted draws of the largest z-value of a rise from any age to any later one, where the truth is level.

    A false crest needs a false fall where the truth rises, or a false rise where it falls. Each pair of ages can err
    in one direction only, so the maximum over one direction bounds the error.
    """
    draws, scale = gaussian_draws(covariance), difference_variances(covariance)[:, :, None] ** -0.5
    return np.sort(np.max([((draws[t] - draws[:t]) * scale[t, :t]).max(axis=0) for t in range(1, len(draws))], axis=0))


def _crests_of(curve: RateCurve, sampled_ages: Floats, level: float) -> list[Crest]:
    height = curve.squared
    if len(height) < 3:
        return []
    variance = difference_variances(curve.covariance)
    excess = np.maximum(height[:, None] - height - tuning.MARGIN * np.maximum(height, 0.0)[:, None], 0.0)
    above = ratio(excess, np.sqrt(np.maximum(variance + curve.unit * excess, 0.0)))
    # Without a rise and a fall that would be significant even alone, the draws can be spared.
    if np.minimum(np.tril(above).max(axis=1), np.triu(above).max(axis=1)).max() < CRITICAL_Z:
        return []
    maxima = largest_rises(curve.covariance)
    p_above = (1 + len(maxima) - np.searchsorted(maxima, above)) / (1 + len(maxima))
    supported = p_above <= level

    crests = []
    chain = longest_chain(np.where(supported, above, 0.0))
    for before, after in zip(chain[:-1:2], chain[2::2], strict=True):
        between = np.arange(before + 1, after)
        candidates = between[supported[between, before] & supported[between, after]]
        peak = int(candidates[np.argmax(height[candidates])])
        plausible = between[height[peak] - height[between] <= CRITICAL_Z * np.sqrt(variance[peak, between])]
        low, high = curve.ages[plausible[0] - 1], curve.ages[plausible[-1] + 1]
        age = float(summit(curve.ages[peak - 1 : peak + 2], height[peak - 1 : peak + 2]))
        # Change cannot be placed more finely than between two sampled ages.
        low = np.max(sampled_ages[sampled_ages < age], initial=sampled_ages[0]).clip(max=low)
        high = np.min(sampled_ages[sampled_ages > age], initial=sampled_ages[-1]).clip(min=high)
        p = max(p_above[peak, before], p_above[peak, after])
        strength = min(above[peak, before], above[peak, after])
        crests.append(Crest(age, float(low), float(high), float(p), float(strength)))
    return crests


def longest_chain(above: Floats) -> Indices:
    """Positions low, peak, low, ..., low, where `above[peak, low]` is positive for all neighbours.

    Of the chains with most peaks, the one whose steps add up to most.
    """
    steps = np.where(above > 0, above, -np.inf)
    earlier = np.tri(len(above), k=-1, dtype=bool)
    moves = np.where(earlier, steps, -np.inf), np.where(earlier, steps.T, -np.inf)
    totals = [np.zeros(len(above))]
    origins: list[Indices] = []
    while np.isfinite(totals[-1]).any():
        extended = moves[len(origins) % 2] + totals[-1]
        origins.append(extended.argmax(axis=1))
        totals.append(extended.max(axis=1))
    length = (len(origins) - 1) // 2 * 2
    chain = [int(totals[length].argmax())]
    for origin in reversed(origins[:length]):
        chain.append(int(origin[chain[-1]]))
    return np.array(chain[::-1])


def summit(ages: Floats, heights: Floats) -> Floats:
    """The top of the parabola through three grid points, which lie along the first axis."""
    offset = ratio(heights[2] - heights[0], 2 * (2 * heights[1] - heights[0] - heights[2])).clip(-0.5, 0.5)
    top: Floats = ages[1] + offset * np.where(offset > 0, ages[2] - ages[1], ages[1] - ages[0])
    return top


def crest_table(crests: Sequence[Crest]) -> pd.DataFrame:
    rows = [(crest.age, crest.age_low, crest.age_high, crest.p) for crest in crests]
    return pd.DataFrame(rows, columns=["age", "age_low", "age_high", "p"], dtype=float)
