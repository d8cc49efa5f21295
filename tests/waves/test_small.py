"""Experiments with a few animals at a few ages."""

import json
from dataclasses import replace

import calibrate_small
import numpy as np
import pandas as pd
import pytest
from calibrate_small import Experiment
from matplotlib.figure import Figure
from measures import ladder_of
from scipy import stats

from agesift import Cohort, InputError, find_waves, read
from agesift.cli import main
from agesift.waves._assessment import Assessment
from agesift.waves._study import Study
from agesift.waves.kernels._uneven import group_apart


def rates(measure, experiment, cohorts):
    rng = np.random.default_rng(0)
    return pd.DataFrame([measure(experiment, rng) for _ in range(cohorts)]).astype(float).mean()


def test_six_mice_through_the_command(saved, tmp_path):
    cohort, changing = Experiment((3, 3), effect=4).draw(np.random.default_rng(0))
    out = tmp_path / "out"
    assert main(["waves", str(saved(cohort.to_frame())), "--out", str(out)]) == 0
    summary, contrasts = json.loads((out / "summary.json").read_bytes()), pd.read_csv(out / "contrasts.csv")
    assert (summary["verdict"], summary["p_nonlinear"]) == ("change", None)
    assert list(contrasts) == ["feature", "age", "effect", "low", "high", "p", "q"]
    assert (contrasts["q"][changing] <= 0.05).mean() > 0.8
    drawn = {path.stem for path in (out / "figures").iterdir()}
    assert {"volcano", "components", "features"} <= drawn
    assert "rate" not in drawn


@pytest.mark.slow
@pytest.mark.parametrize(("kind", "least"), [("Gaussian", 0.9), ("rising variance", 1.0), ("counts", 0.8)])
def test_as_many_features_as_limma_and_no_more_false_ones(kind, least):
    found = rates(calibrate_small.on_lines, Experiment((3, 3, 3), kind=kind, effect=3.3), 15)
    assert found["found"] >= least * found["limma_found"]
    assert max(found["fdr"], found["fdr_trend"]) <= 0.07
    assert found["verdict"] == 1


@pytest.mark.slow
@pytest.mark.parametrize(("replicates", "effect"), [((3, 8), 4), ((6, 24), 2.5)])
def test_a_few_features_that_are_noisy_in_the_smallest_group(replicates, effect):
    """They make limma's test claim a change in nearly every cohort."""
    experiment = Experiment(replicates, kind=calibrate_small.A_FEW_NOISY)
    assert rates(calibrate_small.on_noise, experiment, 25)["p_age"] <= 0.2
    found = rates(calibrate_small.on_lines, replace(experiment, effect=effect), 4)
    assert found["fdr"] <= 0.08 < found["limma_fdr"]
    assert found["found"] > 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    "experiment",
    [Experiment((4, 250), 1000, effect=2.2, siblings=True), Experiment((10, 300), 1000, effect=1.5, own_ages=True)],
    ids=repr,
)
def test_a_small_group_beside_a_large_cohort(experiment):
    found = rates(calibrate_small.on_lines, experiment, 3)
    assert found["found"] >= 0.75 * found["limma_found"]
    assert found["fdr"] <= 0.08


@pytest.mark.parametrize("n_samples", [24, 32, 50])
def test_a_chance_gap_between_ages_sets_no_group_apart_and_a_planned_one_does(n_samples):
    rng = np.random.default_rng(n_samples)
    scattered = np.sort(rng.uniform(20, 80, (300, n_samples)))
    assert np.mean([group_apart(age) is not None for age in scattered]) <= 0.07
    with_controls = np.sort(np.hstack([rng.uniform(20, 30, (300, 5)), rng.uniform(50, 80, (300, n_samples - 5))]))
    assert all(group_apart(age).sizes.tolist() == [5, n_samples - 5] for age in with_controls)


def test_an_outlier_that_gaps_leave_alone_in_its_group_is_no_change():
    values = np.random.default_rng(0).normal(size=(106, 300))
    values[:6, 0], values[:6, 1] = [15, *[np.nan] * 5], values[:6, 1] + 15
    values[:6, 2] = [15, 15.5, *[np.nan] * 4]
    p = find_waves(Cohort(values, [25] * 6 + [80] * 100)).features["p_age"].to_numpy()
    assert p[0] > 0.01
    assert p[1:3].max() < 1e-6


def test_gaps_in_one_group_do_not_bias_the_pooled_test():
    rng, scores = np.random.default_rng(0), []
    for _ in range(12):
        values = rng.normal(size=(10, 1000))
        values[:5, :700][rng.permuted(np.arange(5)[:, None] >= np.full(700, 2), axis=0)] = np.nan
        found = ladder_of(Cohort(values, [3] * 5 + [24] * 5)).given
        scores.append(stats.norm.isf(found.questions["age"].pooled.p_values(found.totals.pooled[0])[0]))
    assert np.mean(scores) < 3 / np.sqrt(len(scores))


@pytest.mark.slow
@pytest.mark.parametrize(("n", "question"), [(12, "age"), (150, "nonlinear")])
def test_gaps_where_a_feature_is_noisy_do_not_bias_the_pooled_test(n, question):
    rng, age, scores = np.random.default_rng(0), np.linspace(20, 80, n), []
    for _ in range(5):
        values = rng.normal(size=(n, 3000))
        values[age > 65, ::2] *= np.where(rng.random((np.sum(age > 65), 1500)) < 0.5, np.nan, 4)
        found = Assessment(Study.of(Cohort(values, age)), asked=[question])
        scores.append(stats.norm.isf(found.questions[question].pooled.p_values(found.totals.pooled[0])[0]))
    assert np.mean(scores) < 3 / np.sqrt(len(scores))


def test_a_few_features_that_are_noisy_where_they_have_gaps_are_no_change():
    experiment = Experiment((15, 15), kind=calibrate_small.A_FEW_NOISY, gaps=0.7, only_noisy=True)
    assert rates(calibrate_small.on_noise, experiment, 8)["p_age"] <= 2 / 8


def test_correlated_features_do_not_hide_the_few_that_are_noisy():
    rng, false = np.random.default_rng(0), 0
    for _ in range(20):
        values = rng.normal(size=(10, 1000)) + 0.7 * rng.normal(size=(10, 1)) * rng.choice([-1, 1], 1000)
        values[8:, :50] *= 5
        false += ladder_of(Cohort(values, [3] * 8 + [24] * 2)).claim.p_age <= 0.05
    assert false <= 4


def test_shared_noise_leaves_equally_good_samples_equal_weights():
    """Weights that follow the factors' scores give false changes, the more so the more features there are."""
    cohort, _ = Experiment((8, 8, 8, 8), 10_000, correlated=True).draw(np.random.default_rng(0))
    assert np.log(ladder_of(cohort).given.model.scales).std() < 0.025


@pytest.mark.slow
@pytest.mark.parametrize("replicates", [(3, 3), (10, 10, 10, 10, 10, 10)])
def test_intervals_cover(replicates):
    rng, covered = np.random.default_rng(0), []
    for _ in range(10):
        result = find_waves(Experiment(replicates, 500, "rising variance").draw(rng)[0])
        intervals = result.features[["slope_low", "slope_high"]], result.contrasts[["low", "high"]]
        covered.append([(table.prod(axis=1) < 0).mean() for table in intervals])
    assert np.mean(covered, axis=0) == pytest.approx(0.955, abs=0.02)


@pytest.mark.parametrize("seed", range(12))
def test_one_coherent_answer(seed):
    rng = np.random.default_rng(seed)
    experiment = Experiment(tuple(rng.integers(2, 5, rng.integers(3, 6))), 300, effect=rng.uniform(0, 3))
    cohort, changing = experiment.draw(rng)
    values = cohort.chunk(slice(None)) + np.outer(cohort.age == cohort.age[4], changing * rng.uniform(0, 4))
    result = find_waves(Cohort(values, cohort.age))
    found = result.features.filter(like="q_") <= 0.05
    assert result.p_age <= result.p_nonlinear
    assert not (found["q_nonlinear"] & ~found["q_age"]).any()
    assert result.verdict != "no-change" or not (found.any(axis=None) or (result.contrasts["q"] <= 0.05).any())
    assert result.verdict in ("nonlinear", "waves") or not found["q_nonlinear"].any()
    shown = result.trajectories.positions[: result.trajectories.n_findings]
    assert result.verdict == "waves" or found.iloc[shown].any(axis=1).all()


def test_groups_are_compared_from_three_samples_each():
    rng = np.random.default_rng(0)
    age, treated = np.tile(np.repeat([3.0, 24.0], 3), 2), np.repeat([0, 1], 6)
    values = rng.normal(size=(12, 1000))
    values[:, :100] += 6 * (age == 24)[:, None] * (1 - treated[:, None])
    found = find_waves(Cohort(values, age, group=treated)).groups.features["q_groups"] <= 0.05
    assert found[:100].sum() > 80
    assert found[100:].sum() < 15


def test_more_samples_of_the_same_mice_are_not_too_few():
    rng = np.random.default_rng(0)
    mouse, tissue = np.arange(64) // 4, np.arange(64) % 4
    age = np.geomspace(2, 900, 16)[mouse]
    values = rng.normal(size=(64, 300)) + np.outer(np.log(age), rng.normal(0, 0.3, 300))
    result = find_waves(Cohort(values[1:], age[1:], pd.DataFrame({"tissue": tissue[1:]}), mouse[1:], age_scale="log"))
    assert result.p_age <= 0.05


def test_log_ages_are_fitted_as_such_and_reported_in_their_own_unit():
    rng = np.random.default_rng(0)
    age = np.geomspace(1, 1000, 120)
    values = rng.normal(size=(120, 200)) + np.outer(age > 30, rng.normal(0, 1.5, 200))
    logged, plain = find_waves(Cohort(values, age, age_scale="log")), find_waves(Cohort(values, np.log(age)))
    in_ages = {name: np.exp(plain.features[name]) for name in ("crest_age", "crest_low", "crest_high")}
    pd.testing.assert_frame_equal(logged.features, plain.features.assign(**in_ages))
    assert logged.crests["age"].tolist() == pytest.approx(np.exp(plain.crests["age"]).tolist())
    assert logged.crests["age"][0] == pytest.approx(30, rel=0.2)
    assert logged.plot_rate(Figure().add_subplot()).get_xscale() == "log"


def test_components_are_those_of_the_svd():
    cohort, _ = replace(Experiment((6, 6), effect=6), correlated=True).draw(np.random.default_rng(0))
    values = cohort.chunk(slice(None))
    left, singular, _ = np.linalg.svd((values - values.mean(axis=0)) / values.std(axis=0), full_matrices=False)
    found = find_waves(cohort).components
    np.testing.assert_allclose(np.abs(found.scores), np.abs(left * singular)[:, :2])
    np.testing.assert_allclose(found.shares, singular[:2] ** 2 / np.sum(singular**2))


def test_real_livers_change(real_data):
    counts = pd.read_csv(real_data / "mouse_tissues" / "counts.tsv.gz", sep="\t", index_col=0)
    sheet = pd.read_csv(real_data / "mouse_tissues" / "samples.csv", index_col="sample").query("tissue == 'liver'")
    table = counts.loc[~counts.index.str.startswith("__"), sheet.index].T.assign(age=sheet["age"])
    result = find_waves(read(table, transform="logcpm", age_scale="log"))
    assert result.p_age <= 0.05
    assert (result.features["q_age"] <= 0.05).sum() > 4000


@pytest.mark.parametrize("n", [6, 30])
def test_the_pooled_test_claims_nothing_of_one_sample_alone(n):
    age = np.repeat([3.0, 24], [1, n - 1])
    for seed in range(10):
        frame = Assessment(Study.of(Cohort(np.random.default_rng(seed).normal(size=(n, 100)), age)), asked=["age"])
        assert frame.questions["age"].pooled.p_values(frame.totals.pooled[0]) == [1.0]


def test_genes_that_switch_on_are_no_copies_of_age_but_age_in_days_is():
    age = np.repeat([3.0, 24], [10, 3])
    for seed in range(5):
        values = np.random.default_rng(seed).normal(7, 0.3, (13, 200))
        values[:10, :10] = 0
        assert ladder_of(Cohort(values, age, transform="none")).claim.verdict == "change"
    values[:, 0] = 30 * age
    with pytest.raises(InputError, match="nearly age itself"):
        find_waves(Cohort(values, age, transform="none"))


def test_features_that_one_age_lacks_get_a_caution_and_random_gaps_do_not():
    rng, age = np.random.default_rng(0), np.repeat([3.0, 24], 8)
    values = rng.normal(size=(16, 300))
    values[:, 100:][rng.random((16, 200)) < 0.6] = np.nan
    assert not any("some ages only" in caution for caution in find_waves(Cohort(values, age)).cautions)
    values[:8, :30] = np.nan
    result = find_waves(Cohort(values, age))
    assert result.features["note"][:30].str.endswith("gaps go with age").all()
    assert any("features measured at some ages only" in caution for caution in result.cautions)


def test_dropouts_that_luck_put_at_one_age_are_no_discoveries():
    experiment, rng = Experiment((3, 3), 1000, calibrate_small.DROPOUTS), np.random.default_rng(0)
    cohorts = [experiment.draw(rng)[0] for _ in range(8)]
    by_f_test = [calibrate_small.moderated_f_test(cohort.chunk(slice(None)), cohort.age) for cohort in cohorts]
    assert sum(p.min() <= 0.05 / len(p) for p in by_f_test) >= 6
    assert sum(ladder_of(cohort).claim.p_age <= 0.05 for cohort in cohorts) <= 1


def test_a_split_is_as_likely_as_counting_says_and_many_are_still_found():
    rng = np.random.default_rng(0)
    values = rng.normal(20, 1, (8, 1000))
    values[:4, :100] = 0
    values[np.ix_([0, 1, 4, 5], range(100, 170))] = 0
    features = find_waves(Cohort(values, np.repeat([3.0, 24], 4), transform="none", accept=["codes"])).features
    # Of the 70 ways to place four zeros, two are splits; and 70 features in 1,000 have four by chance.
    np.testing.assert_allclose(features["p_age"][:100], 2 / 70 * 70 / 1000, rtol=0.7)
    assert (features["q_age"][:100] <= 0.05).all()


def test_contrasts_keep_their_fdr_where_each_age_has_its_own_variance():
    experiment = Experiment((3, 3, 3), kind=calibrate_small.OWN_VARIANCES, effect=3.3)
    cohort, changing = experiment.draw(np.random.default_rng(0))
    found = find_waves(cohort).contrasts.query("age == 24")["q"].to_numpy() <= 0.05
    assert found[changing].mean() > 0.4
    assert np.mean(~changing[found]) < 0.1
