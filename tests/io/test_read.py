import csv
import gzip

import numpy as np
import pytest

from agesift import InputError, read


def text(table, **options):
    return table.to_csv(index=False, **options)


VARIANTS = {
    "tabs": lambda t: text(t, sep="\t"),
    "semicolons and decimal commas": lambda t: text(t, sep=";", decimal=","),
    "quoted decimal commas": lambda t: text(t, decimal=","),
    "all quoted": lambda t: text(t, quoting=csv.QUOTE_ALL),
    "byte-order mark": lambda t: text(t).encode("utf-8-sig"),
    "UTF-16": lambda t: text(t, sep="\t").encode("utf-16"),
    "Windows": lambda t: text(t, lineterminator="\r\n").encode("cp1252"),
    "title": lambda t: "Plasma study, by age\n\nExported,2026\n" + text(t),
    "separator hint": lambda t: "sep=;\n" + text(t, sep=";"),
    "empty rows": lambda t: text(t).replace("\n010", "\n\n,,,,,\n010") + "\n \n",
    "empty row under the header": lambda t: text(t).replace("\n", "\n\n", 1),
    "empty column": lambda t: text(t).replace("\n", ",\n"),
    "trailing separators": lambda t: text(t).replace("\n", ",\n").replace(",\n", "\n", 1),
    "padding": lambda t: text(t).replace(",", " , "),
    "letter case": lambda t: text(t).replace("sample,age,sex", "Sample,AGE,Sex").replace("Weiblich", "WEIBLICH ", 3),
    "missing spelt out": lambda t: text(t, na_rep="#N/A"),
    "thousands commas": lambda t: text(t.assign(platelets=t["platelets"].map("{:,}".format))),
    "thousands points": lambda t: text(
        t.assign(platelets=t["platelets"].map("{:_}".format)), sep=";", decimal=","
    ).replace("_", "."),
    "thousands spaces": lambda t: text(t.assign(platelets=t["platelets"].map("{:_}".format))).replace("_", "\u00a0"),
    "full-width digits": lambda t: text(t.assign(platelets=t["platelets"].astype(str).str.replace("1", "\uff11"))),
    "row names from R": lambda t: text(t).removeprefix("sample,"),
    "index from pandas": lambda t: t.to_csv(),
    "shuffled": lambda t: text(t.sample(frac=1, random_state=0)),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_files_as_people_save_them(variant, table, saved):
    cohort = read(saved(VARIANTS[variant](table)), covariates="sex")
    expected = table.set_index("sample").loc[cohort.samples]
    assert cohort.n_samples == len(table)
    assert list(cohort.features) == ["IL-6 (pg/mL)", "CRP", "platelets"]
    np.testing.assert_allclose(cohort.chunk(slice(None)), expected[cohort.features], rtol=1e-15)
    np.testing.assert_allclose(cohort.age, expected["age"], rtol=1e-15)
    assert list(cohort.covariates.iloc[:, 0]) == list(expected["sex"].str.lower())


def test_gzip(table, saved):
    assert read(saved(gzip.compress(text(table, sep="\t").encode()), "cohort.tsv.gz")).n_samples == 40


def test_columns_that_are_no_features_are_listed(table, saved):
    numbers = np.arange(40)
    path = saved(table.assign(Batch=numbers % 4, smoker=numbers % 2, note="ok", same=1, none=np.nan, NO=numbers % 7))
    cohort = read(path, exclude="crp")
    assert list(cohort.features) == ["IL-6 (pg/mL)", "platelets", "NO"]
    assert {entry.reason: entry.names for entry in cohort.left_out} == {
        "a design name": ("sex", "Batch"),
        "excluded by name": ("CRP",),
        "only two values": ("smoker",),
        "text": ("note",),
        "constant": ("same",),
        "empty": ("none",),
    }
    assert {"sex", "Batch", "smoker"} <= set(cohort.annotations)
    assert list(read(path, features=["Batch", "smoker"]).features) == ["Batch", "smoker"]


def test_numbered_batches_are_categories(table, saved):
    path = saved(table.assign(batch=np.arange(40) % 4, freezer=np.arange(40) % 3))
    kinds = read(path, covariates="batch,freezer").record().covariates
    assert kinds["batch"].startswith("categories")
    assert kinds["freezer"] == "numeric"
    assert read(path, categorical="freezer").record().covariates["freezer"].startswith("categories")


def test_duplicate_feature_names_stay_apart(table, saved):
    cohort = read(saved(text(table).replace("platelets", "CRP")))
    assert list(cohort.features[1:]) == ["CRP (column 5)", "CRP (column 6)"]


def test_age_range_and_missing(table, saved):
    path = saved(text(table, na_rep="<LOD"))
    cohort = read(path, age_range="30:60", missing="<LOD")
    inside = table["age"].between(30, 60)
    assert set(cohort.samples) == set(table["sample"][inside])
    assert set(cohort.left_out[-1].names) == set(table["sample"][~inside])


def test_repeated_subjects_need_a_decision(table, saved):
    path = saved(table.assign(patient=np.arange(40) // 2))
    with pytest.raises(InputError, match="subject='patient'"):
        read(path)
    assert read(path, subject="patient").subjects.count == 20
    assert read(path, subject="none").subjects.count == 40


@pytest.mark.parametrize(
    ("change", "options", "message"),
    [
        (lambda t: text(t).replace("age", "age_years"), {}, "no column 'age'.*Similar names: age_years"),
        (lambda t: text(t).replace("platelets", "age"), {}, "any of the columns 2, 6"),
        (lambda t: text(t, na_rep="<LOD"), {}, "'CRP' has the text '<LOD' in row 5 .*`missing="),
        (lambda t: "Title\n" + text(t, na_rep="x").replace("\n001", "\n\n001"), {}, "'x' in row 7"),
        (lambda t: text(t, na_rep="-Inf"), {}, "'CRP' is infinite in sample 003"),
        (lambda t: text(t.assign(age="(60,80]")), {}, r"'age' has the text '\(60,80\]'"),
        (lambda t: text(t.assign(platelets="1,589")), {}, "'platelets' has the text"),
        (lambda t: text(t[["age"]].round().astype(int).assign(n="1,589")), {}, "decimal mark or separate thousands"),
        (lambda t: text(t).replace("\n007", "\n003"), {}, "'003' is repeated in 'sample', in rows 5, 9"),
        (lambda t: text(t).replace("\n007", "\n007,9"), {}, "Row 9 has 7 cells but the header has 6"),
        (lambda t: text(t) + "Source: the freezer\n", {}, "Row 42 has 1 cell "),
        (lambda t: text(t) + 'x,50,"m,1,1,1\n', {}, "not valid CSV"),
        (lambda t: "", {}, "empty"),
        (lambda t: text(t[:0]), {}, "no rows"),
        (text, {"covariates": "age"}, "cannot be both"),
        (text, {"covariates": "gender"}, "no column 'gender'"),
        (text, {"age_range": "80-20"}, "LOW:HIGH"),
    ],
)
def test_refusals(change, options, message, table, saved):
    with pytest.raises(InputError, match=message):
        read(saved(change(table)), **options)


def test_a_file_past_the_limit_is_refused(table, saved, monkeypatch):
    monkeypatch.setattr("agesift.io.formats._text.MOST_BYTES", 1000)
    for path in (saved(table), saved(gzip.compress(text(table).encode()), "cohort.csv.gz")):
        with pytest.raises(InputError, match="limit"):
            read(path)


def test_numbering_is_no_feature_wherever_it_stands(table, saved):
    rng = np.random.default_rng(0)
    numbered = table.drop(columns="sample").assign(k=rng.permutation(40) + 1, tube_barcode=rng.integers(9, 10**6, 40))
    numbered.insert(0, "code", rng.choice(9 * 10**6, 40, replace=False) + 10**6)
    assert list(read(saved(numbered)).features) == ["IL-6 (pg/mL)", "CRP", "platelets"]


def test_text_and_non_ascii_far_down_a_long_file_are_seen(table, saved, monkeypatch):
    monkeypatch.setattr("agesift.io.formats._delimited.MOST_BLOCK_CELLS", 60)
    monkeypatch.setattr("agesift.io.formats._text.PIECE", 64)
    late = table.assign(sex=["f"] * 39 + ["Männlich"], CRP=[*table["CRP"].fillna(1)[:39], "None"])
    cohort = read(saved(text(late, sep=";", decimal=",").replace(".", ",").encode("cp1252")), covariates="sex")
    found = cohort.to_frame().set_index("sample").sort_index()
    assert found["sex"].iloc[-1] == "männlich"
    np.testing.assert_allclose(found["CRP"], [*late["CRP"][:39], np.nan])
    with pytest.raises(InputError, match="'<LOD' in row 41"):
        read(saved(text(late).replace("None", "<LOD")))


def test_ages_with_one_unit_are_numbers(table, saved):
    assert read(saved(table.assign(age=table["age"].astype(str) + " yrs"))).age.tolist() == sorted(table["age"])


def test_a_count_in_the_first_column_is_a_feature_even_in_a_file_sorted_by_it(table, saved):
    counts = table.assign(platelets=900 + np.arange(40) ** 2)
    assert read(saved(counts.iloc[:, ::-1])).n_features == 3
