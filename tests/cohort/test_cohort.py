import numpy as np
import pandas as pd
import pytest

from agesift import Cohort, InputError

VALUES = pd.DataFrame({"a": [1.0, 2.0, 3.0]}, index=["x", "y", "z"])


def test_one_person_is_a_cohort():
    cohort = Cohort([[1.0, 2.0]], age=[50], time=[3.5], event=[True])
    assert (cohort.n_samples, cohort.n_features, cohort.time[0], cohort.event[0]) == (1, 2, 3.5, 1)


def test_series_are_matched_by_label():
    cohort = Cohort(VALUES, pd.Series({"z": 10, "x": 30, "y": 20}))
    assert list(cohort.samples) == ["z", "y", "x"]
    assert cohort.chunk(slice(None))[:, 0].tolist() == [3, 2, 1]


def test_unusable_samples_are_listed():
    cohort = Cohort(VALUES, [np.nan, 20, 30], pd.DataFrame({"sex": ["f", None, "m"]}))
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
