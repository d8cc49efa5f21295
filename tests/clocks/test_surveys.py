from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import agesift
from agesift import InputError, audit_clocks, clock_effects, find_waves, read
from agesift.cli import main
from agesift.clocks.kernels._concordance import concordance

REFERENCE = Path(__file__).parents[1] / "reference"
TABLE = pd.read_csv(REFERENCE / "survey.csv")
FROM_R = pd.read_csv(REFERENCE / "survey_results.csv").set_index(["design", "model"]).sort_index()
WHOLE = {"weights": "wt", "strata": "stratum", "psu": "psu"}
DESIGNS = {"whole": WHOLE, "weights": {"weights": "wt"}, "older": WHOLE | {"age_range": "72:"}}


@pytest.mark.parametrize("name", [*DESIGNS, "independent", "clustered"])
def test_effects_match_r(name):
    design = DESIGNS.get(name) or {"related": "stratum" if name == "clustered" else None}
    table = clock_effects(read(TABLE, covariates="diet,bmi", score="mine", **design), "diet").effects
    expected = FROM_R.loc[(name, "effect")]
    assert table["term"].tolist() == expected["term"].tolist()
    np.testing.assert_allclose(table[["effect", "se"]], expected[["estimate", "se"]], rtol=1e-8)
    if name not in DESIGNS:
        assert (table["df"] / expected["df"].to_numpy()).between(0.5, 1 + 1e-8).all()


@pytest.mark.parametrize("name", DESIGNS)
def test_the_audit_matches_svycoxph(name):
    outcome = {"time": "years", "time_unit": "years", "event": "died"}
    cohort = read(TABLE, covariates="bmi", score="mine", features=[], **outcome, **DESIGNS[name])
    found = audit_clocks(cohort).clocks[["log_hr", "se"]]
    np.testing.assert_allclose(found, FROM_R.loc[[(name, "audit")], ["estimate", "se"]], rtol=1e-6)


def test_a_weight_counts_like_copies_in_the_concordance():
    rng = np.random.default_rng(0)
    time, event, risk, copies = (
        rng.integers(9, size=50),
        rng.random(50) < 0.6,
        rng.integers(7, size=50),
        rng.integers(1, 4, 50),
    )
    expected = concordance(*(own.repeat(copies) for own in (time, event, risk)))
    assert concordance(time, event, risk, 1.0 * copies) == pytest.approx(expected)


def test_weights_undo_a_curve_that_only_the_sampling_made():
    rng = np.random.default_rng(0)
    age, frailty = rng.uniform(20, 80, 6000), rng.normal(size=6000)
    values = np.outer(age, rng.normal(0, 0.02, 30)) + frailty[:, None] + rng.normal(size=(6000, 30))
    chance = np.where((np.abs(age - 50) < 10) & (frailty > 0), 0.6, 0.12)
    drawn = rng.random(6000) < chance
    assert find_waves(agesift.Cohort(values[drawn], age[drawn])).p_nonlinear < 0.001
    result = find_waves(agesift.Cohort(values[drawn], age[drawn], weights=1 / chance[drawn]))
    assert result.verdict == "linear"
    slopes = np.polyfit(age[drawn], values[drawn], 1, w=chance[drawn] ** -0.5)[0]
    np.testing.assert_allclose(result.features["slope"], slopes)


def test_the_menopause_survives_the_surveys_design(real_data):
    women = pd.read_csv(real_data / "nhanes_hormones.csv.gz").query("sex == 2").drop(columns="sex")
    result = find_waves(read(women, age_range="25:79", transform="log", weights="weight", strata="stratum", psu="psu"))
    assert result.crests["age"].between(44, 52).any()
    assert "survey's design" in result._report().methods


@pytest.mark.parametrize(
    "command",
    [
        "deswan",
        "clusters",
        "pace",
        "power",
        "replicate DATA",
        "clock fit --method ridge",
        "clock reliability --score mine",
        "clock predict phenoage",
    ],
)
def test_every_other_command_refuses_a_design(command, tmp_path, capsys):
    data, ending = str(REFERENCE / "survey.csv"), {"fit": ".json", "predict": ".csv"}.get([*command.split(), ""][1], "")
    assert (
        main([*command.replace("DATA", data).split(), data, "--weights", "wt", "--out", str(tmp_path / f"out{ending}")])
        == 2
    )
    assert "--weights" in capsys.readouterr().err


def test_a_converted_file_keeps_its_design(tmp_path):
    agesift.convert(TABLE, tmp_path / "survey.h5ad", features="bmi,mine", **WHOLE)
    assert read(tmp_path / "survey.h5ad").sampling.df == 20


@pytest.mark.parametrize(("change", "cause"), [({"wt": -1}, "negative"), ({"psu": 1}, "No stratum has two")])
def test_an_impossible_design_is_refused(change, cause):
    with pytest.raises(InputError, match=cause):
        read(TABLE.assign(**change), **WHOLE)
