"""The features that drive each crest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from agesift.cohort._design import load
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Floats, ratio
from agesift.stats._fdr import benjamini_hochberg
from agesift.waves._crests import Crest
from agesift.waves._model import Model
from agesift.waves.kernels._score_test import ScoreTest

# After the search over ages is allowed for, a smaller statistic has a p-value of about 1 and is given that.
HOPELESS_Z = 1.5

COLUMNS = [
    "crest",
    "crest_age",
    "feature",
    "direction",
    "effect",
    "slope_at_crest",
    "slope_elsewhere",
    "p",
    "q",
]


def find_drivers(model: Model, crests: Sequence[Crest], inverse_sd: Floats, runner: Runner) -> pd.DataFrame:
    """Every tested feature at every crest, strongest first, indexed by its position in the cohort.

    A driver changes at the crest's age, and does so faster than at the ages away from it. Both must be
    significant. The p-values allow for the search over all ages, so they hold wherever the data put the crest.
    `inverse_sd` is NaN for the features that were not tested.
    """
    if not crests:
        return pd.DataFrame(columns=COLUMNS)
    local, peaks = model.slopes.operator, [crest.grid_index for crest in crests]
    elsewhere = _elsewhere(model)
    excess = local - elsewhere @ local
    subjects, robustness = model.cohort.subjects, model.robustness
    questions = [(model.flat, local), (model.linear, excess)]
    tests = [[ScoreTest(null, rows[[peak]].T, subjects, robustness) for peak in peaks] for null, rows in questions]
    averages = np.vstack([np.eye(len(local))[peaks], elsewhere[peaks]])
    averaged = averages @ local
    thresholds = [HOPELESS_Z * np.linalg.norm(excess[peak]) for peak in peaks]

    def work(features: slice) -> Floats:
        chunk = load(model.cohort, features)
        values, mask = model.weigh(chunk), chunk.mask
        if mask is None:
            slopes = averaged @ values
        else:
            gaps = model.slopes.with_gaps(mask)
            slopes = averages @ np.where(np.isinf(gaps.inflation), np.nan, model.slopes.slopes(values, gaps))
        at_crest, away = np.split(slopes, 2)
        effect = (at_crest - away) * inverse_sd[features]
        nominal = np.tile(np.where(np.isnan(effect), np.nan, 1.0), (len(tests), 1, 1))
        for k, threshold in enumerate(thresholds):
            rising = np.sign(at_crest[k])
            hopeful = np.flatnonzero(rising * effect[k] > threshold)
            own = values.take(hopeful, axis=1), None if mask is None else mask.take(hopeful, axis=1)
            for question, at_peaks in enumerate(tests):
                scores, p = at_peaks[k].test(*own)
                nominal[question, k, hopeful] = np.where(scores[0] * rising[hopeful] > 0, p, 1.0)
        return np.stack([at_crest, away, effect, *nominal])

    at_crest, away, effects, p_change, p_excess = np.concatenate(list(runner.map("Finding drivers", work)), axis=-1)
    p = np.maximum(any_age_p(p_change, local), any_age_p(p_excess, excess))
    tables = []
    for k, (crest, effect) in enumerate(zip(crests, effects, strict=True)):
        direction = np.where(at_crest[k] > 0, "up", "down")
        columns = [k + 1, crest.age, model.cohort.features, direction, effect, at_crest[k], away[k], p[k]]
        table = pd.DataFrame(dict(zip(COLUMNS, [*columns, benjamini_hochberg(p[k])], strict=True)))
        tables.append(table.iloc[np.lexsort((-np.abs(effect), p[k]))].dropna(subset="p"))
    return pd.concat(tables)


def _elsewhere(model: Model) -> Floats:
    """For each grid age, weights that average the slopes at the others: more if distant and precise."""
    ages = model.slopes.positions
    distance = (ages[:, None] - ages) / (2 * model.slopes.bandwidth)
    weights = -np.expm1(-0.5 * distance**4) / (model.slopes.operator**2).sum(axis=1)
    return ratio(weights, weights.sum(axis=1, keepdims=True))


def any_age_p(p: Floats, contrasts: Floats) -> Floats:
    """The chance of so large a statistic at any grid age: Rice's bound, from the length of their path."""
    unit = ratio(contrasts, np.linalg.norm(contrasts, axis=1, keepdims=True))
    length = np.arccos(np.clip(np.abs(np.sum(unit[1:] * unit[:-1], axis=1)), 0.0, 1.0)).sum()
    bound: Floats = np.minimum(p + length / np.pi * np.exp(-0.5 * ndtri(p / 2) ** 2), 1.0)
    return bound
