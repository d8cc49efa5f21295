import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal
from scipy import stats

from agesift import Cohort, InputError, find_waves
from agesift.parallel import _chunks as chunks
from agesift.simulate import Scenario
from agesift.waves._analysis import verdict_and_rate

TABLES = ("rate", "crests", "features", "drivers")


def assert_same(first, second, tolerance=0.0):
    assert first.verdict == second.verdict
    assert (first.p_age, first.p_nonlinear) == pytest.approx((second.p_age, second.p_nonlinear), rel=tolerance, abs=0)
    for name in TABLES:
        assert_frame_equal(getattr(first, name), getattr(second, name), rtol=tolerance, atol=1e-3 * tolerance)


def parts(scenario, seed):
    """Values, whole-year ages, covariates and subjects, as a user would pass them."""
    cohort = scenario.draw(seed).cohort
    return cohort.chunk(slice(None)), cohort.age.round(), cohort.covariates, cohort.subjects.codes


AWKWARD = [
    Scenario(n_samples=150, n_features=150, trajectory="wave", effect=3, factors=2, covariates=True, gaps=0.05),
    Scenario(n_samples=400, n_features=120, trajectory="wave", effect=3, most_visits=4, noise="exponential"),
]


@pytest.mark.parametrize(
    ("settings", "verdict"),
    [
        ({}, "no-change"),
        ({"slope_sd": 0.02}, "linear"),
        ({"trajectory": "hinge", "effect": 4}, "nonlinear"),
        ({"trajectory": "plateau", "effect": 4}, "nonlinear"),
        ({"trajectory": "wave"}, "waves"),
        ({"trajectory": "wave", "gaps": 0.2, "covariates": True, "effect": 2}, "waves"),
        ({"trajectory": "quadratic", "effect": 4, "n_samples": 20, "ages": "tied"}, "nonlinear"),
        ({"trajectory": "wave", "effect": 4, "n_samples": 30, "ages": "tied"}, "waves"),
    ],
)
def test_verdicts(settings, verdict):
    scenario = Scenario(**{"n_samples": 260, "n_features": 200} | settings)
    with chunks.tuned_for_chunks():
        verdicts, rates = zip(*(verdict_and_rate(scenario.draw(seed).cohort) for seed in range(5)), strict=True)
    assert verdicts.count(verdict) >= 4
    whole = find_waves(scenario.draw(0).cohort, exact_ages=True)
    assert whole.verdict == verdicts[0]
    pd.testing.assert_frame_equal(whole.rate[rates[0].columns], rates[0])


def test_crest_and_drivers_match_the_planted_wave(wave):
    simulated, result = wave
    (crest,) = result.crests.itertuples()
    assert crest.age_low < 44 < crest.age_high < crest.age_low + 8
    drivers = result.drivers[result.drivers["q"] <= 0.05]
    positions = simulated.cohort.features.get_indexer(drivers["feature"])
    assert crest.n_drivers == len(drivers) > 30
    assert simulated.shapes[0, positions].mean() > 0.9
    younger, older = (np.abs(simulated.age - age).argmin() for age in (40, 48))
    rises = (simulated.means[older] > simulated.means[younger])[positions]
    assert np.mean((drivers["direction"] == "up") == rises) > 0.95
    assert ((drivers["effect"] > 0) == (drivers["direction"] == "up")).all()


def test_rate_of_straight_lines_is_their_slope_in_sd():
    rng = np.random.default_rng(0)
    age = rng.gamma(9, 5, 400)
    values = 7 * (0.05 * age[:, None] + rng.normal(size=(400, 1000)))
    assert find_waves(Cohort(values, age)).rate["rate"].to_numpy() == pytest.approx(0.05, rel=0.1)


def test_one_strong_feature_among_thousands_decides_the_verdict():
    rng = np.random.default_rng(0)
    age, values = rng.uniform(20, 80, 80), rng.normal(size=(80, 5000))
    values[:, 7] += 0.1 * age + ((age - 50) / 12) ** 2
    assert find_waves(Cohort(values, age)).verdict == "nonlinear"


@pytest.mark.parametrize(("seed", "scenario"), list(enumerate(AWKWARD)))
def test_row_order_jobs_and_chunk_size_change_nothing(seed, scenario, monkeypatch):
    values, age, covariates, subject = parts(scenario, seed)
    first = find_waves(Cohort(values, age, covariates, subject), jobs=1)
    assert first.verdict == "waves"
    order = np.random.default_rng(seed).permutation(len(age))
    shuffled = Cohort(np.asfortranarray(values[order]), age[order], covariates.iloc[order], subject[order])
    assert_same(first, find_waves(shuffled, jobs=3))
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 1)
    assert_same(first, find_waves(shuffled, jobs=3), 1e-9)


@pytest.mark.parametrize("seed", range(3))
def test_units_change_no_test(seed):
    simulated = Scenario(n_samples=90, n_features=150, trajectory="hinge", effect=1, gaps=0.05, factors=2).draw(seed)
    cohort, rng = simulated.cohort, np.random.default_rng(seed)
    values = pd.DataFrame(cohort.chunk(slice(None)), columns=cohort.features)
    rescaled = (values + rng.normal(0, 1000, 150)) * 10.0 ** rng.integers(-8, 8, 150)
    first, second = find_waves(cohort), find_waves(Cohort(rescaled, 12 * cohort.age - 600))
    assert (second.p_age, second.p_nonlinear) == pytest.approx((first.p_age, first.p_nonlinear), rel=1e-6)
    assert second.features["p_nonlinear"].to_numpy() == pytest.approx(first.features["p_nonlinear"], rel=1e-6)
    assert 12 * second.rate["high"].to_numpy() == pytest.approx(first.rate["high"], rel=1e-6)


def test_names_change_no_result():
    values, age, covariates, _ = parts(AWKWARD[0], 0)
    renamed = Cohort(
        pd.DataFrame(values).add_prefix("Gene "),
        age,
        covariates.astype({"sex": str, "cohort": str}).replace({"male": "a", "A": "Z"}),
    )
    first, second = find_waves(Cohort(values, age, covariates)), find_waves(renamed)
    assert_frame_equal(
        first.features.drop(columns="feature"), second.features.drop(columns="feature"), check_exact=True
    )


def test_the_callers_values_are_untouched():
    values, age, _, _ = parts(Scenario(n_features=20, gaps=0.1), 0)
    before = values.copy()
    find_waves(Cohort(values, age))
    np.testing.assert_array_equal(values, before)


def test_untestable_features_are_listed_and_change_nothing_else():
    rng = np.random.default_rng(0)
    age, male = np.linspace(20, 80, 60), rng.integers(0, 2, 60)
    good = pd.DataFrame(rng.normal(size=(60, 5)) + age[:, None] / 30, columns=list("abcde"))
    sparse = np.where(np.arange(60) % 15 == 0, age**2 % 7, np.nan)
    extra = good.assign(empty=np.nan, constant=0.1, sparse=sparse, sex_again=3.3 * male)
    first, second = (find_waves(Cohort(values, age, pd.DataFrame({"male": male}))) for values in (good, extra))
    assert list(second.features["note"][5:]) == ["empty", "constant", "too few values", "determined by the covariates"]
    assert second.n_features == 5
    assert len(second.record.left_out) == 4
    assert_frame_equal(first.features, second.features[:5])
    assert_frame_equal(first.rate, second.rate)


def test_a_feature_measured_only_in_the_young_stays_out_of_the_rate():
    values, age, _, _ = parts(Scenario(n_samples=200, n_features=10, slope_sd=0.02), 0)
    values[age > 45, 0] = np.nan
    result = find_waves(Cohort(values, age))
    assert result.method.n_features_in_rate == 9
    assert "not in the rate curve" in result.features["note"][0]
    assert result.features["p_age"].notna().all()


def test_three_ages_show_curvature_but_never_a_crest():
    rng = np.random.default_rng(0)
    age = np.repeat([3.0, 12.0, 24.0], 6)
    result = find_waves(Cohort(rng.normal(size=(18, 300)) + np.outer(age == 12, rng.normal(0, 2, 300)), age))
    assert result.verdict == "nonlinear"
    assert "too few to show whether it comes in waves" in result.sentence


def test_a_column_that_may_be_biology_is_reported_and_weakens_nothing():
    rng = np.random.default_rng(0)
    age = rng.uniform(20, 80, 300)
    batch = age + rng.normal(0, 3, 300) > 50
    values = rng.normal(size=(300, 200)) + np.outer(batch, rng.normal(size=200))
    notes = pd.DataFrame({"menopause": batch, "decade": (age // 4).astype(str), "coin": np.arange(300) % 2})
    result = find_waves(Cohort(values, age, subject="none", annotations=notes))
    adjusted = {other.column: other for other in result.adjusted}
    direct = find_waves(Cohort(values, age, notes[["menopause"]]))
    assert result.verdict == "waves"
    assert set(adjusted) == {"menopause", "decade"}
    assert adjusted["menopause"].verdict == direct.verdict != "waves"
    assert adjusted["menopause"].p_nonlinear == direct.p_nonlinear
    assert "determines age" in adjusted["decade"].obstacle
    assert f"the verdict becomes '{direct.verdict}'" in " ".join(result.cautions)


def test_association_with_age_is_an_anova_of_ranks():
    rng = np.random.default_rng(0)
    age = rng.integers(20, 80, 90)
    site = np.digitize(age + rng.normal(0, 25, 90), [35, 65])
    (found,) = find_waves(Cohort(noise_at(age), age, annotations=pd.DataFrame({"disease": site.astype(str)}))).adjusted
    expected = stats.f_oneway(*(stats.rankdata(age)[site == level] for level in range(3))).pvalue
    assert found.p_association == pytest.approx(expected, rel=1e-9)


def test_data_checks_find_what_was_planted():
    rng = np.random.default_rng(0)
    age = np.concatenate([rng.uniform(20, 40, 60), rng.uniform(60, 80, 60)])
    sd = np.where(age > 50, 2.0, 1.0)
    sd[5] = 6
    checks = find_waves(Cohort(sd[:, None] * rng.normal(size=(120, 500)), age)).checks
    assert checks.outlying_samples == ["5"]
    assert checks.variance_ratio == pytest.approx(4, rel=0.2)
    assert any(low < 50 < high for low, high in checks.thin_ranges)


def noise_at(age, **columns):
    return pd.DataFrame(np.random.default_rng(0).normal(size=(len(age), 8))).assign(**columns)


AGES = np.linspace(20, 80, 60)


@pytest.mark.parametrize(
    ("age", "features", "covariates", "message"),
    [
        (AGES[:5], {}, None, "Too few samples: 5"),
        (np.repeat([3.0, 24], [1, 7]), {}, None, "only one subject at 3"),
        (np.repeat(3.0, 15), {}, None, "does not vary"),
        (AGES, {}, {"born": 2020 - AGES}, "'born' determines age"),
        (np.repeat([3.0, 6, 12, 24], 15), {}, {"cage": np.repeat(list("abcd"), 15)}, "'cage' determines age"),
        (AGES, {}, {"a": AGES + 20 * np.sin(AGES), "b": np.sin(AGES)}, "together, determines age"),
        (AGES, {}, {"name": pd.Categorical(AGES)}, "take 59 columns"),
        (AGES, {"days": 365.25 * AGES}, None, "'days' is nearly age itself"),
        (AGES, {"visit": AGES + np.sin(7 * AGES)}, None, "'visit' is nearly age itself"),
        (AGES, {"squared": AGES**2}, None, "'squared' is nearly age itself"),
        (np.minimum(AGES, 72), {}, None, "top-coded.*age_range='20:71.8"),
    ],
)
def test_refusals(age, features, covariates, message):
    with pytest.raises(InputError, match=message):
        find_waves(Cohort(noise_at(age, **features), age, covariates and pd.DataFrame(covariates)))


def test_a_gene_seen_only_in_the_oldest_animal_is_no_copy_of_age():
    age = np.repeat([3.0, 12, 18, 24], [6, 6, 6, 1])
    assert find_waves(Cohort(noise_at(age, rare=1.0 * (age == 24)), age)).n_features == 9


def test_a_dozen_mice_may_have_one_gene_that_fits_a_line_closely_but_no_record_of_their_days():
    age, wobble = np.repeat([3.0, 10, 17, 24], 3), np.tile([-1, 0, 1], 4)
    genes = pd.DataFrame(np.random.default_rng(0).normal(size=(12, 2000))).add_prefix("gene")
    result = find_waves(Cohort(genes.assign(Cdkn2a=age + 0.7 * wobble), age))
    assert result.features.set_index("feature")["p_trend"].idxmin() == "Cdkn2a"
    with pytest.raises(InputError, match="'days' is nearly age itself"):
        find_waves(Cohort(genes.assign(days=30.4 * age + 4 * wobble), age))


def test_pile_ups_that_are_no_top_coding():
    fixed = np.repeat([3.0, 6, 12, 18, 24], [4, 4, 4, 4, 30])
    assert find_waves(Cohort(noise_at(fixed), fixed)).n_samples == 46
    capped = np.minimum(AGES, 72)
    assert find_waves(Cohort(noise_at(capped), capped), exact_ages=True).n_samples == 60


def test_computing_does_not_load_matplotlib():
    program = (
        "import sys, agesift; from agesift.simulate import Scenario;"
        "agesift.find_waves(Scenario(n_features=5).draw().cohort); print('matplotlib' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True).strip() == "False"
