"""A detection limit under a variance that follows age."""

from dataclasses import replace

import numpy as np
import pytest
from calibrate_small import Experiment, on_lines
from measures import ladder_of

from agesift import Cohort, find_waves
from agesift.waves.kernels._balance import Censored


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


def test_a_feature_under_its_limit_is_set_aside_only_if_the_sds_could_lift_it():
    sds, rng = np.repeat([1.0, 2.0], 300), np.random.default_rng(0)
    is_old = sds > 1
    means = np.column_stack([np.full(600, -1.5), np.where(is_old, 1, -3), np.where(is_old, -6, -0.5)])
    values = means + rng.normal(size=(600, 3)) * sds[:, None]
    switched_on = np.where(np.arange(600) >= 592, rng.normal(9, 1, 600), 1.0 * (np.arange(600) % 99 == 0))
    lifted = floored(np.column_stack([values, switched_on]), 0, sds).is_lifted(1e-4, furthest=5)
    assert lifted.tolist() == [True, False, False, False]


@pytest.mark.parametrize("limit", ["tied", "gaps"])
def test_a_change_that_is_only_spread_is_explained(limit):
    experiment, rng = Experiment((40, 40), 300, "rising variance", limit=limit), np.random.default_rng(0)
    ladders = [ladder_of(experiment.draw(rng)[0]) for _ in range(5)]
    assert all(ladder.as_given.verdict == "change" for ladder in ladders)
    assert sum(ladder.claim.verdict == "change" for ladder in ladders) <= 1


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
