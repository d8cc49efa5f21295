"""Do groups follow different trajectories, of any shape?"""

import numpy as np
import pandas as pd

from agesift._errors import InputError, about_file
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_small_design
from agesift.stats._arrays import Flags, Floats
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._model import Model, is_replicated, spline_dfs
from agesift.waves._question import ask
from agesift.waves._study import indicators


def compare_trajectories(cohort: Cohort, frame: Assessment, rows: Flags) -> tuple[float, Floats, tuple[float, float]]:
    """For the groups of some samples: the p-value, each feature's, and the ages that all cover.

    The frame's study has the group among its covariates.
    """
    assert cohort.group is not None
    name, ranges = str(cohort.group_name), pd.Series(cohort.age[rows]).groupby(cohort.group[rows]).agg(["min", "max"])
    low, high = ranges["min"].max(), ranges["max"].min()
    shared = rows & (low <= cohort.age) & (cohort.age <= high)
    with about_file(f"the ages that all groups of {name} share"):
        check_small_design(cohort.only(shared))
    study, codes = frame.study.only(shared), pd.factorize(cohort.group[shared])[0]
    model, jobs, progress = Model(study), frame.runner.jobs, frame.runner.progress

    def spline(df: int) -> Floats:
        return natural_spline(study.age, spline_knots(study.age, df))

    tested_df, rich_df = spline_dfs(model.study)
    affordable = np.bincount(codes).min() // (tuning.SMALL_SPLINE_DF * tuning.UNITS_PER_DF)
    difference = spline(tested_df if is_replicated(model.study) else int(np.clip(affordable, 1, tested_df)))
    # What the shared trajectory misses would pass for a difference wherever the groups' ages differ.
    shared_df = min(max(study.units.count // tuning.UNITS_PER_DF, rich_df), 3 * tuning.SPLINE_DF)
    null = np.hstack([study.covariates, spline(shared_df), difference])
    members = indicators(codes)
    added = ((members - members.mean(axis=0))[:, :, None] * difference[:, None, :]).reshape(len(codes), -1)
    designs = [(model.by_row(null), model.by_row(added))]
    ((p_groups, p),) = ask(model, designs, model.runner(jobs, progress), "Comparing groups")
    if np.isnan(p_groups):
        raise InputError(
            f"The groups of {name} have too few samples at shared ages to be compared. Use fewer groups or covariates."
        )
    return p_groups, p, (float(low), float(high))
