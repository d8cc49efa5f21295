"""A small version of benchmarks/calibrate_waves.py, on the designs that break careless methods."""

import measures
import numpy as np
import pandas as pd
import pytest
from cells import CORRELATED, PLANTED, cell
from scipy import stats

from agesift import Cohort, find_waves
from agesift.cohort._requirements import check_top_coding
from agesift.report._waves import _headline
from agesift.waves._assessment import Assessment
from agesift.waves._study import Study

pytestmark = pytest.mark.slow

COHORTS = 40
# A rate that is truly 5% passes this 999 times in 1,000.
MOST_FALSE = stats.binom.ppf(0.999, COHORTS, 0.05) / COHORTS


def rates(measure, scenario, cohorts=COHORTS):
    rng = np.random.default_rng(0)
    return pd.DataFrame([measure(scenario, rng) for _ in range(cohorts)]).astype(float).mean()


@pytest.mark.parametrize(
    "scenario",
    [
        cell(32, 3000, slope_sd=0.02, variance="middle", noise="lognormal"),
        cell(32, 100, slope_sd=0.02, variance="ends", noise="exponential", **CORRELATED),
        cell(60, 50, slope_sd=0.05, ages="tied", covariates=True, gaps=0.1, gaps_in_old=True),
        cell(1000, 10, slope_sd=0.02, variance="mixed", noise="lognormal"),
        cell(300, 50, slope_sd=0.02, most_visits=10),
    ],
)
def test_straight_lines(scenario):
    found = rates(measures.on_lines, scenario)
    assert found["p_nonlinear"] <= MOST_FALSE
    assert found["waves"] <= 0.05
    assert found["band"] >= 1 - MOST_FALSE


def test_counts_at_tied_ages_are_no_change():
    rng = np.random.default_rng(0)
    age = np.repeat([3.0, 6, 12, 18, 24], 12)
    p = [measures.ladder_of(Cohort(rng.poisson(2, (60, 1)), age)).claim.p_age for _ in range(COHORTS)]
    assert np.mean(np.array(p) <= 0.05) <= MOST_FALSE


def test_a_sharp_hinge_is_no_wave():
    found = rates(measures.on_curves, cell(2000, 100, trajectory="hinge", effect=10, covariates=True), 5)
    assert not found["waves"]


def test_a_steep_variance_trend_at_the_edge_is_no_wave():
    scenario = cell(100, 3000, trajectory="hinge", effect=3, ages="gaussian", variance="early")
    assert rates(measures.on_curves, scenario, 10)["waves"] <= 0.1


def test_per_feature_fdr():
    scenario = cell(100, 1000, trajectory="quadratic", share=0.1, effect=2.5, variance="mixed", noise="exponential")
    found = rates(measures.on_some_curved, scenario, 15)
    assert found["fdr"] <= 0.07
    assert found["power"] > 0.5


def test_power_beside_the_f_test():
    found = rates(measures.against_f_test, cell(100, 1000, trajectory="quadratic", share=0.1, effect=1.39), 20)
    assert found["power"] >= found["f_test"] - 0.05


def test_a_features_band_covers_its_line():
    rng, covered = np.random.default_rng(0), []
    for _ in range(COHORTS):
        age = rng.normal(50, 10, 60)
        values = np.where(rng.random(60) < 0.1, np.nan, 3 + 0.05 * age + age / 50 * rng.normal(size=60))
        curves = find_waves(Cohort(values, age)).trajectories
        (feature,), truth = curves.leading, 3 + 0.05 * curves.grid
        covered.append(np.isfinite(feature.low).any() and not ((truth < feature.low) | (truth > feature.high)).any())
    assert np.mean(covered) >= 1 - MOST_FALSE


def test_planted_wave():
    found = rates(measures.on_waves, PLANTED, 10)
    assert min(found["power"], found["interval"]) >= 0.9
    assert found["fdr"] <= 0.07


@pytest.mark.parametrize("n_samples", [50, 300, 3000])
def test_ordinary_whole_year_ages_pass_as_not_top_coded(n_samples):
    rng = np.random.default_rng(0)
    for _ in range(100):
        age = rng.integers(20, 81, n_samples)
        assert check_top_coding(Cohort(np.ones(n_samples), age)) is None


def test_features_that_are_mostly_gaps_put_no_wave_into_the_noise_factors():
    rng, crests = np.random.default_rng(0), 0
    for _ in range(10):
        values = rng.normal(size=(100, 3)) @ rng.normal(0.3, 0.5, (3, 600)) + rng.normal(size=(100, 600))
        values[rng.random(values.shape) < 0.92 * rng.random(600)] = np.nan
        ladder = measures.ladder_of(Cohort(values, rng.uniform(20, 80, 100)))
        without_factors = ladder.given.curves[1]
        assert np.median(without_factors.squared / np.sqrt(np.diag(without_factors.covariance))) < 3
        crests += bool(ladder.claim.crests)
    assert crests <= 1


def test_a_sub_panel_puts_no_wave_into_the_noise_factors():
    rng, crests = np.random.default_rng(0), 0
    for _ in range(20):
        values = rng.normal(size=(200, 300)) + 0.7 * rng.normal(size=(200, 1))
        values[30:, 20:] = np.nan
        crests += bool(measures.ladder_of(Cohort(values, rng.uniform(20, 80, 200))).given.crests)
    assert crests <= 1


def test_correlated_features_that_were_measured_only_in_the_old():
    rng, false = np.random.default_rng(0), 0
    for _ in range(10):
        values = rng.normal(size=(150, 500)) + rng.normal(size=(150, 3)) @ rng.normal(0, 0.6, (3, 500))
        values[:90, 100:] = np.nan
        false += measures.ladder_of(Cohort(values, np.linspace(20, 80, 150))).given.p_age <= 0.05
    assert false <= 2


@pytest.mark.parametrize("age", [np.repeat([25, 37, 50, 62, 75], 6), np.linspace(20, 80, 160)], ids=len)
def test_features_that_are_noisier_where_they_have_gaps_make_no_crest(age):
    rng, false = np.random.default_rng(0), 0
    for _ in range(4):
        values = rng.normal(size=(len(age), 3000))
        middle = np.abs(age - 50) < 12
        values[middle, :1200] *= np.where(rng.random((middle.sum(), 1200)) < 0.5, np.nan, 2.5)
        false += Assessment(Study.of(Cohort(values, age)), asked=["rates"])._crests[0] != []
    assert false <= 1


def test_a_wave_that_the_rate_curve_cannot_see_gets_a_caution():
    age, values = np.linspace(20, 80, 200), np.random.default_rng(0).normal(size=(200, 60))
    values[:, :20] += 6 * (age[:, None] > 65)
    values[age < 50, :20] = np.nan
    result = find_waves(Cohort(values, age))
    assert any("No wave was sought" in caution for caution in result.cautions)
    assert "lines miss" not in _headline(result)
    assert find_waves(Cohort(values, age, age_range=(50, 80))).verdict == "waves"


def test_an_outlier_far_from_a_features_other_ages_is_no_change():
    age, values = np.linspace(20, 80, 150), np.random.default_rng(0).normal(size=(150, 200))
    values[1:90, 0], values[0, 0] = np.nan, 15
    assert find_waves(Cohort(values, age)).features["q_age"].iloc[0] > 0.05
