from pathlib import Path

import pandas as pd
import pytest

from agesift import InputError, find_waves, pace, read

VISITS = pd.read_csv(Path(__file__).parents[1] / "reference" / "visits.csv")


@pytest.mark.parametrize("name", ["id", "Mouse", "PID", "tube id", "who"])
def test_repeated_subjects_are_noticed_under_any_name(name):
    table = VISITS.assign(id="P" + VISITS["id"].astype(str)).rename(columns={"id": name})[::-1].iloc[:, ::-1]
    with pytest.raises(InputError, match=f"subject='{name}'"):
        read(table)
    assert read(table, subject="none").subjects.count == len(table)
    assert read(VISITS.drop(columns="id").assign(tube=[f"T{k % 25}" for k in range(len(table))])).n_samples == len(
        table
    )


def test_age_at_enrolment_is_refused_beside_age_at_the_visit(real_data):
    with pytest.raises(InputError, match="age='age_at_visit'"):
        read(real_data / "pbcseq.csv", subject="id")
    labs = read(
        real_data / "pbcseq.csv", subject="id", age="age_at_visit", features="bili,albumin,ast,platelet,protime"
    )
    assert find_waves(labs).visits.features["within"].gt(0)[:2].tolist() == [True, False]
    assert pace(labs).pace["pace"].count() == 285


def test_a_second_age_column_is_found_by_its_values_and_replicates_pass():
    enrolled = VISITS.assign(years=VISITS["age"], age=VISITS.groupby("id")["age"].transform("min"))
    with pytest.raises(InputError, match="'years' looks like the age"):
        read(enrolled, subject="id")
    assert find_waves(read(enrolled.drop(columns="years"), subject="id")).visits is None
