import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from agesift import Cohort, InputError, deswan, loess, read
from agesift.cli import main
from agesift.parallel import _chunks as chunks
from agesift.simulate import Scenario
from agesift.stats import _resampling as resampling
from agesift.stats._fdr import benjamini_hochberg, count_discoveries
from agesift.stats._subjects import Subjects
from agesift.windows._flips import FlippedWindows
from agesift.windows._least_squares import WindowModel, Windows
from agesift.windows._ranks import rank_sum_tests
from agesift.windows._t_table import quick_p

REFERENCE = Path(__file__).parents[1] / "reference"
TABLE = pd.read_csv(REFERENCE / "curves.csv")
PLAIN = Cohort(TABLE.filter(like="y"), TABLE["age"])
ADJUSTED = Cohort(TABLE.filter(like="y"), TABLE["age"], TABLE[["site", "bmi"]])


@pytest.mark.parametrize("half_width", [8, 25])
def test_window_tests_match_lm_and_wilcox_test(half_width):
    expected = pd.read_csv(REFERENCE / "curves_windows.csv").query("half_width == @half_width")
    settings = {"centers": expected["center"].unique(), "half_width": half_width, "n_resamples": 0}
    result = deswan(ADJUSTED, **settings)
    for column in ("effect", "low", "high", "p"):
        np.testing.assert_allclose(result.tests[column], expected[column], rtol=1e-8)
    site, bmi = (result.covariate_tests.query("level == @level") for level in ("c", ""))
    np.testing.assert_allclose(site[["p", "effect"]], expected[["p_site", "effect_c"]], rtol=1e-8)
    np.testing.assert_allclose(bmi[["p", "effect"]], expected[["p_bmi", "effect_bmi"]], rtol=1e-8)
    np.testing.assert_allclose(deswan(PLAIN, test="wilcoxon", **settings).tests["p"], expected["p_wilcoxon"], rtol=1e-8)


def test_the_r_package_is_reproduced_on_plasma(real_data):
    cohort = read(real_data / "plasma.csv", covariates=["Sex", "Cohort"])
    result = deswan(cohort, "35:95:10", 20, convention="deswan", n_resamples=0)
    both = pd.read_csv(real_data.parent / "reference" / "deswan_plasma.csv.gz").merge(
        result.tests, on=["feature", "center"]
    )
    assert len(both) == 9135
    np.testing.assert_allclose(both[["p_y", "effect_y"]], both[["p_x", "effect_x"]], rtol=1e-6)
    assert result.curve["n_significant"].tolist() == [13, 8, 23, 74, 4, 172, 62]


@pytest.mark.parametrize("seed", range(8))
def test_rank_tests_match_scipy_at_any_size_with_ties_gaps_and_near_ties(seed):
    rng = np.random.default_rng(seed)
    n = int(rng.choice([30, 120, 900]))
    x, values = np.sort(rng.integers(0, 60, n)).astype(float), rng.normal(size=(n, 6))
    values[:, 1], values[:, 2] = values[:, 1].round(1), 1 + 1e-12 * values[:, 2]
    values[:, 3:][rng.random((n, 3)) < 0.1] = np.nan
    windows = Windows(x, np.array([20.0, 30, 41]), 19, center_is_upper=bool(seed % 2))
    p, chance = rank_sum_tests(values, windows)
    for (w, j), found in np.ndenumerate(p):
        lower, upper = (pd.Series(values[a:b, j]).dropna() for a, b in windows.bounds[w].reshape(2, 2))
        exact = max(len(lower), len(upper)) < 50 and pd.concat([lower, upper]).is_unique
        test = stats.mannwhitneyu(upper, lower, method="exact" if exact else "asymptotic")
        assert (found, chance[w, j]) == pytest.approx((test.pvalue, test.statistic / len(lower) / len(upper)), rel=1e-9)


def test_quick_p_values_and_counts_agree_with_the_exact_ones():
    rng = np.random.default_rng(0)
    t, df = rng.uniform(-5.3, 5.3, (40, 500)), np.geomspace(1, 1e6, 40).round()[:, None]
    t[rng.random(t.shape) < 0.1] = np.nan
    exact = 2 * stats.t.sf(np.abs(t), df)
    np.testing.assert_allclose(quick_p(t, df), exact, rtol=2e-3)
    counts = [np.count_nonzero(benjamini_hochberg(row) < 0.05) for row in exact]
    assert count_discoveries(exact, 0.05).tolist() == counts
    assert 0 in counts


@pytest.mark.parametrize("test", ["lm", "wilcoxon"])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_smoothing_tests_the_curves_and_the_null_shuffles_before_it(test, gaps):
    cohort = Scenario(n_samples=50, n_features=30, gaps=gaps).draw(1).cohort
    settings = {"centers": "35:65:10", "half_width": 10, "test": test}
    smoothed = settings | {"smooth": "loess", "span": "cv", "grid": "20:80:0.5"}
    result = deswan(cohort, n_resamples=19, **smoothed)
    curves = loess(cohort, grid="20:80:0.5", span="cv").fit
    expected = deswan(Cohort(curves.to_numpy(), curves.index), n_resamples=0, **settings).tests
    assert not {"p", "q"} & set(result.tests)
    np.testing.assert_allclose(result.tests[["p_nominal", "q_nominal"]], expected[["p", "q"]], rtol=1e-6)
    assert result.curve["n_unsmoothed"].equals(deswan(cohort, n_resamples=0, **settings).curve["n_significant"])

    shuffles = (cohort.subjects.shuffled(np.random.default_rng([0, 0, number])) for number in range(19))
    cohorts = (Cohort(cohort.chunk(slice(None))[rows], cohort.age) for rows in shuffles)
    counts = [deswan(other, n_resamples=0, **smoothed).curve["n_significant"] for other in cohorts]
    np.testing.assert_allclose(result.curve["null_mean"], np.mean(counts, axis=0))


def test_a_flip_keeps_each_weighted_line_and_residual_norm_and_moves_whole_subjects():
    rng = np.random.default_rng(0)
    design, scales = np.column_stack([np.ones(40), rng.random(40)]), rng.uniform(0.5, 2, 40)
    mask = (rng.random((40, 3)) > 0.1).astype(float)
    values, subjects = rng.normal(size=(40, 3)) * mask, Subjects(np.sort(np.arange(40) % 15))
    flipped, _ = resampling.Resampler(design, subjects, "flip", 0, scales).first(values, mask)
    assert not np.allclose(flipped, values)
    for j, weights in enumerate((scales[:, None] * mask).T):
        before, after = (np.linalg.lstsq(design * weights[:, None], y[:, j] * weights)[:2] for y in (values, flipped))
        np.testing.assert_allclose(np.concatenate(after), np.concatenate(before))
    rows = subjects.shuffled(rng)
    assert sorted(rows) == list(range(40)) != list(rows)
    assert pd.Series(subjects.codes[rows]).groupby(subjects.codes).nunique().max() == 1


@pytest.mark.parametrize("seed", range(20))
def test_a_curve_leaves_the_envelope_exactly_when_it_is_rejected(seed):
    rng = np.random.default_rng(seed)
    observed, resampled = rng.normal(0, 1.6, 6), rng.normal(size=(rng.integers(19, 200), 6))
    null = resampling.NullCurves.of(observed, resampled, least_sd=0.1, two_sided=True)
    low, high = null.envelope(0.05)
    assert ((observed < low) | (observed > high)).any() == (null.p(null.deviations(observed).max()) <= 0.05)


def test_uneven_ages_draw_a_peak_that_the_linear_null_shares_and_a_wave_does_not():
    lines = Scenario(n_samples=300, n_features=300, ages="gaussian", slope_sd=0.04)
    settings = {"centers": "32:72:4", "half_width": 10, "n_resamples": 99}
    curve = deswan(lines.draw(0).cohort, **settings).curve
    assert curve["n_significant"].max() > 3 * curve["n_significant"].iloc[[0, -1]].max()
    assert np.corrcoef(curve["n_significant"], curve["null_mean"])[0, 1] > 0.95
    wave = Scenario(n_samples=300, n_features=300, ages="gaussian", trajectory="wave")
    assert deswan(wave.draw(0).cohort, **settings).p_curve <= 0.05


@pytest.mark.slow
@pytest.mark.parametrize(("slope_sd", "settings"), [(0.03, {}), (0, {"smooth": "loess", "test": "wilcoxon"})])
def test_uneven_variance_and_skew_are_not_taken_for_change(slope_sd, settings):
    scenario = Scenario(n_samples=60, n_features=400, slope_sd=slope_sd, variance="ends", noise="exponential")
    results = [deswan(scenario.draw(k).cohort, "30:70:10", 10, n_resamples=19, seed=k, **settings) for k in range(25)]
    assert sum(result.p_curve <= 0.05 for result in results) <= stats.binom.ppf(0.999, 25, 0.05)


@pytest.mark.parametrize("settings", [{}, {"null": "shuffle"}, {"smooth": "loess"}])
def test_results_depend_on_the_seed_alone(settings, monkeypatch):
    def run(table, jobs, seed=3):
        cohort = Cohort(table.filter(like="f"), table["age"], table[["site"]])
        return deswan(cohort, half_width=12, n_resamples=29, seed=seed, jobs=jobs, **settings)

    rng = np.random.default_rng(0)
    values = pd.DataFrame(rng.normal(size=(150, 40)) + np.outer(TABLE["age"], rng.normal(0, 0.05, 40))).add_prefix("f")
    table = TABLE[["age", "site"]].join(values.mask(rng.random(values.shape) < 0.02))
    first = run(table, 1)
    monkeypatch.setattr(chunks, "CHUNK_CELLS", 1)
    monkeypatch.setattr(resampling, "LARGEST_BATCH", 7)
    second = run(table.sample(frac=1, random_state=0), 2)
    assert second.p_curve == pytest.approx(first.p_curve, rel=1e-9)
    pd.testing.assert_frame_equal(second.curve, first.curve)
    assert not run(table, 1, seed=4).curve["null_mean"].equals(first.curve["null_mean"])


def test_a_thin_window_has_no_count_and_a_constant_feature_no_test():
    cohort = Cohort(TABLE[["y1", "y5"]].assign(flat=0.1), TABLE["age"])
    for test in ("lm", "wilcoxon"):
        result = deswan(cohort, [19, 50], 10, test=test, n_resamples=19)
        assert result.curve[["n_significant", "null_mean"]].isna().to_numpy().tolist() == [[True, True], [False, False]]
        assert result.curve["n_tested"].tolist() == [0, 2]
        assert [entry.names for entry in result.record.left_out] == [("flat",)]


def test_sensitivity_holds_the_counts_of_separate_runs():
    table = deswan(ADJUSTED, "quantiles:4", [10, 20], thresholds=[0.05, 0.001], n_resamples=0).sensitivity
    np.testing.assert_allclose(table["center"].unique(), TABLE["age"].quantile([0.2, 0.4, 0.6, 0.8]))
    tests = deswan(ADJUSTED, "quantiles:4", 20, n_resamples=0).tests
    for measure in "pq":
        counts = table.query("half_width == 20 and threshold == 0.001 and measure == @measure")
        for column, side in (("n_up", tests["effect"] > 0), ("n_down", tests["effect"] < 0)):
            assert counts[column].tolist() == ((tests[measure] < 0.001) & side).groupby(tests["center"]).sum().tolist()


def test_repeated_visits_make_the_window_tests_nominal():
    result = deswan(Scenario(n_features=5, most_visits=4).draw(0).cohort, n_resamples=0)
    assert "p" not in result.tests
    assert "nominal" in result.cautions[0]


def test_the_command_writes_the_smoothed_curve_with_its_null_and_the_raw_one(saved, tmp_path, capsys):
    command = ["deswan", str(saved(TABLE)), "--smooth", "loess", "--test", "wilcoxon", "--out", str(tmp_path / "out")]
    for skipping in (["--resamples", "0"], ["--null", "linear"]):
        assert main(command + skipping) == 2
    assert main([*command, "--resamples", "19"]) == 0
    assert "nominal" in capsys.readouterr().out
    figure = (tmp_path / "out" / "figures" / "curve.svg").read_text(encoding="utf-8")
    assert all(label in figure for label in ("nominal q", "Without smoothing", "Shuffled ages", "Smaller half-window"))
    assert 0.05 <= json.loads((tmp_path / "out" / "summary.json").read_bytes())["p_curve"] <= 1


def test_a_result_without_a_null_is_saved_and_drawn(tmp_path):
    result = deswan(ADJUSTED, n_resamples=0)
    assert json.loads(result.save(tmp_path / "out").with_name("summary.json").read_bytes())["p_curve"] is None
    for name in ("curve", "directions", "heatmap", "half_widths", "thresholds"):
        ax = Figure().add_subplot()
        assert getattr(result, f"plot_{name}")(ax=ax).has_data()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"test": "wilcoxon"}, "cannot adjust for covariates"),
        ({"centers": "200:300:10"}, "No window can be tested"),
        ({"centers": "70:30:10"}, "must run upwards"),
        ({"centers": "quantiles:x"}, "quantiles:N"),
        ({"half_width": -1}, "above 0"),
        ({"thresholds": 5}, "between 0 and 1"),
        ({"span": 0.5}, "no effect without"),
        ({"n_resamples": 5}, "19 or more"),
        ({"null": "none"}, "`null` must be one of"),
    ],
)
def test_bad_options_are_refused(options, cause):
    with pytest.raises(InputError, match=cause):
        deswan(ADJUSTED, **options)


@pytest.mark.parametrize("seed", range(4))
def test_the_windows_fits_from_signed_sums_are_those_of_the_resampled_cohorts(seed):
    rng = np.random.default_rng(seed)
    age, scales = np.sort(rng.uniform(20, 80, 1500)), rng.uniform(0.5, 2, 1500)
    design = np.column_stack([np.ones(1500), rng.normal(size=(1500, seed)), age > 70])
    null, windows = np.column_stack([design, age]), Windows(age, np.array([25.0, 50, 72]), 25, center_is_upper=True)
    values = rng.normal(size=(1500, 5)) + np.outer(age, rng.normal(0, 0.1, 5))
    values[:, 0] = 0
    mask = 1.0 * (rng.random(values.shape) > 0.2) if seed % 2 else None
    values *= 1 if mask is None else mask
    model, draws = WindowModel(windows, design), list(rng.choice([-1, 1], (3, 1500)))
    resampler = resampling.Resampler(null, Subjects(np.arange(1500)), "flip", 0, scales)
    expected = resampler.on_resamples(lambda resamples: (model.fit(*own).t for own in resamples))(values, mask, draws)
    found = [fit.t for fit in FlippedWindows(windows, model, design, null, scales).fits(values, mask, draws)]
    assert np.isfinite(found).mean() > 0.5
    np.testing.assert_allclose(found, list(expected), rtol=1e-7)
