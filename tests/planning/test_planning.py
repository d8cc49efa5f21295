import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

from agesift import Cohort, InputError, check_method, find_waves, power, read
from agesift.cli import main
from agesift.planning._lookalike import Lookalike
from agesift.planning._staircase import find_threshold
from agesift.simulate import Scenario
from agesift.waves._analysis import supported_crests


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


@pytest.mark.slow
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
    assert [crest.age for crest in supported_crests(cohort)] == pytest.approx(real.crests["age"].tolist())


@pytest.mark.slow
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


@pytest.mark.slow
def test_check_method_passes_a_valid_test_and_catches_an_invalid_one(tmp_path):
    def least_p(cohort):
        return stats.pearsonr(cohort.chunk(slice(3)), cohort.age[:, None]).pvalue

    even = {"even": Scenario(n_features=3), "noisy ends": Scenario(n_features=3, variance="ends")}
    result = check_method(lambda cohort: least_p(cohort)[0], scenarios=even, n_cohorts=300)
    assert result.rates["inflated"].tolist() == [False, True]
    assert result.rates["high"][0] == pytest.approx(
        stats.beta.ppf(0.975, result.rates["n_rejected"][0] + 1, 300 - result.rates["n_rejected"][0])
    )
    assert "noisy ends" in result.save(tmp_path / "out").read_text("utf-8")
    lines = Scenario(n_features=3, slope_sd=0.2).draw(0).cohort
    rates = [
        check_method(lambda cohort: least_p(cohort)[0], scenarios=lines, null=null, n_cohorts=30).rates["rate"][0]
        for null in ("no-change", "linear")
    ]
    assert rates[0] < 0.25 < 0.9 < rates[1]
    assert len(check_method(lambda cohort: isinstance(cohort, Cohort) / 2, n_cohorts=1).rates) == 9
    with pytest.raises(InputError, match="must return one p-value"):
        check_method(least_p, scenarios=even, n_cohorts=2)


@pytest.mark.slow
def test_a_small_design_gets_the_power_of_a_change_as_a_t_test_has_it():
    # One feature with Gaussian noise has a closed form.
    result = power([3] * 5 + [24] * 5, sizes=[], n_features=1, factors=0, share=1, runs=150, jobs=1)
    assert result.claim == "change"
    assert 0.55 < stats.nct.sf(stats.t.isf(0.025, 8), 8, result.detectable["effect"][0] * np.sqrt(2.5)) < 0.99
    assert "True changes" in result._report().html()


def test_a_lookalike_keeps_cages_and_batches():
    cohort = Scenario(n_samples=36, n_features=20).draw(0).cohort
    columns = pd.DataFrame({"cage": np.arange(36) // 3, "batch": np.arange(36) % 2})
    rng, caged = np.random.default_rng(0), Cohort(cohort.chunk(slice(None)), cohort.age, annotations=columns)
    drawn = Lookalike(caged, rng).draw(rng, 72)
    assert (drawn.units.count, list(drawn.annotations)) == (24, ["batch"])


def test_a_larger_second_cohort_has_more_power_to_replicate():
    cohort = Scenario(n_samples=100, n_features=30, slope_sd=0.006).draw(0).cohort
    table = power(cohort, claim="change", sizes=[], replication=[15, 100], runs=20, jobs=1).replication
    small, large = table["power"][table["part"] == "slopes"]
    assert 0.05 < small < 0.8 < large


def test_a_lookalike_of_a_few_cages_keeps_their_share_of_the_noise_and_invents_no_correlation():
    rng, cage = np.random.default_rng(0), np.arange(24) // 3
    values = np.sqrt(0.4) * rng.normal(size=(8, 600))[cage] + np.sqrt(0.6) * rng.normal(size=(24, 600))
    lookalike = Lookalike(Cohort(values, np.repeat([3, 24], 12), related=cage), rng, with_lines=False)
    drawn = lookalike.draw(rng, 240)
    products, same = np.cov(stats.zscore(drawn.chunk(slice(None)))), drawn.units.codes[:, None] == drawn.units.codes
    assert products[same & ~np.eye(240, dtype=bool)].mean() == pytest.approx(0.4, abs=0.04)
    assert products[~same].std() < 1.25 / np.sqrt(600)
    assert lookalike.sds.mean() == pytest.approx(1, abs=0.08)


@pytest.mark.parametrize("side", [1, -1])
def test_a_lookalike_plants_its_effect_beyond_a_detection_limit_and_then_cuts_it_off(side):
    rng = np.random.default_rng(0)
    age, values = np.linspace(20, 80, 150), side * np.maximum(rng.normal(size=(150, 80)), 0.25)
    lookalike = Lookalike(Cohort(values, age), rng)
    assert lookalike.sds.mean() == pytest.approx(1, abs=0.06)
    drawn = lookalike.draw(rng, 300, 1.0 * (age > 50), np.full(80, side))
    planted = side * drawn.chunk(slice(None))
    at_limit = planted == planted.min(axis=0)
    assert at_limit[drawn.age <= 50].mean() == pytest.approx(stats.norm.cdf(0.25), abs=0.03)
    assert at_limit[drawn.age > 50].mean() == pytest.approx(stats.norm.cdf(-0.75), abs=0.03)


@pytest.mark.slow
def test_power_adjusts_for_groups_takes_fewer_mice_and_says_when_nothing_can_replicate(saved, tmp_path, capsys):
    mice = pd.DataFrame({"age": np.repeat([3, 24, 24], 5), "diet": np.repeat(["control", "control", "drug"], 5)})
    mice = mice.join(pd.DataFrame(np.random.default_rng(1).normal(size=(15, 200))).add_prefix("protein"))
    settings = {"runs": 20, "jobs": 1, "sizes": []}
    pooled, grouped = (power(read(mice, **own), **settings) for own in ({}, {"by": "diet"}))
    assert grouped.detectable["effect"][0] > 1.1 * pooled.detectable["effect"][0]
    options = ["--by", "diet", "--sizes", "9", "--replication", "12", "--runs", "20", "--jobs", "1"]
    assert main(["power", str(saved(mice)), *options, "--out", str(tmp_path / "out")]) == 0
    printed = " ".join(capsys.readouterr().out.split())
    assert "9 subjects:" in printed
    assert "nothing for a second one to replicate" in printed
    assert "Gaussian noise" in (tmp_path / "out" / "report.html").read_text()
    with pytest.raises(InputError, match="whole numbers"):
        power(read(mice), sizes="12.7")
