"""Features that cannot be tested because they were measured at some ages only, which may itself be the finding."""

from functools import partial

import numpy as np
from scipy.special import chdtrc

from agesift._level import LEVEL
from agesift.stats._arrays import Floats, Indices, column_squares, ratio
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves._assessment import Assessment
from agesift.waves._model import NOTES
from agesift.waves._study import Study


def _p_of_trend(study: Study, features: Indices) -> Floats:
    """In the share that is missing (Cochran and Armitage)."""
    gaps, age = np.isnan(study.values(features)), study.age - study.age.mean()
    centred = gaps - gaps.mean(axis=0)
    p: Floats = chdtrc(1, (len(age) - 1) * ratio((age @ centred) ** 2, (age @ age) * column_squares(centred)))
    return p


def absent_at_some_ages(frame: Assessment) -> Indices:
    """Those with too few values whose gaps go with age."""
    sparse = np.flatnonzero(frame.features["note"] == NOTES.index("too few values"))
    if not sparse.size:
        return sparse
    p = np.concatenate(list(frame.runner.among(sparse, "Placing gaps", partial(_p_of_trend, frame.study))))
    return sparse[benjamini_hochberg(p) <= LEVEL]
