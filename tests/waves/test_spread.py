"""A detection limit under a variance that follows age."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from calibrate_guards import switched_on
from calibrate_small import Experiment, on_lines
from measures import ladder_of
from scipy import stats

from agesift import Cohort, find_waves
from agesift.waves._within import within_and_between
from agesift.waves.kernels._balance import Censored, shown_share
from agesift.waves.kernels._fills import has_several_floors
from agesift.waves.rivals._lopsided import LOW_NOTE
from agesift.waves.rivals._sd_trend import SdTrend
from agesift.waves.rivals._signs import Signs


def floored(values, floor, sds):
    return Censored(np.maximum(values, floor), values <= floor, np.zeros(values.shape, dtype=bool), sds)


@pytest.mark.parametrize("seed", range(3))
def test_with_equal_sds_balancing_is_winsorising_about_the_median(seed):
    values = np.random.default_rng(seed).normal(size=(41, 30))
    balanced = floored(values, -0.7, np.ones(41)).balanced()
    for given, found in zip(values.T, balanced.T, strict=True):
        ordered, cut = np.sort(given), np.count_nonzero(given <= -0.7)
        reach = min(ordered[20] - ordered[cut], ordered[40 - cut] - ordered[20])
        np.testing.assert_allclose(found, given.clip(ordered[20] - reach, ordered[20] + reach))


def test_balanced_means_ignore_the_variance():
    sds = np.repeat([1.0, 3.0], 20_000)
    censored = floored(np.random.default_rng(0).normal(size=(40_000, 1)) * sds[:, None], -1, sds)
    assert np.ptp(censored.values.reshape(2, -1).mean(axis=1)) > 0.5
    assert np.ptp(censored.balanced().reshape(2, -1).mean(axis=1)) < 0.03


@pytest.mark.parametrize("cut", [0.0, 0.05, 0.2, 0.4])
def test_the_share_of_a_trend_that_a_limit_shows_agrees_with_quadrature(cut):
    noise, floor = stats.norm.ppf((np.arange(100_000) + 0.5) / 100_000), stats.norm.ppf(cut)
    narrow, wide = (np.maximum(sd * noise, floor).std() for sd in (0.99, 1.01))
    assert shown_share(np.array(cut)) == pytest.approx(np.log(wide / narrow) / np.log(1.01 / 0.99), abs=0.002)


def test_a_feature_under_its_limit_is_set_aside_only_if_the_sds_could_lift_it():
    sds, rng = np.repeat([1.0, 2.0], 300), np.random.default_rng(0)
    is_old = sds > 1
    means = np.column_stack([np.full(600, -1.5), np.where(is_old, 1, -3), np.where(is_old, -6, -0.5)])
    values = means + rng.normal(size=(600, 3)) * sds[:, None]
    in_a_few = np.where(np.arange(600) >= 592, rng.normal(9, 1, 600), 1.0 * (np.arange(600) % 99 == 0))
    lifted = floored(np.column_stack([values, in_a_few]), 0, sds).is_lifted(1e-4, furthest=5)
    assert lifted.tolist() == [True, False, False, False]


@pytest.mark.parametrize("limit", ["tied", "gaps"])
def test_a_change_that_is_only_spread_is_explained(limit):
    experiment, rng = Experiment((40, 40), 300, "rising variance", limit=limit), np.random.default_rng(0)
    ladders = [ladder_of(experiment.draw(rng)[0]) for _ in range(5)]
    assert all(ladder.as_given.verdict == "change" for ladder in ladders)
    assert sum(ladder.claim.verdict == "change" for ladder in ladders) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(
    ("replicates", "limit"),
    [((40, 40), "imputed"), ((40, 40), "background"), ((40, 40), "plates"), ((8, 8), "background")],
)
def test_a_limit_need_not_show_as_ties_or_gaps(replicates, limit):
    experiment = Experiment(replicates, 1000, "rising variance", limit=limit, one_level=limit != "imputed")
    rng = np.random.default_rng(0)
    ladders = [ladder_of(experiment.draw(rng)[0]) for _ in range(5)]
    assert sum(ladder.as_given.verdict == "change" for ladder in ladders) >= 4
    assert sum(ladder.claim.verdict == "change" for ladder in ladders) <= 1


@pytest.mark.slow
@pytest.mark.parametrize(("replicates", "limit"), [((100, 100), "normalised ties"), ((200, 200), "imputed")])
def test_the_few_lowest_features_add_up_to_no_change_in_a_large_study(replicates, limit):
    experiment, rng = Experiment(replicates, 300, "rising variance", limit=limit), np.random.default_rng(0)
    ladders = [ladder_of(experiment.draw(rng)[0]) for _ in range(5)]
    assert all(ladder.as_given.verdict == "change" for ladder in ladders)
    assert sum(ladder.claim.verdict == "change" for ladder in ladders) <= 1


@pytest.mark.parametrize("replicates", [(6, 6), (20, 20)])
def test_plates_limits_that_cut_into_every_feature_add_few_false_ones(replicates):
    effect, rng = 9 / np.sqrt(sum(replicates)), np.random.default_rng(0)
    experiment = Experiment(replicates, 1000, "rising variance", effect=effect, limit="plates", one_level=True)
    rates = pd.DataFrame([on_lines(experiment, rng) for _ in range(4)]).mean()
    assert rates["fdr"] <= 0.07 < rates["limma_fdr"]
    assert rates["found"] >= 0.2


def test_the_lift_of_a_limit_at_the_median_is_that_of_simulated_values():
    side = np.repeat([-1.0, 1.0], 500)
    noise = np.random.default_rng(0).normal(size=(1000, 2000)) * np.exp(0.1 * side)[:, None]
    trend = SdTrend.of(noise, np.full((1000, 1), 1000**-0.5), side[:, None] / 1000**0.5, 2000)
    z = stats.ttest_ind(*np.split(np.maximum(noise, 0)[::-1], 2)).statistic
    assert z.mean() == pytest.approx(trend.lift_at_median, rel=0.04)


@pytest.mark.parametrize("n_samples", [8, 40, 400])
def test_rounding_and_one_limit_are_not_taken_for_several_limits(n_samples):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(n_samples, 2000))
    assert has_several_floors(np.maximum(values, rng.normal(-0.5, 0.3, (3, 2000))[np.arange(n_samples) % 3]))
    assert not has_several_floors(np.maximum(values, -0.5))
    assert not any(has_several_floors(values.round(digits)) for digits in range(6))
    intensities = np.exp(values * np.linspace(0.5, 1.5, n_samples)[:, None] + rng.normal(7, 2, 2000))
    assert not has_several_floors(intensities.round())


@pytest.mark.parametrize("n_samples", [12, 60])
def test_a_rise_of_skewed_values_is_found_though_their_spread_rises_with_it(n_samples):
    rng, age = np.random.default_rng(0), np.repeat([3.0, 24.0], n_samples // 2)
    rises = np.outer(age > 3, np.arange(1000) % 3 == 0) * 3 / np.sqrt(n_samples)
    logs = 0.7 * (rises + rng.normal(size=rises.shape) * np.where(age > 3, 1.3, 1)[:, None])
    assert ladder_of(Cohort(np.exp(logs), age, transform="none")).claim.verdict == "change"


def test_a_rise_of_low_features_with_gaussian_noise_is_no_sign_of_a_limit():
    rng, kept = np.random.default_rng(0), 0
    for _ in range(6):
        age, levels = rng.uniform(20, 80, 100), np.linspace(5, 15, 200)
        position = (age[:, None] - 50) / 60
        values = levels + rng.normal(size=(100, 200)) * 1.6**position + 0.7 * position * (levels < 7)
        ladder = ladder_of(Cohort(values, age, transform="none"))
        kept += ladder.claim.p_age == ladder.as_given.p_age <= 0.05
    assert kept >= 4


def test_low_features_lose_their_shared_rise_only_as_far_as_their_widening_is_hidden():
    levels, none = np.arange(50.0), np.zeros(50)
    rises = np.where(levels < 10, 7.0, 0.0)
    for low_widening, lift in ((12.0, 0.0), (9.0, 3.0), (2.0, 7.0)):
        signs = Signs(levels, none, np.where(levels < 10, low_widening, 12.0), rises, none)
        np.testing.assert_allclose(signs.lifts(shift=72.0, n_samples=400), lift * (levels < 10))


def test_centred_features_have_no_low_ones():
    rng, age = np.random.default_rng(0), np.repeat([3.0, 24.0], 40)
    experiment = Experiment((40, 40), 500, "rising variance", effect=1.0, limit="background")
    values = experiment.draw(rng)[0].chunk(slice(None))
    centred = (values - values.mean(axis=0)) + 1e-12 * values.mean(axis=0)
    notes = [ladder_of(Cohort(own, age)).table().set_index("rival")["note"]["spread"] for own in (values, centred)]
    assert [LOW_NOTE in note for note in notes] == [True, False]


@pytest.mark.slow
def test_features_that_stay_off_a_limit_by_luck_add_up_to_no_change():
    experiment, rng = Experiment((5, 5), 10_000, "rising variance", limit="gaps"), np.random.default_rng(0)
    assert sum(ladder_of(experiment.draw(rng)[0]).claim.p_age <= 0.05 for _ in range(6)) <= 1


def test_real_changes_are_found_and_the_lifted_features_are_not():
    experiment = Experiment((100, 100), 1000, "rising variance", effect=0.8, limit="tied")
    found = on_lines(experiment, np.random.default_rng(0))
    assert found["fdr"] < 0.12 < 0.4 < found["limma_fdr"]
    assert found["found"] > 0.55


def test_genes_that_switch_on_are_found_despite_stray_reads():
    rng, age = np.random.default_rng(0), np.repeat([3.0, 12, 24], 10)
    means, dispersions = np.exp(rng.normal(3, 2.5, 500)) * np.ones((30, 1)), np.where(age == 24, 0.25, 0.05)[:, None]
    means[:, :25] = np.where(age == 24, 1000, 0.2)[:, None]
    counts = rng.poisson(means * rng.gamma(1 / dispersions, dispersions, means.shape))
    features = find_waves(Cohort(np.log2(counts + 1), age, transform="none")).features
    assert (features["q_age"][:25] <= 0.05).all()
    set_aside = features["note"].str.startswith("mostly beyond")
    assert set_aside.any()
    assert (features["p_age"][set_aside] == 1).all()


def test_a_ceiling_is_a_floor_upside_down_and_the_rows_order_does_not_matter():
    rng = np.random.default_rng(0)
    cohort, _ = replace(Experiment((40, 40), 150, "rising variance", limit="tied"), effect=1).draw(rng)
    values, order = cohort.chunk(slice(None)), rng.permutation(80)
    first, second = find_waves(cohort), find_waves(Cohort(-values[order], cohort.age[order]))
    assert first.rivals.set_index("rival")["applies"]["spread"]
    assert ((first.features["q_age"] <= 0.05) == (second.features["q_age"] <= 0.05)).all()


@pytest.mark.parametrize(("replicates", "off"), [((4, 4, 4, 4), 2), ((20, 5), 2), ((20, 5), 0), ((5, 5, 5, 5), 0)])
def test_a_hundredfold_induction_is_found(replicates, off):
    assert switched_on(Experiment(replicates, 500), np.random.default_rng(0), off)["found"] > 0.9


def limited_noise(rng, n, levels):
    age = rng.uniform(20, 90, n)
    return age, levels + rng.normal(size=(n, len(levels))) * np.interp(age, [20, 90], [1, 2.5])[:, None]


def test_small_changes_in_many_features_outlive_setting_some_aside():
    rng = np.random.default_rng(0)
    age, values = limited_noise(rng, 120, rng.normal(1.5, 1.5, 600))
    values += np.outer(age - 55, rng.normal(0, 0.005, 600))
    ladder = ladder_of(Cohort(np.maximum(values, 0), age))
    assert ladder.questioned.set_aside.any()
    assert ladder.claim.p_age < 0.001 < np.nanmin(ladder.p_features("age")) * 600


@pytest.mark.slow
@pytest.mark.parametrize(("n_features", "fill"), [(1, 0.0), (5, np.nan)])
def test_a_small_panel_is_challenged_too(n_features, fill):
    rng, claims = np.random.default_rng(0), []
    for _ in range(6):
        age, values = limited_noise(rng, 1000, np.ones(n_features))
        ladder = ladder_of(Cohort(np.where(values < 0, fill, values), age, transform="none"))
        claims.append((ladder.as_given.p_age <= 0.05, ladder.claim.p_age <= 0.05))
    given, left = np.sum(claims, axis=0)
    assert given >= 5
    assert left <= 1


def test_neither_a_part_of_the_features_nor_a_set_escapes_the_rival():
    rng = np.random.default_rng(0)
    age, values = limited_noise(rng, 300, np.repeat([1.0, 20.0], [100, 300]))
    values[:, -30:] += 0.05 * age[:, None]
    cohort = Cohort(np.maximum(values, 0), age, transform="none")
    ladder, low = ladder_of(cohort), np.arange(100)
    assert ladder.given.among(low).p_age < 1e-4 < 0.01 < ladder.among(low).p_age
    sets = {"low": cohort.features[low], "rising": cohort.features[-30:]}
    p = find_waves(cohort, gene_sets=sets).gene_sets.sets.set_index("set")["p_direction"]
    assert p["rising"] < 1e-4 < 0.01 < p["low"]


def few_get_noisier(rng):
    age, values = limited_noise(rng, 800, np.full(6, 0.8))
    return age, np.maximum(np.hstack([values, rng.normal(0.8, 1, (800, 54))]), 0)


def filled_far_below(rng):
    age, values = limited_noise(rng, 800, np.linspace(-1, 1.5, 4))
    return age, np.where(values < 0, 0, values + 10)


@pytest.mark.slow
@pytest.mark.parametrize("draw", [few_get_noisier, filled_far_below])
def test_neither_a_trend_in_a_few_features_nor_a_distant_fill_hides_the_spread(draw):
    rng = np.random.default_rng(0)
    drawn = (draw(rng) for _ in range(6))
    ladders = [ladder_of(Cohort(values, age, transform="none", accept=["codes"])) for age, values in drawn]
    assert sum(ladder.as_given.p_age <= 0.05 for ladder in ladders) >= 5
    assert sum(ladder.claim.p_age <= 0.05 for ladder in ladders) <= 1


def test_contrasts_between_ages_do_not_list_the_lifted_features():
    experiment = Experiment((100, 100), 500, "rising variance", effect=0.8, limit="tied")
    cohort, changing = experiment.draw(np.random.default_rng(0))
    found = find_waves(cohort).contrasts["q"].to_numpy() <= 0.05
    assert found[changing].mean() > 0.5
    assert np.mean(~changing[found]) < 0.15


@pytest.mark.slow
def test_a_wider_spread_is_no_change_within_people():
    rng, claims = np.random.default_rng(0), []
    for _ in range(20):
        age = (rng.uniform(20, 50, (100, 1)) + np.array([0, 20, 40])).ravel()
        values = 1 + rng.normal(size=(300, 100)) * np.interp(age, [20, 90], [1, 3])[:, None]
        cohort = Cohort(np.maximum(values, 0), age, subject=np.repeat(np.arange(100), 3), transform="none")
        ladder = ladder_of(cohort)
        claims.append([ladder.as_given.p_age <= 0.05, within_and_between(cohort, ladder).p_within <= 0.05])
    given, left = np.sum(claims, axis=0)
    assert given == 20
    assert left <= stats.binom.ppf(0.99, 20, 0.05)
