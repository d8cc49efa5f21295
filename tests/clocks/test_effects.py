import json

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

from agesift import InputError, clock_effects, clock_reliability, fit_clock, read, read_for_clocks
from agesift.cli import main
from agesift.clocks.effects._family import step_down


def people(seed=0, n=200, effect=0.0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"id": np.arange(n), "case": np.arange(n) % 2, "age": rng.uniform(30, 70, n)})
    table["age"] += 8 * table["case"]
    return table.assign(mine=0.8 * table["age"] + effect * table["case"] + rng.normal(0, 3, n))


def effects(table, exposure="case", reading=None, **options):
    return clock_effects(read(table, covariates=exposure, score="mine", **reading or {}), exposure, **options)


def trial(seed=0, n=60, effect=-2.0):
    rng, before = np.random.default_rng(seed), people(seed, n).rename(columns={"id": "person"})
    before = before.assign(arm=np.where(before["case"], "drug", "placebo"), mine=before["mine"] + 5 * before["case"])
    after = before.assign(
        age=before["age"] + 1, mine=before["mine"] + 1 + effect * before["case"] + rng.normal(0, 1, n)
    )
    return pd.concat([after.assign(visit="Month 12"), before.assign(visit="Baseline")], ignore_index=True).drop(
        columns="case"
    )


@pytest.mark.parametrize("correlation", [0.0, 0.7, 0.9999])
def test_family_wise_p_values_are_those_of_the_joint_normal(correlation):
    covariance = np.full((4, 4), correlation) + (1 - correlation) * np.eye(4)
    p = np.array([0.3, 0.004, 0.02, 1e-12])
    found = step_down(p, np.linalg.cholesky(covariance).T, np.full(4, np.inf))
    for k, count in ((1, 3), (2, 2)):
        limits = np.full(count, stats.norm.isf(p[k] / 2))
        inside = stats.multivariate_normal.cdf(limits, cov=covariance[:count, :count], lower_limit=-limits)
        assert found[k] == pytest.approx(1 - inside, rel=0.03)
    assert found[0] == pytest.approx(0.3)
    assert p[3] <= found[3] <= 4 * p[3]


def test_age_is_in_the_model_so_an_older_group_keeps_its_whole_effect():
    table = people(n=2000, effect=2.0)
    row = effects(table).effects.iloc[0]
    design = np.column_stack([table["case"], table["age"], np.ones(2000)])
    assert row["effect"] == pytest.approx(np.linalg.lstsq(design, table["mine"])[0][0])
    assert row["low"] < 2 < row["high"]


def test_a_clock_that_levels_off_is_no_effect_of_being_in_the_middle_of_the_ages():
    rng = np.random.default_rng(0)
    table = people(n=600).assign(
        age=lambda own: np.where(own["case"], rng.normal(55, 5, 600), rng.uniform(20, 90, 600))
    )
    result = effects(table.assign(mine=60 * np.log(table["age"]) + rng.normal(0, 2, 600)))
    assert result.also_adjusted_for == ["a curve of age"]
    assert abs(result.effects["effect"][0]) < 0.6


def test_groups_whose_ages_do_not_overlap_get_no_verdict():
    table = people(effect=5.0)
    result = effects(table.assign(age=table["age"] / 2 + 30 * table["case"]))
    assert np.isnan(result.p_any) and not result.moved
    assert "overlap too little" in result.sentence


def test_a_plate_that_goes_with_the_exposure_is_adjusted_for():
    table = people()
    table["plate"] = np.where(np.arange(200) % 10 < 2, 1 - table["case"], table["case"])
    table["mine"] += 5 * table["plate"]
    assert effects(table.drop(columns="plate")).moved == ["mine"]
    assert (effects(table).also_adjusted_for, effects(table).moved) == (["plate"], [])
    with pytest.raises(InputError, match="cannot be told from that of age and plate"):
        effects(table.assign(plate=table["case"]))


def test_an_effect_that_is_only_cell_shares_goes_with_them():
    table, rng = people(), np.random.default_rng(1)
    cells = {name: rng.uniform(0, 0.1, 200) for name in ("CD8T", "NK", "Bcell")}
    cells["CD8T"] += 0.05 * table["case"]
    result = effects(table.assign(**cells, mine=table["mine"] + 80 * cells["CD8T"]))
    assert result.p_any < 0.001 and result.effects["p_cells"][0] > 0.01


def test_a_trial_compares_change_from_baseline_whatever_orders_the_visits():
    table = trial()
    result = effects(table, "arm", {"subject": "person"})
    assert result.effects["term"].tolist() == ["drug: change"]
    after, before = table[:60].reset_index(), table[60:].reset_index()
    design = np.column_stack([before["arm"] == "drug", before["age"], np.ones(60)])
    expected = np.linalg.lstsq(design, after["mine"] - before["mine"])[0][0]
    assert result.effects["effect"][0] == pytest.approx(expected)
    at_enrolment = table.assign(age=np.tile(before["age"], 2)).sample(frac=1, random_state=0)
    pd.testing.assert_frame_equal(
        effects(at_enrolment, "arm", {"subject": "person"}).effects[["effect", "se", "p"]],
        result.effects[["effect", "se", "p"]],
    )
    observed = effects(table, "arm", {"subject": "person"}, trial=False).effects
    assert observed["term"].tolist() == ["drug: baseline", "drug: change"]
    assert observed["low"][0] < 5 < observed["high"][0]


@pytest.mark.parametrize("is_specific", [True, False])
def test_random_weights_match_a_clock_only_if_all_markers_move(is_specific):
    rng, table = np.random.default_rng(0), people(n=400)
    slopes = np.append(np.full(3, 0.2), np.full(27, 0.03)) if is_specific else np.linspace(0.03, 0.2, 30)
    shifts = np.where(slopes > 0.1, 1.0, -0.1) if is_specific else np.full(30, 0.2)
    markers = pd.DataFrame(np.outer(table["age"], slopes) + rng.normal(size=(400, 30))).add_prefix("m")
    clock = fit_clock(read(markers.assign(age=table["age"])), "ridge")
    cohort = read(table.drop(columns="mine").join(markers + np.outer(table["case"], shifts)), covariates="case")
    result = clock_effects(cohort, "case", clocks=clock, n_random=200)
    assert result.moved == ["ridge"]
    assert (result.effects["share_random"][0] <= 0.05) == is_specific
    pd.testing.assert_frame_equal(
        clock_effects(cohort, "case", clocks=clock, n_random=200, jobs=1).effects, result.effects
    )


def replicates(seed=0, n=3000):
    rng, table = np.random.default_rng(seed), people(seed, n).rename(columns={"id": "person"})
    table = table.loc[table.index.repeat(rng.integers(1, 4, n))]
    return table.assign(mine=table["mine"] + rng.normal(0, 2, len(table)))


def test_reliability_recovers_the_noise_and_ignores_later_visits():
    table = replicates()
    later = table.drop_duplicates("person").assign(age=lambda own: own["age"] + 5, mine=lambda own: own["mine"] + 4)
    row = clock_reliability(
        read(pd.concat([table, later]), subject="person", score="mine", features=[])
    ).reliability.iloc[0]
    assert row["error_sd"] == pytest.approx(2, rel=0.05)
    assert row["icc_divergence"] == pytest.approx(9 / 13, abs=0.03)
    n, sd = row["n_per_arm"], np.sqrt(2) * row["error_sd"]
    assert stats.nct.sf(stats.t.isf(0.025, 2 * n - 2), 2 * n - 2, np.sqrt(n / 2) / sd) == pytest.approx(0.8, abs=0.005)


def test_the_commands_write_their_reports(saved, tmp_path):
    name = "<b>=mine"
    data = saved(trial().rename(columns={"mine": name}))
    common = ["--score", name, "--subject", "person", "--quiet", "--out", str(tmp_path / "out")]
    assert main(["clock", "effect", str(data), "--exposure", "ARM", *common]) == 0
    assert json.loads((tmp_path / "out" / "summary.json").read_bytes())["p_any"] < 0.001
    assert name not in (tmp_path / "out" / "report.html").read_text("utf-8")
    assert main(["clock", "reliability", str(data), *common]) == 2
    without_ages = saved(replicates(n=40).drop(columns="age").rename(columns={"mine": name}))
    assert main(["clock", "reliability", str(without_ages), *common]) == 0
    assert pd.read_csv(tmp_path / "out" / "reliability.csv")["icc"][0] > 0.9


def test_plots_draw_on_the_given_axes():
    result = effects(people())
    assert all(plot(ax=Figure().add_subplot()).has_data() for plot in (result.plot_effects, result.plot_ages))


@pytest.mark.parametrize(
    ("column", "labels"),
    [
        ("visit", ["Day 7", "Year 1"]),
        ("visit", ["Day -14", "Day 7"]),
        ("phase", ["pre", "post"]),
        ("redcap_event_name", ["baseline_arm_1", "month_12_arm_1"]),
        ("visit", ["2019-03-01", "2020-03-01"]),
        ("timepoint", ["T9", "T10"]),
    ],
)
def test_visits_are_put_in_order_by_their_labels(column, labels):
    table = trial()
    expected = effects(table, "arm", {"subject": "person"}).effects["effect"]
    table = table.drop(columns="visit").assign(
        age=np.tile(table["age"][60:], 2), **{column: np.repeat(labels[::-1], 60)}
    )
    cohort = read_for_clocks(table, [], subject="person", score="mine", covariates="arm")
    np.testing.assert_allclose(clock_effects(cohort, "arm").effects["effect"], expected)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda table: table.assign(arm=table["arm"].mask(table.index == 0, "drug")), "changes within 1 subject: 0"),
        (lambda table: table.drop(columns="visit").assign(age=np.tile(table["age"][60:], 2)), "looks like a trial"),
        (
            lambda table: table.assign(age=np.tile(table["age"][60:], 2), visit=["x"] * 60 + ["y"] * 60),
            "cannot be told",
        ),
    ],
)
def test_a_trial_never_turns_into_a_comparison_of_levels(change, cause):
    with pytest.raises(InputError, match=cause):
        effects(change(trial()), "arm", {"subject": "person"})


def test_a_visit_after_treatment_is_no_baseline_and_a_later_plate_is_no_effect():
    table = trial(n=120)
    table = pd.concat([table[:180], table[:120].assign(age=table["age"] + 1, visit="Month 24")], ignore_index=True)
    result = effects(table, "arm", {"subject": "person"})
    assert result.effects["n"][0] == 180
    assert result.effects["effect"][0] == pytest.approx(-2, abs=0.7)
    table = trial(n=120, effect=0)
    table["plate"] = np.where(
        (table.index < 120) & (table["arm"] == "drug") & (table.index % 8 > 1), 2, table.index % 3
    )
    result = effects(table.assign(mine=table["mine"] + 4 * (table["plate"] == 2)), "arm", {"subject": "person"})
    assert (result.also_adjusted_for, result.moved) == (["plate"], [])


@pytest.mark.parametrize(
    "labels", [("unexposed", "exposed"), ("never smoker", "current smoker"), ("hiv-", "hiv+"), ("pre", "post")]
)
def test_the_unexposed_are_the_reference(labels):
    table = people()
    assert effects(table.assign(case=np.array(labels)[table["case"]])).reference == labels[0]


def test_genotypes_that_differ_in_letter_case_stay_apart():
    table = people(n=300).assign(genotype=["AA", "Aa", "aa", "AA", "aA", "aa"] * 50)
    table["mine"] += 6 * (table["genotype"] == "AA")
    found = effects(table, "genotype", reference="aa").effects.set_index("term")["effect"]
    assert found.to_dict() == pytest.approx({"AA": 6, "Aa": 0}, abs=1.3)


def test_an_exposure_gets_no_credit_for_true_ages_beyond_a_cap():
    rng = np.random.default_rng(0)
    age = rng.uniform(50, 100, 3000)
    table = pd.DataFrame({"age": age.clip(max=80).round(), "mine": age + rng.normal(0, 3, 3000)})
    table["case"], table["coin"] = 1 * (rng.logistic(80, 8, 3000) < age), np.arange(3000) % 2
    found = effects(table.drop(columns="coin"))
    assert found.n_samples == (table["age"] < 80).sum()
    assert max(line.get_xdata().max() for line in found.plot_ages(ax=Figure().add_subplot()).lines) < 80
    assert found.p_any > 0.01 > 1e-6 > effects(table.drop(columns="coin"), exact_ages=True).p_any
    unrelated = effects(table.drop(columns="case"), "coin")
    assert unrelated.n_samples == 3000
    assert any("top-coded" in caution and "kept" in caution for caution in unrelated.cautions)
