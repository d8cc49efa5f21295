import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

from agesift import Cohort, InputError, check_method, find_waves, power, read, reproduce
from agesift.cli import main
from agesift.papers import _smoothing as smoothing
from agesift.papers import _windows as windows
from agesift.papers._reproduction import EXPERIMENTS
from agesift.planning._lookalike import Lookalike
from agesift.planning._staircase import find_threshold
from agesift.simulate import ClockExample, Scenario, simulate
from agesift.simulate import _ages as ages
from agesift.simulate._named import NAMED
from agesift.waves._analysis import crests_alone
from agesift.windows._analysis import deswan


@pytest.mark.parametrize("name", NAMED)
def test_every_scenario_is_saved_with_its_truth_and_reads_back(name, tmp_path):
    simulation = simulate(name, seed=3, n_samples=40)
    truth = json.loads(simulation.save(tmp_path / "cohort.csv").read_bytes())
    cohort = read(tmp_path / "cohort.csv", subject="subject" if simulation.cohort.subjects.repeated else None)
    assert list(cohort.features) == [entry["feature"] for entry in truth["features"]]
    np.testing.assert_allclose(cohort.chunk(slice(None)), simulation.cohort.chunk(slice(None)), rtol=1e-6)


def test_the_saved_truth_is_what_the_data_follow(tmp_path):
    out = tmp_path / "cohort.csv"
    options = ["--samples", "4000", "--features", "10", "--ages", "uniform:30:70", "--effect", "3", "--out", str(out)]
    assert main(["simulate", "hinge", *options]) == 0
    table, truth = pd.read_csv(out), json.loads((tmp_path / "cohort.truth.json").read_bytes())
    design = np.column_stack([np.ones(4000), table["age"], np.maximum(table["age"] - 50, 0) / 30])
    _, slopes, bends = np.linalg.lstsq(design, table.filter(like="feature"))[0]
    assert truth["verdict"] == "nonlinear"
    np.testing.assert_allclose(slopes, [entry["slope"] for entry in truth["features"]], atol=0.015)
    np.testing.assert_allclose(bends, [entry["shapes"][0] for entry in truth["features"]], atol=0.7)
    assert main(["simulate", "none", "--ages", str(out), "--features", "1", "--out", str(out)]) == 0
    assert pd.read_csv(out)["age"].tolist() == sorted(table["age"])


def test_a_real_cohort_is_not_overwritten_by_a_simulated_one(table, saved):
    path = saved(table)
    with pytest.raises(InputError, match="not earlier output"):
        simulate("none").save(path)
    assert pd.read_csv(path).shape == table.shape


@pytest.mark.parametrize(
    ("name", "settings", "cause"),
    [
        ("none", {"ages": "normal:50"}, "ages must be"),
        ("none", {"ages": [5, 5]}, "numbers that differ"),
        ("none", {"n_samples": 10**6, "n_features": 10**6}, "at most"),
        ("wave", {"share": 2}, "Shares must"),
        ("clock-a", {"n_features": 9}, "no setting n_features"),
        ("sine", {}, "must be one of"),
    ],
)
def test_bad_scenarios_are_refused(name, settings, cause):
    with pytest.raises(InputError, match=cause):
        simulate(name, **settings)


def test_described_ages_follow_their_description():
    drawn = ages.draw("normal:33:5:0.7+uniform:60:70:0.3", np.random.default_rng(0), 5000)
    assert (
        stats.kstest(drawn, lambda x: 0.7 * stats.norm.cdf(x, 33, 5) + 0.3 * stats.uniform.cdf(x, 60, 10)).pvalue
        > 0.001
    )


def test_the_ipop_stand_ins_agree_with_the_published_numbers(real_data):
    real = pd.read_csv(real_data / "ipop_ages.csv")["age"]
    assert stats.ks_2samp(ages.draw("ipop", np.random.default_rng(0), 5000), real).statistic < 0.07
    counts = pd.read_csv(real_data.parent / "reference" / "shen_counts.csv", index_col="center")["transcriptome"]
    assert tuple(counts.index[(counts > counts.shift(1)) & (counts > counts.shift(-1))]) == smoothing.REPORTED_CRESTS


def test_the_clock_examples_look_alike_against_age():
    def correlations(name):
        cohort = ClockExample(name=name, n_samples=20_000).draw(0).cohort
        return stats.pearsonr(cohort.chunk(slice(None)), cohort.age[:, None]).statistic

    for name in "bcd":
        np.testing.assert_allclose(correlations(name), correlations("a"), atol=0.02)


def test_figure_8_matches_the_papers_stored_means_and_thin_windows_have_no_count():
    scenario = Scenario(n_samples=1000, n_features=2000, ages="normal:50:7", slope_sd=windows.SLOPE_SD)
    curves = [
        deswan(scenario.draw(seed).cohort, [25, 36, 38, 40, 42, 44, 47], 10, n_resamples=0).curve for seed in range(40)
    ]
    means = windows.mean_curve(pd.DataFrame([curve["n_significant"] for curve in curves]))
    np.testing.assert_allclose(means, [np.nan, 1276, 1473, 1596, 1673, 1725, 1764], rtol=0.03)


def test_every_experiment_is_drawn_and_its_claim_holds(tmp_path):
    out = tmp_path / "out"
    assert main(["reproduce", "all", "--runs", "2", "--jobs", "1", "--out", str(out)]) == 0
    claims = pd.read_csv(out / "claims.csv", index_col="name")
    assert list(claims.index) == list(EXPERIMENTS)
    # These rest on a single small draw, or on more runs than two.
    assert claims["holds"].drop(["waves-5", "clocks-2", "clocks-7"]).all()
    assert claims["stand_in"].dropna().index.str[-2:].tolist() == ["-2", "s2", "-4", "-5", "-6", "-7", "-7"]
    assert {path.stem for path in out.glob("figures/*.svg")} == set(EXPERIMENTS)
    alone = reproduce("fig s3", runs=2, jobs=2).findings["waves-s3"].table
    np.testing.assert_allclose(alone["y"], pd.read_csv(out / "waves-s3.csv")["y"])


def test_a_claim_fails_on_a_cohort_whose_change_is_real():
    cohort = Scenario(n_samples=200, n_features=100, slope_sd=0.2).draw(0).cohort
    finding = reproduce("waves-6", cohort=cohort, quick=True).findings["waves-6"]
    assert not finding.holds
    assert not finding.stand_in


def test_the_staircase_finds_a_known_threshold_and_admits_an_unreachable_one():
    def powers(seed, slope):
        rng = np.random.default_rng(seed)

        def true_power(effect):
            return special.ndtr(special.ndtri(0.8) + slope * np.log(effect / 0.7))

        found = find_threshold(lambda effect: rng.random() < true_power(effect), 0.8, 0.02, 20, 80)
        return true_power(found.effect), found.low <= 0.7 <= found.high

    reached, covered = np.array([powers(seed, 2 + seed % 6) for seed in range(60)]).T
    assert np.mean(np.abs(reached - 0.8) < 0.1) > 0.85
    assert covered.mean() > 0.85
    assert np.isinf(find_threshold(lambda effect: False, 0.8, 0.02, 20, 80).effect)


@pytest.mark.parametrize("n_subjects", [None, 360])
def test_a_lookalike_keeps_the_noise_and_the_lines_but_not_the_wave(n_subjects):
    settings = {
        "n_samples": 120,
        "n_features": 300,
        "variance": "middle",
        "factors": 2,
        "factor_share": 0.5,
        "gaps": 0.02,
    }
    cohort = Scenario(trajectory="wave", effect=4, slope_sd=0.03, **settings).draw(0).cohort
    rng = np.random.default_rng(0)
    real, alike = find_waves(cohort), find_waves(Lookalike(cohort, rng).draw(rng, n_subjects))
    assert (real.verdict, alike.verdict in ("linear", "nonlinear"), alike.n_samples) == (
        "waves",
        True,
        n_subjects or 120,
    )
    assert alike.method.effective_features == pytest.approx(real.method.effective_features, rel=0.35)
    assert alike.features["slope"].corr(real.features["slope"]) > 0.95
    assert alike.samples.groupby("age")["noise_sd"].mean().corr(real.samples.set_index("age")["noise_sd"]) > 0.9
    assert [crest.age for crest in crests_alone(cohort, 0)] == pytest.approx(real.crests["age"].tolist())


def test_power_needs_a_smaller_wave_with_more_subjects_and_runs_on_ages_alone(saved, tmp_path):
    design = pd.DataFrame({"Age": np.random.default_rng(0).normal(50, 10, 60)})
    options = ["--at", "50", "--sizes", "240", "--runs", "20", "--n-features", "60", "--jobs", "1"]
    assert main(["power", str(saved(design)), *options, "--out", str(tmp_path / "out")]) == 0
    small, large = pd.read_csv(tmp_path / "out" / "detectable.csv")["effect"]
    assert 1.3 < small / large < 4
    assert pd.read_csv(tmp_path / "out" / "false_waves.csv")["smoothed_mean"].min() > 30
    result = power(design["Age"], at=50, sizes=[], runs=20, n_features=60, jobs=1)
    assert result.detectable["effect"].tolist() == pytest.approx([small])
    assert "simulated" in result.cautions[0]
    for plot in (result.plot_by_age, result.plot_by_size, result.plot_false_waves):
        assert plot(ax=Figure().add_subplot()).has_data()


def test_check_method_passes_a_valid_test_and_catches_an_invalid_one(tmp_path):
    def least_p(cohort):
        return stats.pearsonr(cohort.chunk(slice(3)), cohort.age[:, None]).pvalue

    even = {"even": Scenario(n_features=3), "noisy ends": Scenario(n_features=3, variance="ends")}
    result = check_method(lambda cohort: least_p(cohort)[0], even, n_cohorts=300)
    assert result.rates["inflated"].tolist() == [False, True]
    assert result.rates["high"][0] == pytest.approx(
        stats.beta.ppf(0.975, result.rates["n_rejected"][0] + 1, 300 - result.rates["n_rejected"][0])
    )
    assert "noisy ends" in result.save(tmp_path / "out").read_text("utf-8")
    lines = Scenario(n_features=3, slope_sd=0.2).draw(0).cohort
    rates = [
        check_method(lambda cohort: least_p(cohort)[0], lines, null=null, n_cohorts=30).rates["rate"][0]
        for null in ("no-change", "linear")
    ]
    assert rates[0] < 0.25 < 0.9 < rates[1]
    assert len(check_method(lambda cohort: isinstance(cohort, Cohort) / 2, n_cohorts=1).rates) == 9
    with pytest.raises(InputError, match="must return one p-value"):
        check_method(least_p, even, n_cohorts=2)
