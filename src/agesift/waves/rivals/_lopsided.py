"""Skew without a visible limit, as from an assay's background or imputed values. It too turns spread into a shift."""

from dataclasses import replace
from functools import partial

import numpy as np

from agesift._level import CRITICAL_Z
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, ratio
from agesift.waves import _tuning as tuning
from agesift.waves._study import Study
from agesift.waves.kernels._balance import Censored
from agesift.waves.rivals._sd_trend import SdTrend
from agesift.waves.rivals._signs import Signs, find_signs
from agesift.waves.rivals._suspect import Suspect, Unlifted
from agesift.waves.rivals._values import fit_of

LOW_NOTE = (
    "Low features move where the noise is wider, as over a background, so their middle values were compared. "
    "They were pooled only if the cohort's change was beyond doubt."
)
TAIL_NOTE = (
    "Skew could turn the wider noise into a shift, so middle values were compared, and the less skewed half pooled."
)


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
    parts = suspect.frame.runner.map("Finding skew", partial(find_signs, study, suspect, direction))
    signs = Signs(*np.hstack(list(parts))[:, pooled])
    # Levels that differ only by chance, or by rounding once centred, say nothing of a limit.
    has_levels = signs.levels.std() > trend.large_sd / np.sqrt(len(direction))
    is_low = signs.over_a_background() & has_levels
    is_in_doubt = not (is_clear.any() or signs.exceed_their_lift(trend.whole_shift, len(direction)))

    lifted, lifts = np.zeros_like(is_clear), np.zeros(len(is_clear))
    lifts[pooled] = is_low * signs.lifts(trend.whole_shift, len(direction))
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
