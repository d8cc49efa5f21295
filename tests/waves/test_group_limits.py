"""Groups whose values meet a detection limit, or are missing."""

import numpy as np
import pandas as pd
import pytest
from calibrate_findings import MICE
from cells import cell
from findings import Trial, noisier_treated

from agesift import Cohort, find_waves

PEOPLE, TREATED_MICE = Trial(cell(200, 100)), Trial(cell(15, 1500, ages=MICE), late=True)


@pytest.mark.slow
@pytest.mark.parametrize(("trial", "fill"), [(PEOPLE, "tied"), (TREATED_MICE, "gaps")])
def test_a_wider_spread_is_no_difference_in_level(trial, fill):
    rng = np.random.default_rng(0)
    groups = [find_waves(noisier_treated(trial, rng, fill)[0]).groups for _ in range(4)]
    explained = [own for own in groups if "level" in own.differences["only_spread"][0]]
    assert len(explained) >= 3
    for own in explained:
        assert own.differences["p_level"][0] > 0.05
        assert not (own.effects["q_level"] <= 0.05).any()
        assert "could come from a detection limit" in own.sentence
    assert sum(own.p_groups <= 0.05 for own in groups) <= 1


@pytest.mark.slow
def test_without_the_rival_the_differences_are_those_of_the_values_as_given():
    cohort, _ = noisier_treated(PEOPLE, np.random.default_rng(0), "tied")
    given, challenged = (find_waves(cohort, rivals=rivals).groups for rivals in ("none", "all"))
    assert given.differences["p_level"][0] < 1e-6
    assert given.differences["only_spread"][0] == ""
    np.testing.assert_allclose(challenged.effects["level_difference"], given.effects["level_difference"])


def test_a_real_effect_of_the_noisier_group_is_found_and_what_the_rival_took_is_counted():
    cohort, moved = noisier_treated(Trial(cell(200, 300)), np.random.default_rng(0), "tied", effect=1.5)
    given, challenged = (find_waves(cohort, rivals=rivals).groups for rivals in ("none", "all"))
    before, found = (own.effects["q_level"].to_numpy() <= 0.05 for own in (given, challenged))
    assert found[moved].mean() > 0.6
    assert np.mean(~moved[found]) < 0.2
    taken = challenged.differences["n_only_spread"][0]
    assert 1 < np.sum(before & ~found) <= taken <= np.sum(given.effects[["q_level", "q_slope"]].min(axis=1) <= 0.05)
    assert f"a difference in {taken} further features could come" in challenged.sentence
    assert given.differences["n_only_spread"][0] == 0


def test_a_feature_whose_few_values_are_fitted_exactly_has_no_interval():
    rng = np.random.default_rng(0)
    age, values = np.sort(rng.uniform(20, 80, 200)), rng.normal(size=(200, 30))
    values[np.arange(200) % 19 > 0, :10] = np.nan
    effects = find_waves(Cohort(values, age, group=np.tile(["a", "b"], 100))).groups.effects
    widths = effects["level_high"] - effects["level_low"]
    assert not (widths < 0.1).any()
    assert widths[10:].notna().all()


@pytest.mark.slow
def test_a_marker_that_leaves_its_floor_in_one_group_only_is_a_difference():
    rng = np.random.default_rng(0)
    age, is_treated = rng.uniform(20, 80, 600), np.arange(600) % 2 == 1
    values = rng.normal(size=(600, 8)) * (1 + 0.5 * is_treated)[:, None] + 1.5
    values[:, 0] += np.where(is_treated, 4.0, 1.5) * np.maximum(age - 50, 0) / 30 - 3
    groups = find_waves(Cohort(np.maximum(values, 0), age, group=is_treated, transform="none")).groups
    assert groups.features["q_groups"][0] < 1e-3


def test_features_that_some_sites_lack_get_their_differences():
    rng = np.random.default_rng(0)
    age, is_treated, values = rng.uniform(20, 80, 240), rng.random(240) < 0.5, rng.normal(size=(240, 30))
    site = (age - 20) // 7.5
    for feature in range(20):
        values[np.isin(site, rng.choice(8, 1 + feature % 3, replace=False)), feature] = np.nan
    sites = pd.DataFrame({"site": [f"site {own:g}" for own in site]})
    cohort = Cohort(values + 3 * is_treated[:, None], age, sites, group=is_treated, transform="none")
    differences = find_waves(cohort, rivals="none").groups.effects["level_difference"]
    np.testing.assert_allclose(differences.abs(), 3, atol=0.7)


def test_features_that_one_group_lacks_are_named_and_make_no_difference():
    rng = np.random.default_rng(1)
    age, values = rng.uniform(20, 80, 90), rng.normal(size=(90, 1000))
    values[rng.random(values.shape) < 0.1] = np.nan
    values[45:, :900] = np.nan
    groups = find_waves(Cohort(values, age, group=np.repeat(["control", "treated"], 45)), rivals="none").groups
    assert groups.features["p_groups"].isna().tolist() == [True] * 900 + [False] * 100
    assert "That leaves out 900 features" in groups.sentence


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [(6, 6, 6), (8, 8, 8), (6, 6, 4)])
def test_genes_that_a_treatment_switches_on_are_found(sizes):
    rng, arm = np.random.default_rng(0), np.repeat([0, 1, 2], sizes)
    means = np.exp(rng.normal(3.5, 2, 600)) * np.ones((len(arm), 1))
    means[:, :30] = np.where(arm == 2, 60, 0.05)[:, None]
    group = np.where(arm == 2, "treated", "control")
    cohort = Cohort(rng.poisson(rng.gamma(20, means / 20)), np.where(arm, 24, 3), group=group, transform="logcpm")
    q = find_waves(cohort).groups.effects.set_index("feature")["q_level"]
    assert (q[[f"feature_{k}" for k in range(1, 31)]] <= 0.05).mean() > 0.9
