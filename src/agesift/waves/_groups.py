"""Do groups follow different trajectories?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._errors import InputError, about_file, option
from agesift._level import LEVEL
from agesift._wording import format_p, listing
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_small_design
from agesift.stats._arrays import Floats
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves import _tuning as tuning
from agesift.waves._assessment import Assessment
from agesift.waves._model import Model, is_replicated, spline_dfs
from agesift.waves._question import ask, q_values
from agesift.waves._rate import rate_table
from agesift.waves._study import indicators

MOST_GROUPS = 12


@dataclass(frozen=True)
class Groups:
    """`p_groups` is against one trajectory for all groups, each at a level of its own, over the ages in `shared`."""

    name: str
    p_groups: float
    shared: tuple[float, float]
    rates: pd.DataFrame
    features: pd.DataFrame

    @property
    def sentence(self) -> str:
        where = f"between ages {self.shared[0]:.3g} and {self.shared[1]:.3g} ({format_p(self.p_groups)})"
        if self.p_groups <= LEVEL:
            return f"The trajectories differ by {self.name} {where}."
        return (
            f"No evidence that the trajectories differ by {self.name} {where}, however different their rate "
            "curves look."
        )


def check_groups(cohort: Cohort) -> None:
    assert cohort.group is not None
    labels = np.unique(cohort.group)
    if not 2 <= len(labels) <= MOST_GROUPS:
        raise InputError(
            f"{option('by')} takes 2 to {MOST_GROUPS} groups, and '{cohort.group_name}' has {listing(labels)}."
        )
    for label in labels:
        with about_file(f"{cohort.group_name} '{label}'"):
            check_small_design(cohort.only(cohort.group == label))


def compare_groups(cohort: Cohort, frame: Assessment) -> Groups:
    """The frame's study has the group among its covariates."""
    assert cohort.group is not None
    name, ranges = str(cohort.group_name), pd.Series(cohort.age).groupby(cohort.group).agg(["min", "max"])
    low, high = ranges["min"].max(), ranges["max"].min()
    shared = (low <= cohort.age) & (cohort.age <= high)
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
    rates = {
        label: rate_table(Assessment(frame.study.only(cohort.group == label), jobs, progress, shape_only=True).curves)
        for label in sorted(set(cohort.group))
    }
    return Groups(
        name=name,
        p_groups=p_groups,
        shared=(float(low), float(high)),
        rates=pd.concat(rates, names=["group"]).reset_index(level="group").reset_index(drop=True),
        features=pd.DataFrame({"feature": cohort.features, "p_groups": p, "q_groups": q_values(p, p_groups)}),
    )
