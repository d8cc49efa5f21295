"""The rival that blames a change on the spread: where values scatter more, a limit cuts off more and lifts the mean."""

import numpy as np

from agesift.cohort._cohort import Cohort
from agesift.stats._linear import orthonormal
from agesift.stats._splines import natural_spline
from agesift.waves._assessment import Assessment
from agesift.waves.rivals._balancing import Suspect, balancing, may_have_limits
from agesift.waves.rivals._challenge import Challenge
from agesift.waves.rivals._values import trial_values


def _change_with_age(frame: Assessment) -> Suspect:
    study, features = frame.study, frame.features
    curves = orthonormal(natural_spline(study.age, frame.model.knots), against=orthonormal(study.flat))
    all_rows = np.ones(len(study.age), dtype=bool)
    p, misfit = np.fmin.reduce(features["age"]), features["misfit"][1]
    return Suspect(study, all_rows, all_rows[None], study.null, curves, p, misfit)


def spread(_cohort: Cohort, last: Assessment) -> Challenge:
    trial = trial_values(last)
    found = balancing(_change_with_age(last), trial, last.model, last.runner) if may_have_limits(trial) else None
    if found is None:
        return Challenge("No values are tied at a limit, and no gaps stand for low values.")
    if not found.changed.any():
        return Challenge("No trend in the noise could explain the change of a feature with a limit.")
    return Challenge(
        "Features with a limit were cut off as far on their other side, or set aside if mostly beyond it.",
        found.study,
        stands_aside=True,
        questioned=found.questioned,
        doubts_shape=False,
    )
