"""Which features a limit could have lifted where their noise is wider, and their values without that lift."""

from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np

from agesift._level import LEVEL
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._balance import Censored
from agesift.waves.kernels._fills import fill_limits
from agesift.waves.rivals._sd_trend import SdTrend, censored_in, has_own_trend
from agesift.waves.rivals._suspect import Suspect, Unlifted

NOTE = "Features with a limit were cut off as far on their other side, or set aside if mostly beyond it."


@dataclass(frozen=True)
class _Balancer:
    """`limits` are the samples' floors and ceilings that the features share, or NaN.

    With a `level`, it also names the features that the samples' `sds` could lift from their limit, up to `furthest`.
    """

    gaps_are_low: bool
    sds: Floats
    limits: tuple[Floats, Floats]
    furthest: float
    has_fills: bool
    level: float | None = None
    fills_are_far: bool = False
    # Nothing was measured beyond these.
    bounds: tuple[float, float] = (-np.inf, np.inf)

    def censored(self, values: Floats) -> Censored:
        censored = censored_in(values, self.sds, self.limits, gaps_are_low=self.gaps_are_low)
        return replace(censored, low=censored.low | (values <= fill_limits(values))) if self.has_fills else censored

    def is_lifted(self, censored: Censored) -> Flags:
        if self.level is None:
            return np.zeros_like(censored.can_balance)
        return censored.is_lifted(self.level, self.furthest, fills_are_far=self.fills_are_far)

    def balanced(self, values: Floats, strata: Flags) -> Floats:
        """About each stratum's own median. One in which a feature could be lifted is left with no variation."""
        censored, balanced = self.censored(values), np.empty_like(values)
        for rows in strata:
            own = censored.only(rows)
            balanced[rows], lifted = own.balanced(), self.is_lifted(own)
            if lifted.any():
                cells = np.ix_(rows, lifted)
                balanced[cells] = np.nanmedian(censored.at_limits()[cells], axis=0)
        return balanced


def _shared_floors(trial: Floats) -> Floats:
    """A column of each sample's lowest value, if many features have it; else likewise the lowest of all, or NaN.

    A few samples cannot show a pile in one feature. Nor can any number, once each has been normalised.
    """
    own = np.fmin.reduce(trial, axis=1, keepdims=True)
    lowest = np.fmin.reduce(own)
    is_common = np.sum((trial == lowest).any(axis=0)) >= tuning.FEATURES_PER_DF
    is_piled = np.sum(trial == own, axis=1, keepdims=True) >= tuning.FEATURES_PER_DF
    return np.where(is_piled, own, lowest if is_common else np.nan)


class _Examined(NamedTuple):
    """Which features to balance, which to flatten, which of those have their own trend, and which not to pool."""

    balanced: Flags
    lifted: Flags
    own: Flags
    unpooled: Flags


def _examined(balancer: _Balancer, suspect: Suspect, in_doubt: Flags, is_clear: Flags, features: Columns) -> _Examined:
    values = suspect.frame.study.values(features)[suspect.rows]
    is_wide = np.fmax.reduce(values) - np.fmin.reduce(values) > balancer.furthest
    asked = in_doubt[features] & ~(is_clear[features] & is_wide)
    censored = balancer.censored(values[:, asked])
    balanced, lifted, own, unpooled = (np.zeros_like(asked) for _ in _Examined._fields)
    # A feature that is past balancing as a whole need not be so in each stratum.
    balanced[asked] = censored.can_balance | (censored.is_past_balancing & (len(suspect.strata) > 1))
    is_past = np.all([stratum.is_past_balancing for stratum in map(censored.only, suspect.strata)], axis=0)
    lifted[asked] = balancer.is_lifted(censored) & is_past
    changed = balanced | lifted
    own[changed] = has_own_trend(balancer.censored(values[:, changed]).at_limits(), suspect.null, suspect.curves)
    # Those that stay off a limit by luck lie high where they are noisier, which thousands of them would show.
    unpooled[asked] = censored.is_near(balancer.bounds, balancer.furthest) | censored.is_past_balancing
    return _Examined(balanced, lifted, own, unpooled)


def _balanced(balancer: _Balancer, suspect: Suspect, balanced: Flags, lifted: Flags, features: Columns) -> Floats:
    values, own = suspect.frame.study.values(features), np.ix_(suspect.rows, balanced[features] & ~lifted[features])
    values[own] = balancer.balanced(values[own], suspect.strata)
    values[:, lifted[features]] = 0.0
    return values


def without_limits(suspect: Suspect, trial: Floats, trend: SdTrend, *, has_fills: bool) -> Unlifted | None:
    """None if the `trial` values of the suspect's rows show no limit, or the SDs could lift no feature from one."""
    study, is_shared = suspect.frame.study, trend.is_shared_by(suspect.frame.study.n_features)
    limits = _shared_floors(trial), -_shared_floors(-trial)
    balancer = _Balancer(trend.gaps_are_low, trend.sds, limits, tuning.FURTHEST_LIFT * trend.large_sd, has_fills)
    censored = balancer.censored(trial)
    if not censored.cut.any():
        return None
    if is_shared:
        # One feature that is let through in error makes the claim, so that must be rare.
        level = LEVEL**2 / max(study.n_features * np.mean(censored.cut >= 0.5), 1)
        fills_are_far = censored.usual_step() > tuning.FAR_FILL * trend.large_sd
        balancer = replace(balancer, level=level, fills_are_far=fills_are_far, bounds=censored.measured_range())

    in_doubt = is_shared | (suspect.p <= LEVEL)
    is_clear = suspect.is_past_any_lift(trend.whole_shift)
    if is_clear.any():
        # However steep one feature's own SD is, a limit lets it explain under half of that feature's variance.
        is_clear &= suspect.misfits() < 1 / 2
    examine = partial(_examined, balancer, suspect, in_doubt, is_clear)
    balanced, lifted, own, unpooled = np.hstack(list(suspect.frame.runner.map("Finding limits", examine)))
    far = study.pilot[~(unpooled | balanced)[study.pilot]]
    if not is_shared:
        balanced, unpooled = own, np.zeros_like(own)
    elif len(trial) < tuning.FEW_UNITS and len(far) >= tuning.MANY_FEATURES:
        # Clipping so few values about their median draws the groups together, which would hide the others' change.
        unpooled |= balanced
        # Nor do the features near a limit show how wide the noise is.
        study = replace(study, pilot=far)
    changed = balanced | lifted
    if not changed.any():
        return None
    values = partial(_balanced, balancer, suspect, balanced, lifted)
    study = replace(study, values=values, unpooled=unpooled, least_p=np.fmax(lifted, suspect.p))
    return Unlifted(study, changed if trend.shift >= tuning.SHIFT_OF_ONE else own, (NOTE,))
