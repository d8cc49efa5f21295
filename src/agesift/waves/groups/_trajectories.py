"""Do groups follow different trajectories, of any shape?"""

from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_small_design
from agesift.stats._arrays import Flags, Floats
from agesift.stats._splines import natural_spline, spline_knots
from agesift.stats._subjects import Subjects
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._designs import is_replicated, spline_dfs
from agesift.waves._study import indicators
from agesift.waves.groups._ages import fixed_ages, nearest, nearness
from agesift.waves.groups._limits import Answer, Comparison
from agesift.waves.rivals._values import with_changed

# That of the richest spline that a large study gets for its noise.
MOST_SHARED_DF = 3 * tuning.SPLINE_DF


def _blank_unless_shared(groups: Subjects, values: Floats) -> Floats:
    """For a feature of one group alone, what is left of the differences would test the shared spline's fit."""
    values[:, np.count_nonzero(groups.totals(1.0 - np.isnan(values)), axis=0) < 2] = np.nan
    return values


def compare_trajectories(
    cohort: Cohort, frame: Assessment, rows: Flags, *, challenged: bool
) -> tuple[Answer, tuple[float, float] | None]:
    """For the groups of some samples: the p-values, and the ages that all cover; NaN if too few.

    The frame's study has the group among its covariates.
    """
    assert cohort.group is not None
    unknown = np.full(cohort.n_features, np.nan)
    untested = Answer(np.nan, unknown, np.nan, unknown), None
    ranges = pd.Series(cohort.axis[rows]).groupby(cohort.group[rows]).agg(["min", "max"])
    low, high, fixed = ranges["min"].max(), ranges["max"].min(), fixed_ages(cohort.axis[rows])
    if len(ranges) < 2 or high - low <= nearness(cohort.axis):
        return untested
    near = 0.0 if fixed is None else nearness(cohort.axis)
    shared = rows & (low - near <= cohort.axis) & (cohort.axis <= high + near)
    try:
        check_small_design(cohort.only(shared))
    except InputError:
        return untested
    codes = pd.factorize(cohort.group[shared])[0]
    study = replace(frame.study.only(shared), strata=codes)
    if study.has_gaps:
        study = with_changed(study, partial(_blank_unless_shared, Subjects(codes)))
    if fixed is not None:
        study = replace(study, age=nearest(study.age, fixed))
        # What is left of each age is a matter of days, and counts along a line.
        study = study.adjusted_for((cohort.axis[shared] - study.age).round(9)[:, None])
    own = Assessment(study, frame.runner.jobs, frame.runner.progress, asked=())
    model = own.model

    def spline(df: int) -> Floats:
        return natural_spline(study.age, spline_knots(study.age, df))

    tested_df, rich_df = spline_dfs(model.study)
    affordable = np.bincount(codes).min() // (tuning.SMALL_SPLINE_DF * tuning.UNITS_PER_DF)
    difference = spline(tested_df if is_replicated(model.study) else int(np.clip(affordable, 1, tested_df)))
    # What the shared trajectory misses would pass for a difference wherever the groups' ages differ.
    shared_df = min(max(study.units.count // tuning.UNITS_PER_DF, rich_df), MOST_SHARED_DF)
    null = np.hstack([study.covariates, spline(shared_df), difference])
    members = indicators(codes)
    added = ((members - members.mean(axis=0))[:, :, None] * difference[:, None, :]).reshape(len(codes), -1)
    comparison = Comparison(own, model.by_row(null), model.by_row(added), np.ones(len(codes), dtype=bool))
    (answer,) = comparison.answers([(comparison.shared, comparison.differences)], challenged=challenged)
    return untested if np.isnan(answer.p_all) else (answer, (cohort.age[shared][0], cohort.age[shared][-1]))
