"""The features that drive each crest."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import ndtri

from agesift.design import load
from agesift.stats.arrays import Floats, ratio
from agesift.stats.chunks import Runner
from agesift.stats.fdr import benjamini_hochberg
from agesift.stats.score_test import ScoreTest
from agesift.waves.crests import Crest
from agesift.waves.model import Model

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


def find_drivers(model: Model, crests: Sequence[Crest], runner: Runner) -> pd.DataFrame:
    """Every tested feature at every crest, strongest first, indexed by its position in the cohort.

    A driver changes at the crest's age, and does so faster than at the ages away from it. Both must be
    significant. The p-values allow for the search over all ages, so they hold wherever the data put the crest.
    """
    if not crests:
        return pd.DataFrame(columns=COLUMNS)
    local, peaks = model.slopes.operator, [crest.grid_index for crest in crests]
    elsewhere = _elsewhere(model)
    excess = local - elsewhere @ local
    subjects, robustness = model.cohort.subjects, model.robustness
    questions = [(model.flat, local), (model.linear, excess)]
    tests = [
        [ScoreTest(null, rows[[peak]].T, subjects, robustness) for peak in peaks] for null, rows in questions
    ]

    def work(features: slice) -> Floats:
        chunk = model.screen(load(model.cohort, features))
        gaps = None if chunk.mask is None else model.slopes.with_gaps(chunk.mask)
        slopes = model.slopes.slopes(chunk.weighted, gaps)
        if gaps is not None:
            slopes[np.isinf(gaps.inflation)] = np.nan
        smooth = model.flexible.fit(chunk.weighted, chunk.mask)
        sd = np.sqrt(ratio(smooth.rss, smooth.df))
        rows = [slopes[peaks], elsewhere[peaks] @ slopes, np.tile(sd, (len(peaks), 1))]
        for (null, contrasts), at_peaks in zip(questions, tests, strict=True):
            fit = null.fit(chunk.weighted, chunk.mask)
            p = np.stack([test.p_values(fit, chunk.mask) for test in at_peaks])
            rows += [_any_age(p, contrasts), np.sign(contrasts[peaks] @ fit.residuals)]
        return np.where(chunk.usable, np.stack(rows), np.nan)

    at_crest, away, sd, p_change, sign, p_excess, excess_sign = np.concatenate(
        list(runner.map("Finding drivers", work)), axis=-1
    )
    agree = (sign == excess_sign) & (sign * at_crest > 0) & (sign * (at_crest - away) > 0)
    p = np.maximum(np.maximum(p_change, p_excess), np.where(agree, 0.0, 1.0))
    p[np.isnan(at_crest - away)] = np.nan
    tables = []
    for k, crest in enumerate(crests):
        effect = ratio(at_crest[k] - away[k], sd[k])
        direction = np.where(at_crest[k] > 0, "up", "down")
        columns = [k + 1, crest.age, model.cohort.features, direction, effect, at_crest[k], away[k], p[k]]
        table = pd.DataFrame(dict(zip(COLUMNS, [*columns, benjamini_hochberg(p[k])], strict=True)))
        tables.append(table.iloc[np.lexsort((-np.abs(effect), p[k]))].dropna(subset="p"))
    return pd.concat(tables)


def _elsewhere(model: Model) -> Floats:
    """For each grid age, weights that average the slopes at the others: more if distant and precise."""
    ages = model.slopes.positions
    distance = (ages[:, None] - ages) / (2 * model.bandwidth)
    weights = -np.expm1(-0.5 * distance**4) / (model.slopes.operator**2).sum(axis=1)
    return ratio(weights, weights.sum(axis=1, keepdims=True))


def _any_age(p: Floats, contrasts: Floats) -> Floats:
    """The chance of so large a statistic at any grid age: Rice's bound, from the length of their path."""
    unit = ratio(contrasts, np.linalg.norm(contrasts, axis=1, keepdims=True))
    length = np.arccos(np.clip(np.abs(np.sum(unit[1:] * unit[:-1], axis=1)), 0.0, 1.0)).sum()
    bound: Floats = np.minimum(p + length / np.pi * np.exp(-0.5 * ndtri(p / 2) ** 2), 1.0)
    return bound
