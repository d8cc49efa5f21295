"""What a rival makes of a study, and whether some columns could matter to it."""

from dataclasses import dataclass

import numpy as np

from agesift._level import LEVEL
from agesift.stats._arrays import Flags, Floats, ratio
from agesift.stats._linear import orthonormal, overlap_p
from agesift.stats._splines import natural_spline, spline_knots
from agesift.waves._designs import spline_dfs
from agesift.waves._study import Study


@dataclass(frozen=True)
class Challenge:
    """`study` is None if the rival does not apply. `age_share` is how much of age its columns determine.

    If it `stands_aside`, no later rival builds on it. It can weaken the verdict, but of the features' own claims only
    those of change by the `questioned`. Unless it `doubts_shape`, curves and crests are left to later rivals.
    """

    note: str
    study: Study | None = None
    age_share: float = 0.0
    stands_aside: bool = False
    questioned: Flags | None = None
    doubts_shape: bool = True


def goes_with_curvature(study: Study, columns: Floats) -> bool:
    spline = natural_spline(study.age, spline_knots(study.age, spline_dfs(study)[0]))
    return spline.shape[1] > 1 and overlap_p(study.null, columns, spline[:, 1:]) <= LEVEL


def goes_with_age(study: Study, columns: Floats) -> bool:
    """Columns that do not are noise, which the tests allow for."""
    return overlap_p(study.flat, columns, study.age[:, None]) <= LEVEL or goes_with_curvature(study, columns)


def share_of_age(study: Study, columns: Floats) -> float:
    """The adjusted R squared of age."""
    basis, centred = orthonormal(np.column_stack([np.ones(len(columns)), columns])), study.age - study.age.mean()
    left = centred @ centred - np.sum((basis.T @ centred) ** 2)
    return float(1 - ratio(left, len(basis) - basis.shape[1]) / centred.var(ddof=1))
