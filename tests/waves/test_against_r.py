"""Kernels against R's lm, anova, ns and p.adjust, with weights, covariates, ties and gaps."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from calibrate_small import moderated_f_test
from numpy.testing import assert_allclose

from agesift import Cohort, find_waves
from agesift.stats._splines import natural_spline, spline_knots
from agesift.stats._subjects import Subjects
from agesift.waves.kernels._feature_tests import FeatureTest
from agesift.waves.kernels._local_slopes import Kernel
from agesift.waves.kernels._moderation import Prior
from agesift.waves.kernels._nested import Nested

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
def test_feature_test_without_its_guards_is_the_f_test(question, count):
    null = COVARIATES if question == "p_age" else np.column_stack([COVARIATES, AGE[:, None] * SCALE])
    spline = natural_spline(AGE, spline_knots(AGE, 5)) * SCALE
    models = Nested([null, spline])
    fit = models.fit(*weighted_features(count))
    test = FeatureTest(models, 0, 1, 1, Subjects(np.arange(len(AGE))), 0.0, Prior())
    assert_allclose(test.p_values(fit, np.zeros(count)), EXPECTED[question][:count], rtol=1e-8)


def test_local_slopes():
    operator = Kernel(AGE, np.array([30.0, 50.0, 70.0]), 7.0).slopes(SCALE[:, 0])[1]
    assert_allclose((operator @ weighted_features(3)[0]).T, EXPECTED.filter(like="local")[:3], rtol=1e-8)


def test_reported_slope_is_that_of_lm():
    result = find_waves(Cohort(DATA.filter(regex=r"^y\d"), DATA["age"], DATA[["site", "bmi"]]), rivals="none")
    assert_allclose(result.features["slope"], EXPECTED["slope"], rtol=1e-9)


def test_a_small_experiment_agrees_with_limma():
    table = pd.read_csv(REFERENCE / "limma.csv")
    values, age = table.filter(like="sample").to_numpy().T, np.repeat([3.0, 12.0, 24.0], 3)
    assert_allclose(moderated_f_test(values, age), table["p"], rtol=1e-5)
    result = find_waves(Cohort(values, age))
    assert np.corrcoef(np.log(result.features["p_age"]), np.log(table["p"]))[0, 1] > 0.98
    oldest = result.contrasts[result.contrasts["age"] == 24]
    assert_allclose(oldest["effect"], table["effect"], atol=1e-9)
    assert np.median((oldest["high"] - oldest["effect"]) / table["reach"].to_numpy()) == pytest.approx(1, abs=0.1)
