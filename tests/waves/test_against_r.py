"""Kernels against R's lm, anova, ns and p.adjust, with weights, covariates, ties and gaps."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from agesift import Cohort, find_waves
from agesift.stats._linear import Projector, orthonormal
from agesift.stats._splines import natural_spline, spline_knots
from agesift.stats._subjects import Subjects
from agesift.waves.kernels._local_slopes import LocalSlopes
from agesift.waves.kernels._robustness import Robustness
from agesift.waves.kernels._score_test import ScoreTest

REFERENCE = Path(__file__).parents[1] / "reference"
DATA, EXPECTED = (pd.read_csv(REFERENCE / name) for name in ("cohort.csv", "results.csv"))
AGE, SCALE = DATA["age"].to_numpy(float), np.sqrt(DATA[["weight"]].to_numpy())
COVARIATES = np.column_stack([pd.get_dummies(DATA["site"], dtype=float), DATA["bmi"]]) * SCALE


def weighted_features(count):
    """The first three features have no gaps, and so take the other path through the kernels."""
    values = DATA.filter(regex=r"^y\d").to_numpy()[:, :count] * SCALE
    return np.nan_to_num(values), None if count <= 3 else 1.0 - np.isnan(values)


@pytest.mark.parametrize("count", [3, 8])
@pytest.mark.parametrize("question", ["p_age", "p_nonlinear"])
def test_score_test_without_robustness_is_the_f_test(question, count):
    null = COVARIATES if question == "p_age" else np.column_stack([COVARIATES, AGE[:, None] * SCALE])
    spline = natural_spline(AGE, spline_knots(AGE, 5)) * SCALE
    test = ScoreTest(Projector(orthonormal(null)), spline, Subjects(np.arange(len(AGE))), Robustness(0.0, 1.0))
    assert_allclose(test.test(*weighted_features(count))[1], EXPECTED[question][:count], rtol=1e-8)


@pytest.mark.parametrize("count", [3, 8])
def test_local_slopes(count):
    values, mask = weighted_features(count)
    local = LocalSlopes(AGE, orthonormal(COVARIATES), SCALE[:, 0], np.array([30.0, 50.0, 70.0]), 7.0)
    slopes = local.slopes(values, None if mask is None else local.with_gaps(mask))
    assert_allclose(slopes.T, EXPECTED.filter(like="local")[:count], rtol=1e-8)


def test_reported_slope_is_that_of_lm():
    result = find_waves(Cohort(DATA.filter(regex=r"^y\d"), DATA["age"], DATA[["site", "bmi"]]))
    assert_allclose(result.features["slope"], EXPECTED["slope"], rtol=1e-9)
