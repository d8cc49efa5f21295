"""One label is one label, everywhere."""

import json
import re

import numpy as np
import pandas as pd
import pytest

from agesift import Cohort, InputError, audit_clocks, deswan, find_waves, fit_clock, load_clock, pace, read
from agesift.cohort._labels import label_key
from agesift.simulate import PaceScenario

TABLE = PaceScenario(n_samples=60, n_features=5).draw(0).cohort.to_frame()
TABLE = TABLE.assign(subject="p" + TABLE["subject"].astype(str), sex=(1 + TABLE["subject"] % 2).astype(str))
TABLE = TABLE.assign(site=np.where(np.arange(len(TABLE)) % 3, "north", "south"))


def respelt(seed):
    rng = np.random.default_rng(seed)
    other = {
        "subject": TABLE["subject"].str.upper(),
        "sex": TABLE["sex"] + ".0",
        "site": TABLE["site"].str.title() + " ",
    }
    return TABLE.assign(
        **{name: TABLE[name].mask(rng.random(len(TABLE)) < 0.3, cells) for name, cells in other.items()}
    )


def from_python(table, covariates=None):
    return Cohort(table.filter(like="feature"), table["age"], covariates, table["subject"], group=table["sex"])


def from_read(table, covariates=None):
    return read(table, subject="subject", by="sex", covariates=None if covariates is None else list(covariates))


def numbers(make, table):
    adjusted, plain = make(table, table[["site"]]), make(table)
    waves = find_waves(adjusted)
    return np.concatenate(
        [
            [adjusted.subjects.count, waves.p_age, waves.groups.p_groups],
            deswan(adjusted, n_resamples=0).tests["effect"].dropna(),
            pace(adjusted).pace["pace"],
            audit_clocks(plain, "ridge").clocks["rmse"],
            fit_clock(plain, "kdm").predict(make(respelt(9)))["biological_age"],
        ]
    )


@pytest.mark.parametrize("make", [from_python, from_read])
def test_the_spelling_of_labels_changes_no_number(make):
    found = numbers(make, respelt(0))
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found, numbers(from_read, TABLE), rtol=1e-9)
    assert any(re.match(r"Taken as one label: P(\d+) = p\1,", line) for line in make(respelt(0)).record().lines())


@pytest.mark.parametrize(("first", "second"), [("007", "7"), ("1.1", "1.10"), ("1,000", "1"), ("10", "1.0")])
def test_labels_that_only_look_alike_stay_apart(first, second):
    assert label_key(first) != label_key(second)


def test_numbered_batches_are_categories_in_python_too():
    cohort = Cohort(np.eye(6), range(6), pd.DataFrame({"batch": [1, 2, 3] * 2, "dose": [1, 2, 3] * 2}))
    assert cohort.record().covariates == {"batch": "categories: 2 1, 2 2, 2 3", "dose": "numeric"}


def test_a_clock_that_was_fitted_apart_on_two_spellings_is_not_applied(tmp_path, saved):
    content = json.loads(fit_clock(from_read(TABLE), "kdm").save(tmp_path / "clock.json").read_bytes())
    content["formulas"][0]["group"], content["formulas"][1]["group"] = "A", "a"
    with pytest.raises(InputError, match="fitted apart"):
        load_clock(saved(json.dumps(content), "old.json")).predict(from_read(TABLE))


@pytest.mark.parametrize("name", ["pace", "DunedinPACE", "workspace"])
def test_the_name_of_a_score_changes_nothing(name):
    def audited(label):
        table = TABLE.assign(**{label: TABLE["feature_1"] ** 2})
        return audit_clocks(read(table, subject="subject", score=label), "ridge").scores.to_numpy()

    np.testing.assert_array_equal(audited(name), audited("mine"))


def test_long_tables_and_sheets_compare_labels_in_the_same_way(saved):
    wide = TABLE.drop(columns=["subject", "time", "event", "sex"]).assign(sample="s" + TABLE["sample"])
    long = wide.melt(["sample", "age", "site"], var_name="Assay", value_name="NPX")
    for start, name in enumerate(["sample", "site", "Assay"]):
        long.loc[start::7, name] = long[name].str.upper()
    expected = read(wide, covariates="site").to_frame()
    pd.testing.assert_frame_equal(read(long, covariates="site").to_frame(), expected)
    sheet = saved(TABLE[["sample", "age"]].assign(sample=TABLE["sample"] + ".0"), "sheet.csv")
    assert read(saved(TABLE.filter(regex="sample|feature")), sample_sheet=sheet).n_samples == len(TABLE)
