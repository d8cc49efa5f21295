"""The signs that a limit or skew, unseen in any one feature, has turned the spread of many into a shift."""

import math
from typing import NamedTuple

import numpy as np
import pandas as pd

from agesift._level import CRITICAL_Z
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, column_squares, ratio
from agesift.waves import _tuning as tuning
from agesift.waves._study import Study
from agesift.waves.rivals._suspect import Suspect
from agesift.waves.rivals._values import fit_of

# Of the sign of a Gaussian residual, as it counts in their sum.
SIGN_VARIANCE = 1 - 2 / np.pi
# Bent by a parabola, Gaussian values' mean moves by twice its distance from the median for each unit of log SD.
LIFT_PER_SKEW = np.sqrt(2 * np.pi * SIGN_VARIANCE)


class Signs(NamedTuple):
    """For each feature: its mean, and z-values of its skew, and of how its noise widens and its mean rises with the SD.

    `excesses` are the squares of the rises, less their chance part.
    """

    levels: Floats
    skews: Floats
    widenings: Floats
    rises: Floats
    excesses: Floats

    def exceed_their_lift(self, shift: float, n_samples: int) -> bool:
        """Whether the features rise or fall by more, on average, than their skew could make of the SDs' `shift`."""
        if len(self.excesses) < tuning.FEATURES_PER_DF:
            return False
        by_skew = LIFT_PER_SKEW**2 * max(np.mean(self.skews**2) - 1, 0) / n_samples
        most = shift * (tuning.UNSEEN_LIFT + 2 * by_skew)
        return bool(self.excesses.mean() - CRITICAL_Z * self.excesses.std() / np.sqrt(len(self.excesses)) > most)

    def over_a_background(self) -> Flags:
        """The lower half of the features, if a limit seems to bend them and they move more than the others; else none.

        It skews them, and hides how their noise widens. If only at some levels, neighbours in level are alike.
        """
        is_low: Flags = self.levels < np.median(self.levels)
        lowness, low_side = is_low - is_low.mean(), np.where(is_low, np.sign(self.skews[is_low].sum()), 0.0)
        by_level = np.argsort(self.levels, kind="stable")[: is_low.sum()]
        are_bent = _follow(self.skews, low_side) or _follow(self.skews**2 / 2, lowness) or _alike(self.skews[by_level])
        are_bent |= _follow(-_standardised(self.widenings), lowness)
        # Strong changes must not decide it.
        rises = _standardised(self.rises.clip(-CRITICAL_Z, CRITICAL_Z))
        move_more = _follow(rises, lowness) or _follow(_standardised(np.abs(self.rises)), lowness)
        return is_low & are_bent & (move_more or _alike(rises[by_level]))

    def lifts(self, shift: float, n_samples: int) -> Floats:
        """How far each feature's neighbours in level move its way, up to what a limit could make of the SDs' `shift`.

        It moves them through their skew, and by as much as it hides of how the higher features' noise widens.
        """
        rises, skews, widenings = map(self._of_neighbours, (self.rises, self.skews, self.widenings))
        hidden = np.median(self.widenings[self.levels >= np.median(self.levels)]) - widenings
        most = LIFT_PER_SKEW * np.abs(skews) * np.sqrt(shift / n_samples) + np.maximum(hidden, 0)
        found: Floats = np.clip(rises * np.sign(self.rises), 0, most)
        return found

    def _of_neighbours(self, z: Floats) -> Floats:
        """The median among the features of about each one's level. A wider window would flatten the lift's peak."""
        by_level = pd.Series(z).iloc[np.argsort(self.levels, kind="stable")]
        reach = max(math.isqrt(len(z)) // 3, 1)
        return by_level.rolling(2 * reach + 1, min_periods=1, center=True).median().sort_index().to_numpy()

    def follow_their_tails(self, among: Flags) -> bool:
        """Whether these features move to their skewed side, be it one for all or each one's own."""
        skews, rises = self.skews[among], self.rises[among]
        one_side = np.full(len(skews), np.sign(skews.sum()))
        return any(_follow(skews, sides) and _follow(rises, sides) for sides in (one_side, skews))


def _follow(z: Floats, weights: Floats) -> bool:
    return bool(z @ weights > CRITICAL_Z * np.linalg.norm(weights))


def _standardised(z: Floats) -> Floats:
    found: Floats = (z - z.mean()) / np.maximum(z.std(), 1)
    return found


def _alike(z: Floats) -> bool:
    """Whether each follows the one before."""
    return _follow(z[1:], z[:-1])


def find_signs(study: Study, suspect: Suspect, direction: Floats, features: Columns) -> Floats:
    """The rows of `Signs`. Skew is how many more residuals are negative than positive."""
    values = study.values(features)[suspect.rows]
    full, flat = fit_of(values, np.hstack([suspect.null, suspect.curves])), fit_of(values, suspect.flat)
    skews = ratio(-np.sign(full.residuals(0)).sum(axis=0) * (full.rss(0) > 0), np.sqrt(SIGN_VARIANCE * full.counts))
    widenings = direction @ np.square(full.standardised(0)) / np.sqrt(2)
    parts = suspect.units.totals(direction[:, None] * flat.standardised(0))
    rises = parts.sum(axis=0)
    # Residuals correlate a little, which adds the fit's share of the df.
    by_chance = column_squares(parts) + ratio(flat.counts - flat.df(0), flat.df(0)) * (flat.rss(0) > 0)
    return np.array([ratio(np.nansum(values, axis=0), flat.counts), skews, widenings, rises, rises**2 - by_chance])
