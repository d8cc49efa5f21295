"""Do groups follow different trajectories?"""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._errors import InputError, about_file, option
from agesift._level import LEVEL
from agesift._wording import format_p, listing
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import covariate_design, load, regressors
from agesift.cohort._requirements import check_design
from agesift.parallel._chunks import Additive, Progress
from agesift.stats._arrays import Floats
from agesift.stats._fdr import benjamini_hochberg
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves._model import Model
from agesift.waves._pooled import NoiseShape, combined, pooled_test
from agesift.waves._rate import Rates
from agesift.waves.kernels._score_test import ScoreTest
from agesift.waves.kernels._sign_flips import FOLDS, USUAL_BLOCKS, flips_single_samples

MOST_GROUPS = 12
# The shared trajectory is as flexible as the samples of one block of the pooled test allow, or its misfit would pass
# for a difference wherever the groups' ages differ.
SAMPLES_PER_SHARED_DF, MOST_SHARED_DF = 4, 16
SAMPLES_PER_DIFFERENCE_DF, MOST_DIFFERENCE_DF = 15, 4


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


@dataclass(frozen=True)
class _Products(Additive):
    products: Floats


def check_groups(cohort: Cohort) -> None:
    assert cohort.group is not None
    labels = np.unique(cohort.group)
    if not 2 <= len(labels) <= MOST_GROUPS:
        raise InputError(
            f"{option('by')} takes 2 to {MOST_GROUPS} groups, and '{cohort.group_name}' has {listing(labels)}."
        )
    for label in labels:
        with about_file(f"{cohort.group_name} '{label}'"):
            check_design(cohort.only(cohort.group == label))


def _rate(cohort: Cohort, jobs: int, progress: Progress | None, rng: np.random.Generator) -> pd.DataFrame:
    model = Model(cohort, rng)
    curves = Rates(model).scan(model.runner(jobs, progress)) if model.slopes.positions.size else []
    return curves[0].table(LEVEL, rng) if curves else pd.DataFrame(columns=["age", "rate", "low", "high"], dtype=float)


def compare_groups(
    cohort: Cohort, noise: NoiseShape, jobs: int, progress: Progress | None, rng: np.random.Generator
) -> Groups:
    """The cohort has the group among its covariates."""
    assert cohort.group is not None
    name, ranges = str(cohort.group_name), pd.Series(cohort.age).groupby(cohort.group).agg(["min", "max"])
    low, high = ranges["min"].max(), ranges["max"].min()
    shared = cohort.only((low <= cohort.age) & (cohort.age <= high))
    sizes = pd.Series(shared.group).value_counts().reindex(ranges.index, fill_value=0)
    with about_file(f"the ages that all groups of {name} share"):
        check_design(shared)
    n, age = shared.n_samples, shared.age

    def spline(df: float, most: int) -> Floats:
        return natural_spline(age, spline_knots(age, int(np.clip(df, 1, most))))

    difference = spline(sizes.min() / SAMPLES_PER_DIFFERENCE_DF, MOST_DIFFERENCE_DF)
    block = n / (FOLDS if flips_single_samples(shared.subjects) else USUAL_BLOCKS)
    null = np.hstack(
        [covariate_design(shared), spline(max(block / SAMPLES_PER_SHARED_DF, difference.shape[1]), MOST_SHARED_DF)]
    )
    members = regressors(pd.Series(shared.group))
    added = ((members - members.mean(axis=0))[:, :, None] * difference[:, None, :]).reshape(n, -1)
    model = Model(shared, rng)
    projector, scales = model.weighted(null), model.scales[:, None]
    pooled = pooled_test(shared, projector.basis, added * scales, rng, mix_levels=True) if added.size else None
    if pooled is None or sizes.min() < 2:
        raise InputError(
            f"The groups of {name} have too few samples at shared ages to be compared. Use fewer groups or covariates."
        )
    single = ScoreTest(projector, added * scales, shared.subjects, model.robustness)

    def work(features: slice) -> tuple[Floats, _Products]:
        chunk = model.screen(load(shared, features))
        p = np.where(chunk.usable, single.test(chunk.weighted, chunk.mask)[1], np.nan)
        return p, _Products(pooled.products(chunk.weighted, chunk.mask, 1.0 * chunk.usable))

    parts, totals = model.runner(jobs, progress).gather("Comparing groups", work)
    p = np.concatenate(parts)
    features = pd.DataFrame({"feature": cohort.features, "p_groups": p, "q_groups": benjamini_hochberg(p)})
    rates = {
        label: _rate(cohort.only(cohort.group == label), jobs, progress, rng) for label in dict.fromkeys(cohort.group)
    }
    return Groups(
        name=name,
        p_groups=combined(noise.p_value(pooled, totals.products, rng), features["q_groups"].min()),
        shared=(float(low), float(high)),
        rates=pd.concat(dict(sorted(rates.items())), names=["group"]).reset_index(level="group").reset_index(drop=True),
        features=features,
    )
