import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from agesift import Cohort, InputError, fit_clock, load_clock, read
from agesift.cli import main
from agesift.clocks._methods import METHODS

REFERENCE = Path(__file__).parents[1] / "reference"
TABLE = pd.read_csv(REFERENCE / "survival.csv")
OUTCOME = {"time": "years", "time_unit": "years", "event": "status", "features": "x1,x2,x3,x4"}
PERSON = {
    "age": 52,
    "albumin": 44,
    "creatinine": 80,
    "glucose": 5.4,
    "crp": 0.2,
    "lymphocytes": 30,
    "mcv": 90,
    "rdw": 13,
    "alp": 70,
    "wbc": 6.5,
}


def predict(model, data, out, *options):
    status = main(["clock", "predict", str(model), str(data), "--out", str(out), "--quiet", *options])
    return pd.read_csv(out, dtype={"note": object}).fillna({"note": ""}) if status == 0 else status


@pytest.mark.parametrize("method", METHODS)
def test_a_saved_clock_gives_one_person_the_same_result_alone(method, tmp_path, saved):
    cohort = read(REFERENCE / "survival.csv", by="stratum", **OUTCOME)
    clock = fit_clock(cohort, method)
    together = clock.predict(cohort)
    assert together[clock.output].notna().all()
    assert abs(together["divergence"].mean()) < 0.1 * together["divergence"].std()
    alone = predict(clock.save(tmp_path / "clock.json"), saved(TABLE.iloc[[17], ::-1]), tmp_path / "scores.csv")
    np.testing.assert_allclose(
        alone[[clock.output, "divergence"]], together[[clock.output, "divergence"]].iloc[[17]], rtol=1e-12
    )


@pytest.mark.parametrize("method", ["kdm", "dysregulation", "accelerage"])
def test_clocks_saved_in_format_1_still_give_their_results(method):
    clock = load_clock(REFERENCE / f"format1_{method}.json")
    results = clock.predict(clock.read(REFERENCE / "survival.csv"))[clock.output]
    np.testing.assert_allclose(results[:5], pd.read_csv(REFERENCE / "format1_results.csv")[method], rtol=1e-9)


def test_a_clock_per_group_is_that_of_each_group_alone(saved):
    together = fit_clock(read(REFERENCE / "survival.csv", by="site", features="x1,x2,x4"), "kdm")
    site_b = saved(TABLE.query("site == 'b'").assign(site="B "))
    alone = fit_clock(read(site_b, features="x1,x2,x4"), "kdm")
    pd.testing.assert_frame_equal(together.predict(together.read(site_b)), alone.predict(alone.read(site_b)))
    elsewhere = saved(TABLE.assign(site=TABLE["site"].mask(TABLE.index == 0, "z")))
    assert "site is not a or b or c" in together.predict(together.read(elsewhere))["note"][0]


def test_every_row_comes_back_in_order_with_a_result_or_a_note(tmp_path, saved):
    model, out = tmp_path / "clock.json", tmp_path / "scores.csv"
    assert (
        main(["clock", "fit", str(saved(TABLE)), "--features", "x1,x2,x4", "--method", "kdm", "--out", str(model)]) == 0
    )
    people = TABLE.head(5).assign(id=["e", "=d", "c", "b", "a"], junk="<LOD")
    people.loc[1, "x2"], people.loc[2, "age"], people.loc[3, ["x1", "x2", "x4"]] = np.nan, np.nan, np.nan
    plain = predict(model, saved(people), out)
    assert plain["sample"].tolist() == ["e", "'=d", "c", "b", "a"]
    assert plain["note"].tolist() == ["", "missing: x2", "no age", "missing: x1, x2, x4", ""]
    assert plain["biological_age"].notna().tolist() == [True, False, False, False, True]
    imputed = predict(model, saved(people), out, "--impute", "median")
    filled = predict(model, saved(people.fillna({"x2": TABLE["x2"].median()})), out)
    np.testing.assert_allclose(imputed["biological_age"], filled["biological_age"])
    assert imputed["note"][1] == "imputed with the training median: x2"
    in_months = predict(model, saved(people.assign(age=12 * people["age"])), out, "--age-unit", "months")
    np.testing.assert_allclose(in_months["biological_age"], plain["biological_age"])


def test_predicting_names_absent_columns_needs_no_age_and_overwrites_nothing(tmp_path, saved, capsys):
    model = fit_clock(read(REFERENCE / "survival.csv", features="x1,x2,x4"), "ridge").save(tmp_path / "clock.json")
    data = saved(TABLE[["x1", "x2", "x4"]].set_axis(["x1", "bmi", "x3"], axis=1).head())
    assert predict(model, data, tmp_path / "out.csv") == 2
    assert "x2, x4" in capsys.readouterr().err
    assert (
        len(predict(model, data, tmp_path / "out.csv", "--map", "x2=bmi", "X4=x3").dropna(subset="biological_age")) == 5
    )
    before = data.read_bytes()
    assert predict(model, data, data, "--map", "x2=bmi,x4=x3") == 2
    assert data.read_bytes() == before


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda text: text[:200], "not a whole clock"),
        (lambda text: text.replace('"format_version": 1', '"format_version": 2'), "Upgrade agesift"),
        (lambda text: text.replace('"sd"', '"spread"'), "lacks 'sd'"),
        (lambda text: "[]", "not a whole clock"),
    ],
)
def test_a_damaged_or_newer_clock_is_refused(change, cause, saved):
    with pytest.raises(InputError, match=cause):
        load_clock(saved(change((REFERENCE / "format1_kdm.json").read_text("utf-8")), "clock.json"))


def test_a_saved_clock_states_its_assumption_and_names_no_sample(tmp_path):
    values = TABLE[["x1", "x2"]].rename(index="patient {}".format)
    values.iloc[0, 0] = np.nan
    text = fit_clock(Cohort(values, TABLE["age"].to_numpy()), "mlr").save(tmp_path / "clock.json").read_text("utf-8")
    assert "Do not interpret" in json.loads(text)["notes"][0]
    assert "patient" not in text


def two_step_phenoage(people):
    weights = [0.08035356, -0.03359355, 0.009506491, 0.1953192, 0.09536762]
    weights += [-0.01199984, 0.02676401, 0.3306156, 0.001868778, 0.05542406]
    xb = -19.90667 + people.assign(crp=np.log(people["crp"])) @ weights
    risk = -np.expm1(-1.51714 * np.exp(xb) / 0.007692696)
    return 141.50225 + np.log(-0.0055305 * np.log1p(-risk)) / 0.090165


def test_phenoage_matches_the_paper_in_any_unit_and_stays_finite(tmp_path, saved):
    people = pd.DataFrame([PERSON] * 30) * np.random.default_rng(0).uniform(0.8, 1.2, (30, 10))
    out = tmp_path / "scores.csv"
    expected = two_step_phenoage(people)
    np.testing.assert_allclose(
        predict("phenoage", saved(people), out, "--unit", "crp=mg/dL")["biological_age"], expected, atol=1e-6
    )
    american = people.eval(
        "albumin = albumin / 10\ncreatinine = creatinine / 88.42\nglucose = glucose * 18.016\ncrp = crp * 10"
    )
    units = ["--unit", "albumin=g/dl", "creatinine=mg/dL", "--unit", "Glucose=mg/dL", "CRP=mg/L"]
    found = predict(
        "PhenoAge", saved(american.rename(columns={"albumin": "LBXSAL"})), out, *units, "--map", "albumin=lbxsal"
    )
    np.testing.assert_allclose(found["biological_age"], expected, atol=1e-6)
    people.loc[0, ["glucose", "rdw", "creatinine", "wbc"]], people.loc[1, "crp"], people.loc[2, "albumin"] = (
        [50, 35, 2500, 400],
        0,
        4.4,
    )
    found = predict("phenoage", saved(people), out, "--unit", "crp=mg/dL")
    assert 300 < found["biological_age"][0] < 1000
    assert found["biological_age"][1:3].isna().all()
    assert "albumin is not possible in g/L" in found["note"][2]


@pytest.mark.parametrize(
    ("count", "change", "units", "cause"),
    [
        (1, {}, {}, "cannot tell mg/dL from mg/L"),
        (1, {"albumin": 4.4}, None, "'albumin': 'g/dL'"),
        (1, {"creatinine": 0.9}, None, "'creatinine': 'mg/dL'"),
        (1, {"glucose": 97}, None, "'glucose': 'mg/dL'"),
        (1, {"rdw": 43}, None, "RDW-SD"),
        (1, {"wbc": 6500}, None, "'wbc': '/uL'"),
        (20, {"lymphocytes": 1.9}, None, "a count"),
        (1, {}, {"crp": "furlongs"}, "must be one of"),
    ],
)
def test_phenoage_refuses_implausible_values_with_the_likely_cause(count, change, units, cause):
    people = pd.DataFrame([PERSON | change] * count)
    with pytest.raises(InputError, match=cause):
        load_clock("phenoage").predict(
            Cohort(people.iloc[:, 1:], people["age"]), units={"crp": "mg/dL"} if units is None else units
        )


def test_metabohealth_is_the_weighted_sum_of_standardised_logarithms():
    names = ["PUFA_pct", "GlycA", "glc", "S-HDL-L", "XXL_VLDL_L", "Alb", "Phe"]
    names += ["AcAce", "Ile", "VLDL_size", "Leu", "Val", "His", "Lactate"]
    weights = [-0.251264, 0.280179, 0.148393, -0.141912, -0.223686, -0.113291, 0.124227]
    weights += [0.078705, 0.205707, -0.160138, -0.195741, -0.143698, -0.069223, 0.062262]
    people = pd.DataFrame(np.random.default_rng(0).lognormal(size=(25, 14)), columns=names)
    people.loc[3, "XXL_VLDL_L"] = 0
    logs = np.log(people.assign(XXL_VLDL_L=people["XXL_VLDL_L"] + 1))
    clock = load_clock("metabohealth")
    np.testing.assert_allclose(
        clock.predict(Cohort(people, np.arange(25)))["score"], (logs - logs.mean()) / logs.std() @ weights
    )
    assert "depends on who else" in clock.notes[0]
    with pytest.raises(InputError, match="relative to a cohort"):
        clock.predict(Cohort(people.head(1), [50]))


def test_a_table_of_weights_is_a_clock_with_or_without_horvaths_transform(tmp_path, saved):
    people, out = saved("sample,cg01,cg02\nA,0.1,0.9\nB,0.9,0.2\n"), tmp_path / "scores.csv"
    model = saved("Weights\nCpGmarker;Coefficient\n(Intercept);0,5\ncg02;-2\ncg01;1\ncg03;0\n", "weights.csv")
    np.testing.assert_allclose(predict(model, people, out)["biological_age"], [-1.2, 1.0])
    found = predict(model, people, out, "--age-transform", "horvath")["biological_age"]
    np.testing.assert_allclose([np.log(found[0] + 1) - np.log(21), (found[1] - 20) / 21], [-1.2, 1.0])
    assert predict(saved("feature,weight\ncg01,2\n", "weights.csv"), people, out)["score"].tolist() == [0.2, 1.8]
    with pytest.raises(InputError, match="more than one weight"):
        load_clock(saved("feature,weight\ncg01,2\ncg01,3\n", "weights.csv"))
