"""Each group's verdict, its differences from the reference, and reversal."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from numpy.testing import assert_allclose

from agesift import Cohort, InputError, find_waves
from agesift.cli import main
from agesift.simulate._scenarios import wave

AGES = np.repeat([3.0, 24.0, 24.0], 6)
LABELS = np.repeat(["vehicle", "vehicle", "drug"], 6)


def mice(seed, reversal, effect=2.5, **options):
    """Young, old, and treated old."""
    rng = np.random.default_rng(seed)
    progress = (AGES > 3) * (1 - reversal * (LABELS == "drug"))
    values = np.outer(progress, effect * rng.normal(size=600) * (np.arange(600) < 200)) + rng.normal(size=(18, 600))
    return Cohort(values, AGES, group=LABELS, **options)


@pytest.mark.parametrize("reversal", [0.0, 0.5, 1.0])
def test_reversal_is_recovered_where_reusing_the_old_controls_fakes_it(reversal):
    cohort = mice(0, reversal, effect=1.2)
    groups = find_waves(cohort).groups
    row = groups.reversal.iloc[0]
    assert (groups.reference, row["group"], row["measured_by"]) == ("vehicle", "drug", "level")
    assert row["low"] <= reversal <= row["high"] < row["low"] + 0.6
    assert (row["p"] <= 0.05) == (reversal > 0)
    means = pd.DataFrame(cohort.chunk(slice(None))).groupby([cohort.age, cohort.group]).mean().to_numpy()
    change, lack = means[2] - means[0], means[2] - means[1]
    assert reversal or change @ lack / (change @ change) > row["high"]


def test_noise_has_no_reversal():
    assert find_waves(mice(1, 0.0, effect=0.0)).groups.reversal["reversal"].isna().all()


def test_a_batch_that_is_the_treatment_leaves_no_difference():
    batches = pd.DataFrame({"batch": np.where(LABELS == "drug", "late", "early")})
    groups = find_waves(mice(2, 1.0, annotations=batches)).groups
    assert "cannot be told from 'batch'" in groups.sentence
    assert groups.reversal["p"].isna().all() and groups.effects["q_level"].isna().all()


def test_cases_that_are_older_on_a_clock_get_a_size_and_a_direction():
    rng = np.random.default_rng(3)
    age, case = rng.choice([30.0, 50.0, 70.0], 200), rng.random(200) < 0.4
    clock = 0.5 * age + 5 * case + rng.normal(0, 4, 200)
    cohort = Cohort(pd.DataFrame({"clock": clock}), age, group=np.where(case, "case", "control"))
    groups = find_waves(cohort).groups
    design = np.column_stack([age[:, None] == [30, 50, 70], case, case * (age - age[case].mean())])
    assert_allclose(
        groups.effects[["level_difference", "slope_difference"]].iloc[0], np.linalg.lstsq(design, clock)[0][3:]
    )
    row = groups.effects.iloc[0]
    assert row["level_low"] < 5 < row["level_high"] and row["q_level"] <= 0.05 < row["q_slope"]
    assert f"clock {row['level_difference']:+.3g} (95% interval" in groups.sentence
    assert find_waves(cohort, reference="CASE").groups.effects["level_difference"][0] < 0


def test_each_group_has_its_own_verdict_and_a_later_crest_is_measured(saved, tmp_path):
    rng = np.random.default_rng(4)
    age, arm = rng.uniform(20, 80, 480), np.tile(["a", "b", "c"], 160)
    means = np.select([arm == "a", arm == "b"], [wave(age, 42), wave(age, 58)], age / 60)
    values = 3 * np.outer(means, rng.choice([-1, 1], 30)) + rng.normal(size=(480, 30))
    table, out = pd.DataFrame(values).add_prefix("m").assign(age=age, arm=arm), tmp_path / "out"
    assert main(["waves", str(saved(table)), "--by", "arm", "--reference", "a", "--out", str(out), "--quiet"]) == 0
    found = {name: pd.read_csv(out / f"group_{name}.csv") for name in ("verdicts", "crests", "crest_shifts", "drivers")}
    assert found["verdicts"]["verdict"].tolist() == ["waves", "waves", "linear"]
    assert found["crests"]["age"].tolist() == pytest.approx([42, 58], abs=2)
    assert found["crest_shifts"].eval("0 < low < 16 < high and p < 0.05").tolist() == [True]
    assert set(found["drivers"].query("q <= 0.05")["group"]) == {"a", "b"}
    assert {"differences", "group_crests", "reversal"} <= {path.stem for path in out.glob("figures/*.svg")}


def test_a_reference_must_be_a_group_with_more_than_one_age():
    cohort = mice(5, 0.5)
    for reference in ("drug", "placebo"):
        with pytest.raises(InputError, match="more than one age: vehicle"):
            find_waves(cohort, reference=reference)
    with pytest.raises(InputError, match="no effect without groups"):
        find_waves(Cohort(cohort.chunk(slice(None)), cohort.age), reference="vehicle")
    with pytest.raises(InputError, match="the same label"):
        find_waves(Cohort(cohort.chunk(slice(None)), AGES, group=np.repeat(["young", "old", "drug"], 6)))
    result = find_waves(cohort)
    assert result.plot_differences(ax=Figure().add_subplot()).has_data()
    assert result.plot_reversal(ax=Figure().add_subplot()).has_data()


def rate(found, p):
    return np.mean([groups.differences[p][0] <= 0.05 for groups in found])


@pytest.mark.slow
def test_a_small_noisy_group_is_no_difference():
    rng, case, found = np.random.default_rng(6), np.arange(95) >= 80, []
    for _ in range(12):
        age = rng.uniform(20, 80, 95)
        values = np.outer(age, rng.normal(0, 0.03, 50)) + rng.normal(size=(95, 50)) * np.where(case, 3, 1)[:, None]
        found.append(
            find_waves(Cohort(values, age, group=np.where(case, "case", "healthy control")), rivals="none").groups
        )
    assert found[0].reference == "healthy control"
    assert max(rate(found, "p_level"), rate(found, "p_slope")) <= 0.25


@pytest.mark.slow
@pytest.mark.parametrize("treated_at", [22.5, 24.3])
def test_animals_a_little_older_or_younger_are_all_compared(treated_at):
    rng, found = np.random.default_rng(7), []
    for _ in range(8):
        age = np.repeat([3, 24, treated_at], 6) + rng.normal(0, 0.15, 18)
        values = np.outer(age / 21, rng.normal(0, 2, 100)) + rng.normal(size=(18, 100))
        found.append(find_waves(Cohort(values, age, group=LABELS), rivals="none").groups)
    assert all(groups.differences["n_compared"][0] == 6 and len(groups.verdicts) == 1 for groups in found)
    assert rate(found, "p_level") <= 0.25
    assert np.mean([groups.reversal["reversal"][0] for groups in found]) == pytest.approx(0, abs=0.04)


def test_groups_that_share_no_ages_still_get_their_verdicts():
    rng, age = np.random.default_rng(8), np.linspace(20, 80, 60)
    early = np.where(age < 35, "a", np.where(age > 65, "b", "c"))
    groups = find_waves(Cohort(np.outer(age, [0.5] * 9) + rng.normal(size=(60, 9)), age, group=early)).groups
    assert groups.verdicts["verdict"].tolist() == ["linear"] * 3
    assert "'b' has too few samples near the ages of 'a'" in groups.sentence
