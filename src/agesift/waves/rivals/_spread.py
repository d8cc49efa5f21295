"""The rival that blames a change on the spread: where values scatter more, a limit cuts off more and lifts the mean."""

import numpy as np

from agesift.cohort._cohort import Cohort
from agesift.stats._linear import orthonormal
from agesift.stats._splines import natural_spline
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves.kernels._fills import filled_share, has_several_floors
from agesift.waves.rivals._balancing import without_limits
from agesift.waves.rivals._challenge import Challenge
from agesift.waves.rivals._lopsided import without_skew
from agesift.waves.rivals._plate_limits import beyond_plate_limits
from agesift.waves.rivals._sd_trend import SdTrend
from agesift.waves.rivals._suspect import Suspect, Unlifted
from agesift.waves.rivals._values import trial_values


def unlifted(suspect: Suspect) -> Unlifted:
    study, trial = suspect.frame.study, trial_values(suspect.frame)[suspect.rows]
    trend = SdTrend.of(trial, suspect.null, suspect.curves, suspect.frame.model.effective_features)
    is_shared = trend.is_shared_by(study.n_features)
    # In a few animals, a strong change leaves a gap among the values too.
    has_fills = is_shared and not suspect.frame.model.feature_noise.is_tiny and filled_share(trial) > 0
    found = without_limits(suspect, trial, trend, has_fills=has_fills)
    found = found or Unlifted(study, np.zeros(study.n_features, dtype=bool))
    if is_shared:
        found = without_skew(suspect, found, trend, has_fills=has_fills)
    if trend.shift >= tuning.SHIFT_OF_ONE and has_several_floors(trial):
        found = beyond_plate_limits(suspect, found, trial, trend, has_fills=has_fills)
    return found


def _change_with_age(frame: Assessment) -> Suspect:
    study, features = frame.study, frame.features
    curves = orthonormal(natural_spline(study.age, frame.model.knots), against=orthonormal(study.flat))
    all_rows, p = np.ones(len(study.age), dtype=bool), np.fmin.reduce(features["age"])
    return Suspect(frame, all_rows, all_rows[None], study.null, curves, p, lambda: features["misfit"][1])


def spread(_cohort: Cohort, last: Assessment) -> Challenge:
    found = unlifted(_change_with_age(last))
    if not found.notes:
        return Challenge("No trend in the noise could explain the change, through a limit or through skew.")
    note = " ".join(found.notes)
    return Challenge(note, found.study, stands_aside=True, questioned=found.questioned, doubts_shape=False)
