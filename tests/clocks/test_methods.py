import numpy as np
import pandas as pd
import pytest
from scipy import stats
from sklearn import linear_model
from sklearn.base import clone
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from agesift import Cohort, InputError, clocks, fit_clock, read
from agesift.clocks import _working_set as working_set
from agesift.clocks.kernels import _ridge as ridge_module
from agesift.clocks.kernels._components import Components, short_gram
from agesift.clocks.kernels._elastic_net import elastic_net
from agesift.parallel._chunks import Runner
from agesift.simulate import ClockScenario

NHANES_MARKERS = "albumin_gL,alp,bun,creat_umol,lncrp,hba1c,lymph,mcv,rdw,sbp,totchol,wbc"
RUNNER = Runner(1, 1, 2)


def drawn(n, p, seed=0, **settings):
    cohort = ClockScenario(n_samples=n, n_features=p, mean_age=68, **{"slope_sd": 0.06} | settings).draw(seed).cohort
    return cohort.chunk(slice(None)) * np.arange(1, p + 1) + 7, cohort.age, {"time": cohort.time, "event": cohort.event}


def test_regression_equal_and_component_clocks_follow_their_definitions():
    values, age, _ = drawn(300, 15)
    passed = stats.pearsonr(values, age[:, None]).pvalue < 0.05 / 15
    assert 2 < passed.sum() < 15
    z = stats.zscore(values[:, passed], ddof=1)
    regression = linear_model.LinearRegression().fit(z, age)
    component = stats.zscore(np.linalg.svd(z)[0][:, 0], ddof=1)
    expected = {
        clocks.MultipleRegressionClock: regression.predict(z),
        clocks.EqualWeightsClock: age.mean() + z @ np.sign(regression.coef_) * np.abs(regression.coef_).mean(),
        clocks.PrincipalComponentClock: age.mean() + age.std(ddof=1) * component * np.sign(component @ age),
    }
    for kind, results in expected.items():
        clock = kind().fit(values, age)
        np.testing.assert_allclose(clock.predict(values), results)
        np.testing.assert_allclose(values @ clock.coef_ + clock.intercept_, results)
        assert "identical-association" in clock.notes_[0]
    random = clocks.RandomWeightsClock().fit(values, age).coef_
    assert np.array_equal(np.sign(random[passed]), np.sign(regression.coef_))
    assert not random[~passed].any()


def test_klemera_doubal_follows_its_formulas():
    rng = np.random.default_rng(0)
    age = rng.uniform(30, 80, 400)
    values = np.outer(age + rng.normal(0, 6, 400), rng.normal(0, 0.1, 8)) + rng.normal(5, 1, (400, 8))
    fits = [stats.linregress(age, column) for column in values.T]
    q, k, r = (np.array([getattr(fit, name) for fit in fits]) for name in ("intercept", "slope", "rvalue"))
    s = np.std(values - q - np.outer(age, k), axis=0, ddof=2)
    numerator, denominator = (values - q) @ (k / s**2), np.sum(k**2 / s**2)
    rc = np.abs(k * r / s).sum() / np.abs(k / s).sum()
    variance = np.var(numerator / denominator - age) - (1 - rc**2) / rc**2 * np.ptp(age) ** 2 / (12 * 8)
    assert variance > 0
    np.testing.assert_allclose(clocks.KlemeraDoubalClock().fit(values, age).predict(values), numerator / denominator)
    with_age = clocks.KlemeraDoubalClock(use_age=True).fit(values, age)
    np.testing.assert_allclose(
        with_age.predict(values, age), (numerator + age / variance) / (denominator + 1 / variance)
    )
    with pytest.raises(InputError, match="uses chronological age"):
        with_age.predict(values)


def test_klemera_doubal_says_when_its_variance_is_negative_and_takes_components_for_wide_data():
    values, age, _ = drawn(400, 8, divergence_sd=0, nuisance_factors=0)
    assert "negative" in clocks.KlemeraDoubalClock(use_age=True).fit(values, age).notes_[-1]
    values, age, _ = drawn(60, 200)
    z = stats.zscore(values)
    scores = z @ np.linalg.svd(z)[2][:6].T
    wide, narrow = (clocks.KlemeraDoubalClock().fit(x, age).predict(x) for x in (values, scores))
    np.testing.assert_allclose(wide, narrow)


@pytest.mark.parametrize(("n", "p"), [(120, 10), (50, 300)])
def test_ridge_and_elastic_net_match_scikit_learn_on_every_fold(n, p, monkeypatch):
    monkeypatch.setattr("agesift.clocks.kernels._elastic_net.TOLERANCE", 1e-14)
    values, age, _ = drawn(n, p)
    z, target, folds = stats.zscore(values), stats.zscore(age), np.arange(n) % 5
    gram = short_gram(z, RUNNER)
    weights, held_out = ridge_module.ridge(Components.of(z, gram), target, folds, RUNNER)
    penalty = z[:, 0] @ (target - z @ weights) / weights[0]

    def refitted(model):
        return model.fit(z, target).coef_, cross_val_predict(model, z, target, cv=PredefinedSplit(folds))

    np.testing.assert_allclose(
        np.concatenate([weights, held_out]), np.concatenate(refitted(linear_model.Ridge(penalty))), atol=1e-7
    )
    rivals = (refitted(linear_model.Ridge(penalty * factor))[1] for factor in (0.1, 10))
    assert all(np.var(held_out - target) <= np.var(rival - target) * 1.001 for rival in rivals)

    weights, held_out, penalty, _ = elastic_net(z, target, folds, 0.5, gram if n > p else None, RUNNER)
    expected = refitted(linear_model.ElasticNet(penalty, tol=1e-10, max_iter=100_000))
    np.testing.assert_allclose(weights, expected[0], atol=1e-3)
    np.testing.assert_allclose(held_out, expected[1], atol=2e-3)


def test_generalised_cross_validation_predicts_as_well_as_the_folds(monkeypatch):
    values, age, _ = drawn(600, 150)
    errors = []
    for limit in (1500, 0):
        monkeypatch.setattr(ridge_module, "MOST_COMPONENTS_FOR_FOLDS", limit)
        errors.append(np.std(clocks.RidgeClock().fit(values[::2], age[::2]).predict(values[1::2]) - age[1::2]))
    assert errors[1] == pytest.approx(errors[0], rel=0.03)


def test_dysregulation_is_the_mahalanobis_distance_from_the_young():
    values, age, _ = drawn(300, 5)
    away = values - values[age <= 63].mean(axis=0)
    expected = np.sqrt(np.sum(away @ np.linalg.inv(np.cov(values[age <= 63].T)) * away, axis=1))
    np.testing.assert_allclose(clocks.DysregulationClock(reference_age=63).fit(values, age).predict(values), expected)


def test_accelerage_recovers_its_parameters_and_reads_age_from_a_life_table():
    rng, n, truth = np.random.default_rng(0), 40_000, np.array([0.05, -0.03, 0.0])
    values, age = rng.normal(size=(n, 3)), rng.uniform(40, 85, n)
    speed = np.exp(values @ truth)
    lived = np.log1p(0.1 * rng.exponential(size=n) / np.exp(-10.5 + 0.1 * age * speed)) / 0.1 / speed
    outcome = {"time": np.minimum(lived, 15), "event": lived < 15}
    clock = clocks.AccelerAgeClock().fit(values, age, **outcome)
    np.testing.assert_allclose(clock.coef_, truth, atol=0.005)
    assert (clock.rule_.link.log_rate, clock.rule_.link.shape) == pytest.approx((-10.5, 0.1), rel=0.03)

    def expectancy(age, speed):
        years = np.linspace(0, 120, 12_001)[:, None]
        return np.trapezoid(
            np.exp(-np.exp(-10.5 + 0.1 * age * speed) * np.expm1(0.1 * speed * years) / 0.1), years, axis=0
        )

    table = pd.DataFrame({"age": np.arange(111.0), "expectancy": expectancy(np.arange(111.0), 1)})
    expected = np.interp(-expectancy(age[:50], speed[:50]), -table["expectancy"], table["age"])
    found = clocks.AccelerAgeClock(life_table=table).fit(values, age, **outcome).predict(values[:50], age[:50])
    np.testing.assert_allclose(found, expected, atol=1)


@pytest.mark.parametrize("kind", [clocks.CoxClock, clocks.GompertzClock, clocks.AccelerAgeClock])
@pytest.mark.parametrize("preselect", [False, True])
def test_outcome_clocks_find_the_true_divergence_in_wide_data(kind, preselect):
    simulated = ClockScenario(n_samples=600, n_features=400, mean_age=72, divergence_sd=8, slope_sd=0.04).draw(0)
    cohort = simulated.cohort
    values, truth = cohort.chunk(slice(None)), simulated.divergence[cohort.input_rows]
    clock = kind(preselect=preselect).fit(values[::2], cohort.age[::2], time=cohort.time[::2], event=cohort.event[::2])
    results = clock.predict(values[1::2], cohort.age[1::2])
    assert (
        np.corrcoef(results - np.polyval(np.polyfit(cohort.age[1::2], results, 1), cohort.age[1::2]), truth[1::2])[0, 1]
        > 0.8
    )
    assert (clock.coef_ == 0).any() == preselect


@pytest.mark.parametrize("name", clocks.__all__)
def test_estimators_clone_work_in_pipelines_and_ignore_the_order_of_rows(name):
    values, age, outcome = drawn(200, 6)
    estimator, rows = getattr(clocks, name)(), np.random.default_rng(0).permutation(200)
    pipeline = make_pipeline(StandardScaler(), clone(estimator).set_params(jobs=2))
    pipeline.fit(values[rows], age[rows], **{f"{name.lower()}__{key}": column[rows] for key, column in outcome.items()})
    results = estimator.fit(values, age, **outcome).predict(values, age)
    np.testing.assert_allclose(pipeline.predict(values, age=age), results, atol=1e-4)


@pytest.mark.slow
def test_bioage_is_reproduced_on_nhanes(real_data):
    outcome = {"time": "time", "time_unit": "months", "event": "status"}
    training = read(real_data / "nhanes3.csv.gz", features=NHANES_MARKERS, **outcome)
    later = read(real_data / "nhanes4.csv.gz", features=NHANES_MARKERS)
    expected = pd.read_csv(real_data.parent / "reference" / "bioage_nhanes.csv", index_col="sampleID")

    def results(method):
        return fit_clock(training, method).predict(later).set_index("sample").iloc[:, 0][expected.index]

    np.testing.assert_allclose(results("kdm"), expected["kdm"], atol=0.05)
    np.testing.assert_allclose(results("gompertz"), expected["gompertz"], atol=0.05)
    distances = results("dysregulation")
    np.testing.assert_allclose(distances / distances.std(), expected["hd"], rtol=1e-6)


def test_a_clock_is_refused_where_its_data_cannot_give_one():
    rng = np.random.default_rng(0)
    age = rng.uniform(40, 80, 200)
    noise = rng.normal(size=(200, 3))
    with pytest.raises(InputError, match="Bonferroni"):
        fit_clock(Cohort(noise, age), "mlr")
    with pytest.raises(InputError, match="learns from an outcome"):
        fit_clock(Cohort(noise, age), "cox")
    with pytest.raises(InputError, match="does not rise with age"):
        fit_clock(Cohort(noise, age, time=rng.exponential(age**3 / 1e5), event=np.ones(200)), "gompertz")
    with pytest.raises(InputError, match="nearly age itself"):
        fit_clock(Cohort(np.column_stack([noise, 2000 - age]), age), "ridge")


def test_the_elastic_net_on_a_working_set_is_that_on_all_markers(monkeypatch):
    table = (
        ClockScenario(n_samples=80, n_features=2000, slope_sd=0.02)
        .draw(0)
        .cohort.to_frame()
        .filter(regex="age|feature")
    )
    cohort = read(table.mask((np.random.default_rng(0).random(table.shape) < 0.01) & (table.columns != "age")))
    whole = fit_clock(cohort, "elastic-net", impute="median")
    for name, value in {"MOST_HELD": 0, "FIRST_MARKERS": 100, "ADDED_MARKERS": 150}.items():
        monkeypatch.setattr(working_set, name, value)
    streamed = fit_clock(cohort, "elastic-net", impute="median")
    assert streamed.notes != whole.notes
    np.testing.assert_allclose(
        *(clock.predict(cohort, impute="median")["biological_age"] for clock in (whole, streamed)), atol=0.05
    )
