"""Shapes, bandwidths, the nonlinear share, variance, and the directions of gene sets."""

import anndata
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose
from scipy import stats
from scipy.interpolate import CubicSpline

from agesift import Cohort, InputError, find_waves, read
from agesift.simulate._scenarios import wave
from agesift.stats._linear import TALL, orthonormal
from agesift.stats._splines import natural_spline
from agesift.waves._designs import RICH
from agesift.waves._model import Model
from agesift.waves._readings import Readings
from agesift.waves._study import Study
from agesift.waves.kernels._fieller import ratio_interval


def drawn(seed, n, curves, copies):
    """Ages, true means and values: so many copies of each curve, up and down in turn."""
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 80, n)
    means = np.column_stack([curve(age) for curve in curves]).repeat(copies, axis=1)
    means *= (-1) ** np.arange(means.shape[1])
    return age, means, means + rng.standard_normal(means.shape)


SHAPES = {
    "flat": lambda age: 0 * age,
    "linear": lambda age: age / 20,
    "accelerating": lambda age: np.exp((age - 50) / 15),
    "slowing": lambda age: np.exp((50 - age) / 15),
    "reversing": lambda age: ((age - 50) / 15) ** 2,
    "wave": lambda age: 3 * wave(age, 55),
}


@pytest.fixture(scope="module")
def shaped():
    age, means, values = drawn(0, 500, SHAPES.values(), 20)
    return age, means, values, find_waves(Cohort(values, age))


def test_each_shape_gets_its_name_and_a_wave_its_age(shaped):
    result = shaped[-1]
    table, truth = result.features, np.repeat(list(SHAPES), 20)
    assert ((table["shape"] == truth).groupby(truth).mean() >= 0.75).all()
    assert (table["shape"] == truth)[table["shape"].isin(list(SHAPES)[2:])].mean() >= 0.93
    waves = table[table["shape"] == "wave"]
    assert ((waves["crest_low"] <= 55) & (waves["crest_high"] >= 55)).mean() >= 0.9
    assert waves["crest_age"].median() == pytest.approx(55, abs=1)
    assert table["crest_age"].notna().equals(table["shape"] == "wave")
    assert (table["q_wave"] >= table["q_nonlinear"]).all()
    for name in ("shapes", "feature_crests"):
        assert getattr(result, f"plot_{name}")(ax=Figure().add_subplot()).has_data()


def test_the_share_and_each_features_size_match_the_true_means(shaped):
    age, means, _, result = shaped
    missed = np.linalg.lstsq(np.vander(age, 2), means)[1].sum() / (len(age) * means.var(axis=0).sum())
    assert result.nonlinear_share_low <= missed <= result.nonlinear_share_high < result.nonlinear_share_low + 0.05
    assert_allclose(result.features["variance_explained"], means.var(axis=0) / (1 + means.var(axis=0)), atol=0.1)
    assert f"{result.nonlinear_share:.0%}" in result.finding


def test_a_fitted_curve_is_the_least_squares_spline(shaped):
    age, _, values, _ = shaped
    curves = find_waves(Cohort(values[:, -1:], age)).curves.set_index("feature")
    basis = CubicSpline(np.quantile(age, np.linspace(0, 1, 6)), np.eye(6), bc_type="natural")
    expected = basis(curves.columns.astype(float)) @ np.linalg.lstsq(basis(age), values[:, -1])[0]
    assert_allclose(curves.iloc[0], expected, atol=1e-4)


# The pinned anndata cannot write the text columns of pandas 3.
@pytest.mark.filterwarnings("ignore::pandas.errors.Pandas4Warning")
@pd.option_context("future.infer_string", False)
def test_results_go_into_an_anndata_and_survive_saving(shaped, tmp_path):
    result = shaped[-1]
    names = [*result.features["feature"][::-1], "other"]
    adata = anndata.AnnData(np.zeros((2, len(names))), var=pd.DataFrame(index=pd.Index(names, dtype=object)))
    result.annotate(adata)
    adata.write_h5ad(tmp_path / "a.h5ad")
    again = anndata.read_h5ad(tmp_path / "a.h5ad")
    assert list(again.var["agesift_shape"]) == [*result.features["shape"][::-1], ""]
    assert again.uns["agesift"]["verdict"] == result.verdict
    with pytest.raises(InputError, match="var_names"):
        result.annotate(adata[:, 5:].copy())


def test_waves_in_a_few_features_are_told_though_the_cohort_only_accelerates():
    age, _, values = drawn(1, 500, [lambda age: 3 * wave(age, 50), *[lambda age: 2 * np.exp((age - 50) / 15)] * 19], 3)
    result = find_waves(Cohort(values, age))
    assert result.verdict == "nonlinear"
    assert "3 single features have a wave of their own" in result.sentence


@pytest.mark.parametrize(
    ("curves", "relay"),
    [
        ([lambda age: np.maximum(age - 40, 0) / 8, lambda age: np.minimum(age - 60, 0) / 8], True),
        ([lambda age: wave(age, 50), lambda age: age / 30], False),
    ],
)
def test_a_crest_that_no_feature_has_is_called_a_relay(curves, relay):
    age, _, values = drawn(2, 300, curves, 100)
    result = find_waves(Cohort(values, age))
    assert result.crests["relay"].tolist() == [relay]
    assert ("speed up before others slow down" in result.sentence) == relay


def test_a_large_cohort_tells_two_close_waves_apart():
    age, _, values = drawn(3, 1500, [lambda age: wave(age, 46, 0.5) + wave(age, 53, 0.5)], 30)
    result = find_waves(Cohort(values, age))
    assert result.crests["age"].tolist() == pytest.approx([46, 53], abs=1)
    assert result.method.crest_bandwidth < result.method.bandwidth
    assert len(result.narrow_rate) and (result.crests["n_drivers"] > 0).all()


def test_the_growth_spurts_are_found(real_data):
    crests = find_waves(read(real_data / "berkeley_growth.csv", subject="subject", by="sex")).groups.crests
    assert crests["group"].tolist() == ["f", "m"]
    assert crests["age"].tolist() == pytest.approx([11.25, 13.25], abs=0.6)


def test_variance_is_found_where_it_rises_and_not_where_means_curve():
    age, means, values = drawn(4, 400, [SHAPES["reversing"], SHAPES["wave"]], 30)
    skewed = np.random.default_rng(4).exponential(size=means.shape)
    skewed[:, :10] = (values - means)[:, :10] * age[:, None] / 50
    result = find_waves(Cohort(means + skewed, age))
    found = result.features["q_variance"] <= 0.05
    assert found[:10].sum() >= 8 and found[10:].sum() <= 2
    assert (result.features["variance_change"][:10] > 0).all()


def test_the_test_of_variance_is_no_bolder_than_koenkers():
    age, _, values = drawn(5, 590, [SHAPES["flat"]], 200)
    table, design = find_waves(Cohort(values, age)).features, np.vander((age - 50) / 30, 8)
    squares = (values - design @ np.linalg.lstsq(design, values)[0]) ** 2
    plain = stats.pearsonr(age[:, None], squares)
    assert np.corrcoef(plain.statistic, table["variance_change"])[0, 1] > 0.98
    assert 0 <= np.median(table["p_variance"] - plain.pvalue) < 0.03


@pytest.mark.parametrize("measured", [np.exp, lambda values: np.maximum(values, 2.0)])
def test_variance_that_follows_the_scale_or_a_limit_is_no_finding(measured):
    age, means, values = drawn(6, 200, [SHAPES["linear"]], 120)
    result = find_waves(Cohort(measured(np.abs(means) + values - means), age, transform="none", accept="codes"))
    assert not result.variance.p <= 0.05
    assert result.variance.n_rising == 0


def test_sets_rise_fall_and_take_part_in_a_crest():
    age, _, values = drawn(7, 150, [SHAPES["linear"], SHAPES["wave"], *[SHAPES["flat"]] * 3], 40)
    cohort = Cohort(values, age)
    members = {
        "up": np.arange(0, 40, 2),
        "down": np.arange(1, 40, 2),
        "wave": np.arange(40, 60),
        "flat": np.arange(100, 130),
    }
    found = find_waves(cohort, gene_sets={name: cohort.features[own] for name, own in members.items()}).gene_sets
    directed = found.sets[found.sets["q_direction"] <= 0.05]
    assert dict(zip(directed["set"], directed["direction"], strict=True)) == {"up": "up", "down": "down"}
    assert found.crests[found.crests["q"] <= 0.05][["set", "n_up", "n_down"]].to_numpy().tolist() == [["wave", 10, 10]]


@pytest.mark.parametrize("seed", range(3))
def test_a_reading_is_its_influences_times_the_measured_values(seed):
    age, _, values = drawn(seed, 60, [SHAPES["wave"]], 5)
    rng = np.random.default_rng(seed)
    values[rng.random(values.shape) < 0.15 * seed] = np.nan
    model = Model(Study.of(Cohort(values, age)))
    chunk = model.chunk(slice(None))
    readings = Readings(model, rng.standard_normal((3, 60)))
    found = readings.of(chunk)
    influences, scores = readings.parts(found)
    plain, sandwich = readings.covariances(found)
    assert_allclose(sandwich, np.einsum("jai,jbi->jab", scores, scores))
    assert_allclose(plain, found.variances[:, None, None] * np.einsum("jai,jbi->jab", influences, influences))
    expected = np.einsum("jki,ij->jk", influences, chunk.fit.values * chunk.fit.inverse_sd(RICH))
    assert_allclose(found.estimates, expected, atol=1e-8)


def test_fiellers_limits_are_where_the_test_of_the_ratio_turns():
    estimates, covariance = np.array([1.0, 4.0]), np.array([[0.3, 0.1], [0.1, 0.5]])
    for limit in ratio_interval(estimates, covariance, 2.0):
        contrast = np.array([1, -limit])
        assert abs(contrast @ estimates) == pytest.approx(2 * np.sqrt(contrast @ covariance @ contrast))
    assert ratio_interval(estimates, 10 * covariance, 2.0) == (-np.inf, np.inf)


@pytest.mark.parametrize("df", [15, 60])
def test_a_rich_spline_of_many_samples_keeps_all_its_directions(df):
    x, knots = np.linspace(0, 1, TALL), np.linspace(0, 1, df + 1)
    basis = orthonormal(np.column_stack([np.ones(TALL), natural_spline(x, knots)]))
    expected = CubicSpline(knots, np.eye(df + 1), bc_type="natural")(x)
    assert_allclose(basis.T @ basis, np.eye(df + 1), atol=1e-12)
    assert_allclose(basis @ (basis.T @ expected), expected, atol=1e-7)


def test_subjects_with_more_visits_are_not_less_variable():
    rng, subject = np.random.default_rng(8), np.repeat(np.arange(30), [8] * 10 + [2] * 20)
    age = np.append(rng.uniform(20, 40, 10), rng.uniform(50, 80, 20))[subject] + rng.uniform(0, 4, len(subject))
    values = 0.3 * rng.normal(size=(len(subject), 100)) + rng.normal(size=(30, 100))[subject]
    assert find_waves(Cohort(values, age, subject=subject)).variance.p > 0.05


def test_a_level_set_does_not_fall_because_the_others_rise():
    age, means, values = drawn(9, 100, [SHAPES["linear"], SHAPES["flat"]], 100)
    cohort = Cohort(np.abs(means) + values - means, age)
    sets = {str(k): cohort.features[k : k + 10] for k in range(100, 200, 10)}
    assert (find_waves(cohort, gene_sets=sets).gene_sets.sets["q_direction"] > 0.05).all()


def test_a_sharp_bump_is_drawn_near_its_height():
    age, _, values = drawn(10, 300, [lambda age: 6 * np.exp(-(((age - 50) / 5) ** 2))], 1)
    assert find_waves(Cohort(values, age)).curves.iloc[0, 1:].max() > 5


def test_a_tall_basis_does_not_turn_with_the_last_digit():
    x = np.linspace(0, 1, TALL) ** 2
    design = natural_spline(x, np.linspace(0, 1, 12))
    first, second = orthonormal(design), orthonormal(design * (1 + 1e-15 * np.sin(np.arange(TALL)))[:, None])
    assert_allclose(abs(first.T @ second), np.eye(11), atol=1e-4)
