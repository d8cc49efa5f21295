"""Faults are refused or left out, and their lookalikes that are real pass."""

import numpy as np
import pandas as pd
import pytest
from openpyxl import Workbook

from agesift import Cohort, InputError, audit_clocks, find_waves, fit_clock, read


def lines(seed=0, n=60, p=8):
    rng = np.random.default_rng(seed)
    age = rng.uniform(20, 80, n).round(1)
    values = 10 + np.outer(age - 50, rng.normal(0, 0.03, p)) + rng.normal(size=(n, p))
    design = pd.DataFrame({"sample": [f"S{k:02}" for k in range(n)], "age": age})
    return design.join(pd.DataFrame(values.round(3)).add_prefix("P"))


def assert_same(found, table):
    pd.testing.assert_frame_equal(found.to_frame(), read(table).to_frame())


def reasons(cohort):
    return {name: entry.reason for entry in cohort.left_out for name in entry.names}


@pytest.mark.parametrize("p", [8, 300])
@pytest.mark.parametrize("code", [-999, 9999, -9, 0, -998])
def test_a_code_for_missing_values_is_refused_and_can_be_declared(code, p, saved):
    table = lines(p=p).assign(male=np.arange(60) % 2)
    holes = np.random.default_rng(1).random((60, p)) < 0.02
    holes[3, 0] = True
    coded, features = table.copy(), table.filter(like="P").columns
    coded[features] = table[features].mask(holes, code)
    with pytest.raises(InputError, match=rf"value {code} .*'P0' in sample S03.*missing=\['{code}'\]"):
        read(saved(coded))
    cohort = read(saved(coded), missing=code, covariates="male")
    assert (cohort.n_samples, np.isnan(cohort.chunk(slice(None))).sum()) == (60, holes.sum())
    assert not read(coded, accept="codes").has_gaps


def test_a_code_in_a_covariate_is_refused():
    table = lines()
    with pytest.raises(InputError, match="'P1' in sample S05"):
        read(table.assign(P1=table["P1"].mask(table.index == 5, -99)), covariates="P1")


@pytest.mark.parametrize("seed", range(5))
def test_real_extremes_and_zeros_pass(seed):
    rng = np.random.default_rng(seed)
    tables = [
        rng.lognormal(3, 2, (80, 500)).round(1),
        rng.lognormal(0, 1, (80, 30)) * (rng.random((80, 30)) < 0.5),
        np.log1p(rng.negative_binomial(1, 1 / (1 + rng.lognormal(2, 2, 2000)), (20, 2000))),
        rng.negative_binomial(1, 1 / (1 + rng.lognormal(3, 2, 20_000)), (12, 20_000)),
        rng.integers(-9, 10, (80, 10)),
        100 - rng.geometric(0.3, (80, 10)),
        rng.standard_t(2, (80, 300)).round(),
        1.0 * (rng.random((500, 30)) < 0.1 * rng.random((500, 1))),
    ]
    for values in tables:
        assert Cohort(values, rng.uniform(20, 80, len(values)), transform="none").n_samples == len(values)


@pytest.mark.parametrize("stray", [999, 350, 150, -9])
def test_a_stray_age_is_refused(stray):
    table = lines()
    table.loc[7, "age"] = stray
    with pytest.raises(InputError, match=f"{stray} in sample S07"):
        read(table)
    assert read(table, age_range="20:80").n_samples == 59
    assert read(table, accept="ages").n_samples == 60


def test_years_of_birth_among_the_ages_are_refused():
    table = lines()
    table.loc[:3, "age"] = 1957, 1962, 550, -9
    with pytest.raises(InputError, match=r"-9 in sample S03.* 1 more.*age_range='2\d\.?\d?:7"):
        read(table)


def test_a_shuffled_index_is_no_feature(saved, tmp_path):
    table = lines(n=70).sort_values("age")[5:]
    table.to_parquet(tmp_path / "sorted.parquet")
    assert_same(read(tmp_path / "sorted.parquet"), table)
    assert_same(read(saved(table.to_csv())), table)


@pytest.mark.parametrize(
    "ages",
    [
        [*range(20, 40), 105],
        [-0.4, -0.3, *range(20, 80, 3)],
        np.linspace(-12, -1, 20),
        [2, 2, 8, 10, 22, 30, 60, 93, 240, 649, 904],
        np.repeat([26, 52, 78, 130], 4),
        [3] * 6 + [6] * 6 + [30] * 2,
    ],
)
def test_real_ages_pass(ages):
    assert Cohort(np.random.default_rng(0).normal(size=(len(ages), 3)), ages).n_samples == len(ages)


@pytest.mark.parametrize("shift", [0, 5])
def test_a_copy_under_another_id_is_refused(shift):
    table = lines()
    table.loc[60] = table.loc[4].copy()
    table.loc[60, ["sample", "age"]] = "again", table["age"][4] + shift
    with pytest.raises(InputError, match="S04 = again"):
        read(table)
    assert read(table, accept="copies").n_samples == 61
    assert list(reasons(read(table.assign(donor=[*range(60), 4]), subject="donor")).values()) == [
        "a copy of another's values"
    ]


def test_a_rare_copy_in_a_large_cohort_is_left_out():
    table = lines(n=1000)
    assert_same(read(pd.concat([table, table[:1].assign(sample="again")])), table)


@pytest.mark.parametrize(
    "rows",
    [
        {"Total": "sum"},
        {"Mean": "mean", "SD": "std", "N": "count"},
        {"max": "max"},
        {"": "mean"},
        {"Mean (n=60)": "mean", "SD (n=60)": "std", "75%": "max"},
    ],
)
def test_summary_rows_are_left_out(rows, saved):
    table = lines()
    summaries = table.iloc[:, 1:].agg(list(rows.values())).round(4).assign(sample=list(rows))
    cohort = read(saved(pd.concat([table, summaries])))
    assert_same(cohort, table)
    assert len(reasons(cohort)) == len(rows)


def test_a_dog_called_max_is_a_sample():
    assert read(lines().replace({"sample": {"S59": "Max"}})).n_samples == 60


def test_columns_that_are_no_measurements_are_no_features():
    table, rng = lines(), np.random.default_rng(2)
    others = {name: rng.uniform(1, 9, 60) for name in ("RIN", "PMI", "read_depth", "WTMEC2YR", "weight", "weeks_left")}
    others |= {name: rng.integers(1, 9, 60) for name in ("stratum", "visit_number")}
    others |= {"band": table["age"] // 15, "x": (table["age"] - 50) ** 2, "seen": "13.01.2015"}
    cohort = read(table.assign(**others))
    assert_same(cohort, table)
    assert set(reasons(cohort)) == set(others)
    assert set(cohort.annotations) == {"RIN", "PMI", "read_depth", "visit_number", "seen"}
    assert "Features: P0, P1, P2, P3, P4, P5, P6, P7" in cohort.record().lines()


def test_what_gives_away_the_outcome_is_no_marker():
    table, rng = lines(n=200), np.random.default_rng(3)
    time, died = rng.uniform(1, 15, 200), rng.integers(0, 2, 200)
    leaks = {"a": 12 * time + rng.normal(size=200), "b": table["age"] + time, "c": died * rng.integers(1, 9, 200)}
    leaks["d"] = 12 * np.minimum(time, rng.exponential(8, 200))
    cohort = read(table.assign(t=time, e=died, **leaks), time="t", event="e", time_unit="years")
    assert reasons(cohort) == dict.fromkeys(leaks, "gives away the outcome")


def test_a_family_of_one_age_is_the_unit_of_waves_and_is_refused_by_the_audit():
    table = lines(n=100)
    twins = read(table.assign(age=table["age"][::2].repeat(2).to_numpy(), family_id=np.arange(100) // 2))
    assert find_waves(twins).method.n_units == 50
    with pytest.raises(InputError, match="subject='family_id'"):
        audit_clocks(twins)


def test_in_omics_a_few_unlike_columns_describe_the_samples():
    table, rng = lines(p=200).rename(columns={"P100": "Tank"}), np.random.default_rng(4)
    unlike = {"BMI": rng.normal(12, 1, 60), "cholesterol": rng.normal(200, 30, 60), "coffee": rng.integers(0, 4, 60)}
    cohort = read(table.assign(**unlike))
    assert_same(cohort, table)
    assert cohort.n_features == 200
    assert set(cohort.annotations) == set(unlike)


def test_a_frailty_index_keeps_its_binary_items():
    rng = np.random.default_rng(5)
    items = (
        pd.DataFrame(rng.integers(0, 2, (60, 12)))
        .add_prefix("deficit ")
        .assign(Coat_condition=rng.integers(0, 3, 60) / 2)
    )
    assert list(read(lines(p=0).join(items).assign(sex=rng.integers(0, 2, 60))).features) == list(items)


@pytest.mark.parametrize(("p", "separator", "decimal"), [(8, ",", "."), (150, ";", ",")])
def test_features_in_rows_with_a_row_of_ages(p, separator, decimal, saved):
    table = lines(n=30 if p == 8 else 120, p=p)
    table.insert(2, "sex", ["f", "m"] * (len(table) // 2))
    text = table.set_index("sample").T.to_csv(sep=separator).replace(".", decimal)
    pd.testing.assert_frame_equal(
        read(saved(text), covariates="sex").to_frame(), read(table, covariates="sex").to_frame()
    )


def test_features_in_rows_under_a_header_of_ages(saved):
    table = lines()
    cohort = read(saved(table.iloc[:, 1:].set_index("age").T.rename_axis("Age").to_csv()))
    np.testing.assert_array_equal(cohort.chunk(slice(None)), read(table).chunk(slice(None)))


@pytest.mark.parametrize(
    "header",
    [
        ",,P0,P1,P2\nsample,age,mg/L,pg/mL,%\n",
        "sample,age,P0,P1,P2\n,years,mg/L,pg/mL,10^9/L\n",
        "sample,age,Cytokines,,\n,,P0,P1,P2\n",
    ],
)
def test_a_header_of_two_rows(header, saved):
    table = lines(p=3)
    assert_same(read(saved(header + table.to_csv(index=False, header=False))), table)


@pytest.mark.parametrize(("separator", "mark"), [(";", ","), (";", "."), ("\t", "."), (",", ",")])
def test_thousands_beside_hundreds(separator, mark, saved):
    table = lines(p=3).set_index("sample").mul([1, 100, 100, 100]).round().astype(int)
    text = table.map(lambda number: f"{number:_}".replace("_", mark)).to_csv(sep=separator)
    assert_same(read(saved(text)), table.reset_index())


def test_merged_cells_hold_their_value_throughout(tmp_path):
    table, book = lines(n=12, p=3).assign(age=np.repeat([3, 12, 24], 4)), Workbook()
    for row in (["A study"], ["sample", "age", "Cytokines"], ["", "", "P0", "P1", "P2"], *table.to_numpy().tolist()):
        book.active.append(row)
    for cells in ("A1:E1", "A2:A3", "B2:B3", "C2:E2", "B4:B7", "B8:B11", "B12:B15"):
        book.active.merge_cells(cells)
    book.save(tmp_path / "mice.xlsx")
    assert_same(read(tmp_path / "mice.xlsx"), table)


def test_a_sample_sheet_may_have_a_row_for_each_subject(saved):
    table = lines().assign(patient=[f"p{k // 3}" for k in range(60)], sex=["f"] * 30 + ["m"] * 30)
    sheet = table[["patient", "sex"]].drop_duplicates()[::-1]
    options = {"subject": "patient", "covariates": "sex"}
    found = read(saved(table.drop(columns="sex")), sample_sheet=sheet, **options)
    pd.testing.assert_frame_equal(found.to_frame(), read(table, **options).to_frame())


@pytest.mark.parametrize(
    ("bins", "middles"),
    [(["20-29", "60-69", "70+"], [25, 65, 75]), (["(20,40]", "(40,60]", "(60,80]"], [30, 50, 70])],
)
def test_age_bins_are_taken_on_request(bins, middles):
    table = lines().assign(age=bins * 20)
    with pytest.raises(InputError, match="age_bins"):
        read(table)
    assert np.unique(read(table, age_bins=True).age).tolist() == middles


def test_the_cases_of_the_audit_agree(real_data):
    outcome = {"time": "permth_exm", "time_unit": "months", "event": "mortstat"}
    clean, *others = (
        read(real_data.parent / "cases" / name, **outcome).to_frame()
        for name in ("people.csv", "second_follow_up.csv", "people.dta")
    )
    for other in others:
        pd.testing.assert_frame_equal(other.set_index("sample"), clean.set_index("sample"), rtol=1e-4, check_like=True)


def test_a_clock_gives_no_number_for_a_row_with_a_code():
    clock, new = fit_clock(read(lines()), "mlr"), lines(1, n=4)
    new.loc[2, clock.markers[0]] = -999
    found = clock.predict(clock.read(new))
    assert found["biological_age"].isna().tolist() == [False, False, True, False]
    assert "code" in found["note"][2]


def test_markers_stay_when_everyone_is_followed_to_death():
    table = lines(n=200)
    left = 90 + np.random.default_rng(6).normal(0, 2, 200) - table["age"]
    assert read(table.assign(t=left, e=1), time="t", event="e", time_unit="years").n_features == 8
