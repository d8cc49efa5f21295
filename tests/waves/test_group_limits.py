"""A detection limit under a variance that differs between groups."""

import numpy as np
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
        assert "a detection limit could turn that into such a difference" in own.sentence
    assert sum(own.p_groups <= 0.05 for own in groups) <= 1


def test_without_the_rival_the_differences_are_those_of_the_values_as_given():
    cohort, _ = noisier_treated(PEOPLE, np.random.default_rng(0), "tied")
    given, challenged = (find_waves(cohort, rivals=rivals).groups for rivals in ("none", "all"))
    assert given.differences["p_level"][0] < 1e-6
    assert given.differences["only_spread"][0] == ""
    np.testing.assert_allclose(challenged.effects["level_difference"], given.effects["level_difference"])


def test_a_real_effect_of_the_noisier_group_is_found():
    cohort, moved = noisier_treated(Trial(cell(200, 300)), np.random.default_rng(0), "tied", effect=1.5)
    found = find_waves(cohort).groups.effects["q_level"].to_numpy() <= 0.05
    assert found[moved].mean() > 0.6
    assert np.mean(~moved[found]) < 0.2


def test_a_feature_whose_few_values_are_fitted_exactly_has_no_interval():
    rng = np.random.default_rng(0)
    age, values = np.sort(rng.uniform(20, 80, 200)), rng.normal(size=(200, 30))
    values[np.arange(200) % 19 > 0, :10] = np.nan
    effects = find_waves(Cohort(values, age, group=np.tile(["a", "b"], 100))).groups.effects
    widths = effects["level_high"] - effects["level_low"]
    assert not (widths < 0.1).any()
    assert widths[10:].notna().all()
