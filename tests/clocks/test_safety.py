import numpy as np
import pandas as pd
import pytest

from agesift import InputError, apply_clocks, fit_clock, load_clock, read
from agesift.clocks.published import _files as files

BLOOD = "albumin_gL,alp,bun,creat_umol,crp,glucose_mmol,hba1c,lymph,mcv,rdw,sbp,totchol,wbc"


def predicted(clock, source, **options):
    clock = load_clock(clock) if not hasattr(clock, "predict") else clock
    return clock.predict(clock.read(source, **options))


@pytest.mark.parametrize(
    ("clock", "file", "cause"),
    [
        ("kdm_by_sex.json", "new_albumin_g_dl.csv", "'albumin' has a median"),
        ("kdm_by_sex.json", "new_sex_0_1.csv", "coded otherwise"),
        ("cpg_weights.csv", "betas_as_m_values.csv", "not betas"),
    ],
)
def test_the_cases_that_must_be_refused(clock, file, cause, shared):
    with pytest.raises(InputError, match=cause):
        predicted(shared / "cases" / clock, shared / "cases" / file)


def test_the_cases_that_have_a_result(shared):
    cases = shared / "cases"
    clean, coded = (predicted(cases / "kdm_by_sex.json", cases / file) for file in ("new_ok.csv", "new_one_999.csv"))
    np.testing.assert_allclose(clean["biological_age"][:2], [57.156, 70.698], atol=1e-3)
    assert np.isnan(coded["biological_age"][0]) and "wbc" in coded["note"][0]
    pd.testing.assert_frame_equal(clean[1:], coded[1:])
    for file in ("betas.csv", "betas_in_rows.csv", "betas_epicv2.csv"):
        np.testing.assert_allclose(
            predicted(cases / "cpg_weights.csv", cases / file)["biological_age"][:2], [34.114, 33.983], atol=1e-3
        )


@pytest.mark.parametrize("first", ["gene", "A0"])
def test_the_first_probe_is_not_taken_for_the_header(first, shared, tmp_path):
    weights, array = shared / "cases" / "cpg_weights.csv", pd.read_csv(shared / "cases" / "betas_in_rows.csv")
    array["gene"] = "ELOVL2"
    array[[first, *array.columns.drop(first)]].to_csv(tmp_path / "moved.csv", index=False)
    np.testing.assert_allclose(
        predicted(weights, tmp_path / "moved.csv")["biological_age"][:2], [34.114, 33.983], atol=1e-3
    )


@pytest.fixture(scope="module")
def nhanes(shared):
    third, fourth = (pd.read_csv(shared / "data" / f"nhanes{number}.csv.gz") for number in (3, 4))
    clock = fit_clock(read(third, features=BLOOD, by="gender"), "kdm")
    return clock, fourth[["age", "gender", *BLOOD.split(",")]].dropna().reset_index(drop=True)


def test_a_clock_of_nhanes_3_scores_nhanes_4_and_its_people_alone(nhanes):
    clock, table = nhanes
    together = predicted(clock, table)["biological_age"]
    assert together.notna().mean() > 0.995
    for start in range(0, 60, 3):
        np.testing.assert_allclose(
            predicted(clock, table[start : start + 1 + start % 4])["biological_age"],
            together[start : start + 1 + start % 4],
        )


@pytest.mark.parametrize(
    ("marker", "factor"),
    [
        ("albumin_gL", 0.1),
        ("creat_umol", 1 / 88.4),
        ("crp", 10),
        ("glucose_mmol", 18),
        ("lymph", 0.01),
        ("totchol", 1 / 38.7),
        ("wbc", 1000),
    ],
)
def test_a_marker_in_another_unit_is_refused_unless_it_is_declared_real(marker, factor, nhanes):
    clock, table = nhanes
    other = table[:200].assign(**{marker: table[marker] * factor})
    with pytest.raises(InputError, match=f"'{marker}' has a median"):
        predicted(clock, other)
    assert predicted(clock, other, accept="scales")["note"].str.contains(marker).mean() < 0.5


def test_swapped_codes_are_refused_and_impossible_rows_are_noted(nhanes):
    clock, table = nhanes
    with pytest.raises(InputError, match="swapped"):
        predicted(clock, table[:200].assign(gender=3 - table["gender"]))
    table = table[:50].copy()
    table.loc[0, "age"], table.loc[1, "albumin_gL"], table.loc[2, "age"] = 999, 4.3, -9
    found = predicted(clock, table)
    assert found["biological_age"].isna().tolist() == [True] * 3 + [False] * 47
    assert found["note"][:3].str.contains("age is not possible|albumin_gL").all()


def test_weights_without_their_intercept_or_transform_give_no_age(saved):
    weights = (files.folder() / "Horvath1.csv").read_text("utf-8").rstrip() + "\n"
    assert load_clock(saved(weights, "bare.csv")).output == "score"
    with pytest.raises(InputError, match="no intercept"):
        load_clock(saved(weights, "bare.csv"), age_transform="horvath")
    whole = saved(weights + "intercept,0.696\n", "whole.csv")
    assert load_clock(whole).output == "score"
    assert load_clock(whole, age_transform="horvath").output == "biological_age"
    with pytest.raises(InputError, match="need a transform"):
        predicted(
            saved("feature,weight\nintercept,0.7\nx,1\n", "few.csv"), pd.DataFrame({"age": [50, 60], "x": [0.6, 1.1]})
        )


@pytest.mark.parametrize(
    "names",
    [["seq.10000.28", "seq.2201.17"], ["CRYBB2 (10000-28)", "COL18A1 (2201-17)"], ["SeqId.10000.28", "2201-17_6"]],
)
def test_somascans_names_match_in_any_spelling(names, saved):
    weights = saved("feature,weight\nseq.10000.28,2\n2201-17,3\n", "weights.csv")
    assert predicted(weights, pd.DataFrame([[1.0, 10.0]], columns=names))["score"].tolist() == [32]


@pytest.mark.parametrize(("crp", "unit"), [(1.26, "mg/dL"), (0.3, "mg/L")])
def test_phenoage_takes_crp_in_its_declared_unit(crp, unit):
    person = {
        "albumin": 44,
        "creatinine": 80,
        "glucose": 5.4,
        "crp": crp,
        "lymphocytes": 30,
        "mcv": 90,
        "rdw": 13,
        "alp": 70,
        "wbc": 6.5,
    }
    table = pd.DataFrame([person] * 20).assign(age=np.arange(40, 60))
    found = apply_clocks(load_clock("phenoage").read(table), "phenoage", units={"crp": unit})
    assert found.scores[["phenoage", "phenoage_divergence"]].notna().all(axis=None)
    assert "unusual" in found.cautions[0] and "BioAge" in found.cautions[-1]


def test_logged_or_standardised_markers_are_refused_and_one_row_in_another_unit_is_noted(nhanes):
    clock, table = nhanes[0], nhanes[1][:200].copy()
    for marker, changed in (("crp", np.log(table["crp"])), ("wbc", (table["wbc"] - 7) / 2)):
        with pytest.raises(InputError, match=f"'{marker}' has a median"):
            predicted(clock, table.assign(**{marker: changed}))
    table.loc[0, "creat_umol"] /= 88.4
    assert "creat_umol" in predicted(clock, table)["note"][0]
