from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import integrate, optimize, stats

from agesift.clocks._mortality import Mortality
from agesift.clocks._training import Outcome
from agesift.clocks.kernels import _hazards as hazards
from agesift.clocks.kernels._concordance import concordance
from agesift.clocks.kernels._cox import CoxModel
from agesift.clocks.kernels._risk_sets import RiskSets
from agesift.simulate._mortality import gompertz_survival

REFERENCE = Path(__file__).parents[1] / "reference"
TABLE = pd.read_csv(REFERENCE / "survival.csv")
MARKERS = stats.zscore(TABLE.filter(like="x").to_numpy(), ddof=1)
AGE, DIED = TABLE["age"].to_numpy(float), TABLE["status"].to_numpy(bool)
COVARIATES = pd.get_dummies(TABLE[["site", "bmi"]]).to_numpy(float)


@pytest.mark.parametrize("unit", ["years", "months"])
@pytest.mark.parametrize("stratified", [0, 1])
def test_cox_fits_and_their_checks_match_r_with_ties_delayed_entry_and_strata(unit, stratified):
    expected = pd.read_csv(REFERENCE / "survival_cox.csv").query("unit == @unit and stratified == @stratified")
    entry = AGE + (unit == "months") * (np.arange(1, len(AGE) + 1) % 7) / 12
    exit = entry + TABLE[unit].to_numpy() / (12 if unit == "months" else 1)
    model = CoxModel(entry, exit, DIED, COVARIATES, TABLE["stratum"].to_numpy() * stratified)
    fits = model.fit(MARKERS)
    np.testing.assert_allclose(np.transpose([fits.log_hr, fits.se]), expected[["log_hr", "se"]], rtol=1e-6)
    for j, row in enumerate(expected.itertuples()):
        fitted = MARKERS[:, [j]], fits.coefficients[:, [j]]
        assert np.linalg.norm(model.influence(*fitted)) == pytest.approx(row.robust_se, rel=1e-6)
        assert model.trend_test(*fitted) == pytest.approx(row.p_trend, rel=1e-5)
        assert concordance(TABLE[unit].to_numpy(), DIED, MARKERS[:, j]) == pytest.approx(row.concordance)


def test_a_fit_without_a_finite_maximum_is_reported_and_spares_the_others():
    exit = TABLE["months"].to_numpy(float)
    model = CoxModel(0 * AGE, exit, DIED, COVARIATES)
    fits = model.fit(np.column_stack([stats.zscore(DIED * 1.0), 0 * AGE, COVARIATES[:, 1], MARKERS[:, 0]]))
    assert np.isnan([fits.log_hr[:3], fits.se[:3]]).all()
    assert fits.log_hr[3] == pytest.approx(model.fit(MARKERS[:, :1]).log_hr[0])


def test_a_category_without_events_is_as_good_as_absent():
    spared = np.flatnonzero(~DIED)[:15]
    rest, exit = ~np.isin(np.arange(len(AGE)), spared), AGE + TABLE["years"].to_numpy()
    with_them = CoxModel(AGE, exit, DIED, np.column_stack([COVARIATES, rest])).fit(MARKERS)
    without = CoxModel(AGE[rest], exit[rest], DIED[rest], COVARIATES[rest]).fit(MARKERS[rest])
    np.testing.assert_allclose([with_them.log_hr, with_them.se], [without.log_hr, without.se], rtol=1e-5)


def test_the_ridge_cox_fit_matches_r():
    likelihood = hazards.cox_likelihood(RiskSets(AGE, AGE + TABLE["years"].to_numpy(), DIED))
    found = hazards.maximise(likelihood, MARKERS, DIED.sum(), 25.0, np.empty(0))
    np.testing.assert_allclose(found.coefficients, pd.read_csv(REFERENCE / "survival_ridge.csv")["weight"], atol=1e-6)


@pytest.mark.parametrize("shape", [-0.5, 1e-9, 1.3])
def test_the_gompertz_likelihoods_match_integrated_hazards_and_their_own_gradients(shape):
    rng = np.random.default_rng(0)
    age, time, event, predictor = rng.uniform(1, 2, 8), rng.random(8), rng.random(8) < 0.5, rng.normal(size=8)
    speeds = np.exp(predictor / hazards.acceleration_scale(shape, 2.0))
    models = [
        (
            hazards.gompertz_likelihood(age, time, event),
            [-1, shape, 0.3],
            lambda t, i: np.exp(predictor[i] - 1 + 0.3 * age[i] + shape * t),
        ),
        (
            hazards.accelerated_likelihood(age, time, event, 2.0),
            [-1, shape],
            lambda t, i: speeds[i] * np.exp(-1 + shape * (speeds[i] * (age[i] + t) - 2)),
        ),
    ]
    for likelihood, further, hazard in models:
        value, *gradients = likelihood(predictor, np.array(further))
        terms = [event[i] * np.log(hazard(time[i], i)) - integrate.quad(hazard, 0, time[i], (i,))[0] for i in range(8)]
        assert value == pytest.approx(sum(terms))
        numeric = optimize.approx_fprime([*predictor, *further], lambda x, f=likelihood: f(x[:8], x[8:])[0])
        np.testing.assert_allclose(np.concatenate(gradients), numeric, atol=1e-5)


@pytest.mark.parametrize("age", [0, 60, 110, 170])
def test_life_expectancy_is_the_area_under_survival(age):
    def surviving(years):
        return np.exp(-np.exp(-11 + 0.1 * age) * np.expm1(0.1 * years) / 0.1)

    area = integrate.quad(surviving, 0, 200, points=[0.001, 0.01, 0.1, 1, 10])[0]
    assert hazards.gompertz_life_expectancy(np.array([age]), -11, 0.1)[0] == pytest.approx(area, rel=1e-6)


def test_the_paired_interval_covers_the_difference_between_two_equally_good_scores():
    z = []
    for seed in range(300):
        rng = np.random.default_rng(seed)
        age, truth = rng.normal(70, 6, 400), rng.normal(0, 6, 400)
        mortality = Mortality(
            age,
            Outcome(*gompertz_survival(rng, age + truth, np.full(400, 15))),
            np.empty((400, 0)),
            np.zeros(400, int),
            1,
        )
        first, second = (mortality.single(mortality.divergence((truth + rng.normal(0, 3, 400))[:, None])) for _ in "ab")
        z.append((first.log_hr - second.log_hr) / np.linalg.norm(first.influence - second.influence))
    assert np.std(z) == pytest.approx(1, abs=0.13)
