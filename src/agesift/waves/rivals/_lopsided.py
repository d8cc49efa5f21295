"""Skew without a visible limit, as from an assay's background or imputed values. It too turns spread into a shift."""

import math
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd

from agesift._level import CRITICAL_Z
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, column_squares, ratio
from agesift.waves import _tuning as tuning
from agesift.waves._study import Study
from agesift.waves.kernels._balance import Censored
from agesift.waves.rivals._sd_trend import SdTrend
from agesift.waves.rivals._suspect import Suspect, Unlifted
from agesift.waves.rivals._values import fit_of

# Of the sign of a Gaussian residual, as it counts in their sum.
SIGN_VARIANCE = 1 - 2 / np.pi
# Bent by a parabola, Gaussian values' mean moves by twice its distance from the median for each unit of log SD.
LIFT_PER_SKEW = np.sqrt(2 * np.pi * SIGN_VARIANCE)
LOW_NOTE = (
    "Low features move where the noise is wider, as over a background, so their middle values were compared. "
    "They were pooled only if the cohort's change was beyond doubt."
)
TAIL_NOTE = (
    "Skew could turn the wider noise into a shift, so middle values were compared, and the less skewed half pooled."
)


class _Signs(NamedTuple):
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

    def lifts(self, most: float) -> Floats:
        """The median rise or fall of the features of about each one's level, up to `most`."""
        by_level = pd.Series(self.rises).iloc[np.argsort(self.levels, kind="stable")]
        medians = by_level.rolling(2 * math.isqrt(len(by_level) // 4) + 1, min_periods=1, center=True).median()
        return medians.sort_index().to_numpy().clip(-most, most)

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


def _signs(study: Study, suspect: Suspect, direction: Floats, features: Columns) -> Floats:
    """The rows of `_Signs`. Skew is how many more residuals are negative than positive."""
    values = study.values(features)[suspect.rows]
    full, flat = fit_of(values, np.hstack([suspect.null, suspect.curves])), fit_of(values, suspect.flat)
    skews = ratio(-np.sign(full.residuals(0)).sum(axis=0) * (full.rss(0) > 0), np.sqrt(SIGN_VARIANCE * full.counts))
    widenings = direction @ np.square(full.standardised(0)) / np.sqrt(2)
    parts = suspect.units.totals(direction[:, None] * flat.standardised(0))
    rises = parts.sum(axis=0)
    # Residuals correlate a little, which adds the fit's share of the df.
    by_chance = column_squares(parts) + ratio(flat.counts - flat.df(0), flat.df(0)) * (flat.rss(0) > 0)
    return np.array([ratio(np.nansum(values, axis=0), flat.counts), skews, widenings, rises, rises**2 - by_chance])


def _middles(study: Study, suspect: Suspect, sds: Floats, chosen: Flags, features: Columns) -> Floats:
    """The values, with the `chosen` features' residuals clipped about the median and stretched to their old SD."""
    values, cells = study.values(features), np.ix_(suspect.rows, chosen[features])
    fit = fit_of(values[cells], suspect.flat)
    residuals = np.where(np.isnan(values[cells]), np.nan, fit.residuals(0))
    n_clipped = np.floor(tuning.HIDDEN_CUT * (fit.counts - tuning.UNITS_PER_DF))
    low = residuals.argsort(axis=0, kind="stable").argsort(axis=0) < n_clipped
    clipped = Censored(residuals, low, np.zeros_like(low), sds).balanced()
    values[cells] += ratio(fit_of(clipped, suspect.flat).standardised(0), fit.inverse_sd(0)) - residuals
    return values


def without_skew(suspect: Suspect, found: Unlifted, trend: SdTrend, *, has_fills: bool) -> Unlifted:
    """A skewed feature's mean may really change, so only those over a background are questioned on their own."""
    study, is_clear = found.study, suspect.is_past_any_lift(trend.whole_shift)
    unpooled = np.zeros_like(is_clear) if study.unpooled is None else study.unpooled.copy()
    pooled = np.flatnonzero(~unpooled)
    if not pooled.size or (is_clear.any() and trend.shift < tuning.SHIFT_OF_ONE):
        return found
    direction = suspect.along(trend.sds)
    parts = suspect.frame.runner.map("Finding skew", partial(_signs, study, suspect, direction))
    signs = _Signs(*np.hstack(list(parts))[:, pooled])
    # Levels that differ only by chance, or by rounding once centred, say nothing of a limit.
    has_levels = signs.levels.std() > trend.large_sd / np.sqrt(len(direction))
    is_low = signs.over_a_background() & has_levels
    is_in_doubt = not (is_clear.any() or signs.exceed_their_lift(trend.whole_shift, len(direction)))

    lifted, lifts = np.zeros_like(is_clear), np.zeros(len(is_clear))
    lifts[pooled] = is_low * np.maximum(signs.lifts(trend.lift_at_median) * np.sign(signs.rises), 0)
    # In a cohort that clearly changes, a small shared move is more likely real.
    lifts *= is_in_doubt | (lifts > CRITICAL_Z)
    # Values imputed with each sample's own SD may fall instead. Their level must do so by a standard error.
    lifted[pooled] = is_low & ((signs.rises > 0) | (lifts[pooled] > 1)) & ~is_clear[pooled]
    clipped, notes = lifted, [LOW_NOTE] if lifted.any() else []

    # Even a median moves in a feature that is mostly beyond a limit, which the lowest or the most skewed may be.
    if is_in_doubt:
        unpooled[pooled] = is_low
        if has_fills or signs.follow_their_tails(~is_low):
            unpooled[pooled] |= np.abs(signs.skews) > np.median(np.abs(signs.skews))
            clipped, notes = np.ones_like(lifted), [*notes, TAIL_NOTE]
    if not notes:
        return found
    study = replace(study, values=partial(_middles, study, suspect, trend.sds, clipped), unpooled=unpooled)
    questioned = found.questioned | (lifted & (trend.shift >= tuning.SHIFT_OF_ONE))
    return Unlifted(suspect.held_to(study, lifts * lifted), questioned, (*found.notes, *notes))
