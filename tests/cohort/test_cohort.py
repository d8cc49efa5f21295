import numpy as np
import pandas as pd
import pytest

from agesift import Cohort, InputError, read

VALUES = pd.DataFrame({"a": [1.0, 2.0, 3.0]}, index=["x", "y", "z"])


def test_one_person_is_a_cohort():
    cohort = Cohort([[1.0, 2.0]], age=[50], time=[3.5], event=[True])
    assert (cohort.n_samples, cohort.n_features, cohort.time[0], cohort.event[0]) == (1, 2, 3.5, 1)


def test_series_are_matched_by_label():
    cohort = Cohort(VALUES, pd.Series({"z": 10, "x": 30, "y": 20}))
    assert list(cohort.samples) == ["z", "y", "x"]
    assert cohort.chunk(slice(None))[:, 0].tolist() == [3, 2, 1]


def test_unusable_samples_are_listed():
    cohort = Cohort(VALUES, [np.nan, 20, 30], pd.DataFrame({"sex": ["f", None, "m"]}, VALUES.index))
    assert [(entry.reason, entry.names) for entry in cohort.left_out] == [("no age", ("x",)), ("no sex", ("y",))]
    assert list(cohort.samples) == ["z"]


def test_nullable_and_masked_values_become_gaps():
    for values in (pd.DataFrame({"a": pd.array([1, None]), "b": [2, 3]}), np.ma.masked_equal([[1, 2], [-9, 3]], -9)):
        np.testing.assert_array_equal(Cohort(values, [1, 2]).chunk(slice(None)), [[1, 2], [np.nan, 3]])


@pytest.mark.parametrize(
    ("values", "age", "message"),
    [
        (VALUES, [1, 2], "2 rows but values has 3"),
        (VALUES, "age", "one entry per sample"),
        (VALUES, ["young", "old", "old"], "age must be one number per sample"),
        (VALUES, [1, np.inf, 3], "age is inf"),
        (VALUES, pd.Series([1, 2, 3], index=["x", "y", "w"]), "does not match"),
        (VALUES.assign(b=["1", "<LOD", "3"]), [1, 2, 3], "<LOD"),
        (VALUES.assign(b=[np.nan, -np.inf, 3]), [1, 2, 3], "'b' is infinite in sample y"),
    ],
)
def test_refusals(values, age, message):
    with pytest.raises(InputError, match=message):
        Cohort(values, age)


def test_labelled_values_are_never_matched_by_position_to_a_default_index():
    numbered = pd.Series([1, 2, 3])
    for values, keywords in (
        (VALUES, {"age": numbered}),
        (VALUES["a"], {"age": numbered}),
        (VALUES.reset_index(drop=True), {"age": VALUES["a"]}),
        *((VALUES, {"age": [1, 2, 3], name: numbered}) for name in ("covariates", "subject", "group", "scores")),
        (VALUES, {"age": [1, 2, 3], "scores": {"mine": numbered}}),
    ):
        with pytest.raises(InputError, match="does not match"):
            Cohort(values, **keywords)
    with pytest.raises(InputError, match="another order"):
        Cohort(VALUES.to_numpy(), VALUES["a"], VALUES[::-1])


RNG = np.random.default_rng(0)
AGES, PAIRS = np.linspace(30, 80, 40), np.arange(40) // 2
MEASURED = pd.DataFrame(RNG.normal(size=(40, 60))).add_prefix("f")
FOLLOWED = {"time": np.full(40, 7300.0), "event": PAIRS % 2}


@pytest.mark.parametrize(
    ("values", "given", "message"),
    [
        (pd.DataFrame(RNG.poisson(80, (40, 60))).add_prefix("f"), {}, "raw sequencing counts"),
        (MEASURED.set_axis([f"S{k}" for k in PAIRS]), {}, "'S0' is repeated"),
        (MEASURED.assign(patient=PAIRS), {}, "not independent"),
        (MEASURED, {"annotations": {"donor": [f"{'dD'[k % 2]}{k // 2}" for k in range(40)]}}, "not independent"),
        (MEASURED.set_index([pd.Index(PAIRS, name="id"), np.arange(40) % 2]), {}, "'id'"),
        (MEASURED, FOLLOWED, "would reach 7,380 years"),
        (MEASURED, {"age_range": (90, 100)}, "No sample is within"),
    ],
)
def test_a_cohort_has_the_same_guards_however_it_is_made(values, given, message):
    with pytest.raises(InputError, match=message):
        Cohort(values, AGES, **given)
    followed = "time" in given
    table = values.assign(age=AGES, **given.get("annotations", {}), **(FOLLOWED if followed else {}))
    options = {"time": "time", "time_unit": "years", "event": "event"} if followed else {}
    with pytest.raises(InputError, match=message):
        read(table, age_range=given.get("age_range"), **options)


def test_each_guard_has_a_way_on():
    counts, visits = RNG.poisson(80, (40, 60)), MEASURED.set_axis(PAIRS)
    assert Cohort(counts, AGES, transform="none").n_features == 60
    assert Cohort(visits, AGES, subject=PAIRS).subjects.count == 20
    assert Cohort(visits, AGES, subject="none").subjects.count == 40
    assert Cohort(MEASURED, AGES, **FOLLOWED, time_unit="days").time[0] == pytest.approx(7300 / 365.25)
    with pytest.raises(InputError, match="far beyond all the ages"):
        Cohort(MEASURED, AGES / 5, **FOLLOWED)
    assert Cohort(MEASURED, AGES / 5, **FOLLOWED, age_unit="days").time[0] == 7300


@pytest.mark.parametrize("order", "CF")
def test_one_fraction_far_down_each_column_shows_that_they_are_no_counts(order, monkeypatch):
    monkeypatch.setattr("agesift.cohort._matrix.CHUNK_CELLS", 300)
    values = np.array(RNG.poisson(80, (40, 60)), dtype=float, order=order)
    with pytest.raises(InputError, match="counts"):
        Cohort(values, AGES)
    values[-1] += 0.5
    assert Cohort(values, AGES).n_samples == 40


def test_what_a_file_would_not_pass_does_not_pass_as_a_frame():
    followed = pd.DataFrame({"years": AGES / 10, "status": PAIRS % 2})
    with pytest.raises(InputError, match="'years' cannot be both"):
        Cohort(MEASURED.join(followed), AGES, time=followed["years"], event=followed["status"])
    with pytest.raises(InputError, match="'status' cannot be both"):
        Cohort(MEASURED.join(followed["status"]), AGES, time=AGES / 10, event=PAIRS % 2)
    with pytest.raises(InputError, match="'age_at_visit' looks like the age"):
        Cohort(MEASURED, AGES[2 * PAIRS], subject=PAIRS, annotations={"age_at_visit": AGES})
    with pytest.raises(InputError, match="the text 'high' among numbers"):
        Cohort(MEASURED, AGES, {"bmi": ["high", *AGES[1:]]})
    cohort = Cohort(MEASURED, AGES, {"bmi": AGES.astype(str), "sex": ["NA", *"fm" * 19, "f"]})
    assert cohort.record().covariates == {"bmi": "numeric", "sex": "categories: 20 f, 19 m"}
