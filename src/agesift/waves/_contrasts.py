"""Each older age against the youngest, in a study of a few fixed ages."""

import numpy as np
import pandas as pd
from scipy.special import stdtr

from agesift.cohort._choices import MOST_FIXED_AGES
from agesift.cohort._cohort import Cohort
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Floats
from agesift.waves._effects import Effects, reach
from agesift.waves._question import q_values
from agesift.waves.rivals._catalogue import Kind
from agesift.waves.rivals._ladder import Ladder

CONTRAST_COLUMNS = ["feature", "age", "effect", "low", "high", "p", "q"]


def contrasts(cohort: Cohort, ladder: Ladder) -> pd.DataFrame:
    """The q-values are over the features of one age."""
    model, runner = ladder.adjusted.model, ladder.adjusted.runner
    ages = np.unique(model.study.age)
    if len(ages) > MOST_FIXED_AGES:
        return pd.DataFrame(columns=CONTRAST_COLUMNS)
    columns = 1.0 * (model.study.age[:, None] == ages[1:])
    effects = Effects(model, columns, model.weighted([*model.blocks[:2], columns]), 2)

    def work(some: Columns) -> Floats:
        return effects.of(model.chunk(some))

    estimates, errors, df = np.concatenate(list(runner.map("Comparing ages", work)), axis=-1)
    # A difference is a change, whose tests also allow for the twin, dropouts and limits.
    p_change = np.fmin.reduce(ladder.p_features("age", Kind.ANY_CHANGE))
    p = np.maximum(2 * stdtr(df, -np.abs(estimates / errors)), p_change)
    half, q = reach(errors, df), np.array([q_values(own, ladder.claim.p_age) for own in p])
    table = [
        cohort.features.repeat(len(p)),
        np.tile(np.unique(cohort.age)[1:], cohort.n_features),
        *(part.T.ravel() for part in (estimates, estimates - half, estimates + half, p, q)),
    ]
    return pd.DataFrame(dict(zip(CONTRAST_COLUMNS, table, strict=True)))
