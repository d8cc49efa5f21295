"""The order of each subject's visits, and which are the baseline."""

import re
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.clocks._measures import column_named
from agesift.cohort._choices import YEARS
from agesift.cohort._cohort import Cohort
from agesift.cohort._labels import as_text, is_categorical, label_key
from agesift.cohort._roles import is_visit
from agesift.stats._arrays import Flags, Floats

# The labels that hold no number. The baseline is at 0.
WORDS = {
    -np.inf: re.compile(r"screen(?:ing)?|run ?in"),
    0.0: re.compile(r"base ?line|bl|pre(?: ?[a-z]+)?|before|start|enrol+ment"),
    np.inf: re.compile(r"post(?: ?[a-z]+)?|after|end(?:point|line)?|follow ?up|fu|final"),
}
NUMBERED = re.compile(r"([a-z ]*?) ?(-?\d+(?:\.\d+)?) ?([a-z ]*)")
ISO_DATE = r"\d{4}-\d\d-\d\d.*"
# A study's first visit is a common baseline if this share of the subjects have it.
LEAST_AT_FIRST = 0.25


def _time(label: str) -> tuple[float, str]:
    """And what it counts, unless that is time itself; NaN if the label is unknown."""
    # REDCap ends each event's name with its arm.
    text = re.sub(r"_arm_\d+$", "", label_key(label))
    text = re.sub(r"_|(?<=[a-z])-(?=[a-z])", " ", text)
    if numbered := NUMBERED.fullmatch(text):
        word = (numbered[1] or numbered[3]).strip()
        units = [
            years for unit, years in YEARS.items() if unit.startswith({"wk": "w", "yr": "y"}.get(word, word or "?"))
        ]
        return (float(numbered[2]) * units[0], "") if units else (float(numbered[2]), word)
    return next((time for time, pattern in WORDS.items() if pattern.fullmatch(text)), np.nan), ""


def _times(column: "pd.Series[Any]") -> Floats:
    """NaN throughout if the labels cannot be put in order."""
    if not is_categorical(column):
        return column.to_numpy(float, na_value=np.nan)
    labels = as_text(column)
    if labels.dropna().str.fullmatch(ISO_DATE).all():
        dates = pd.to_datetime(labels.str[:10], format="ISO8601", errors="coerce")
        return np.asarray((dates - dates.min()).dt.days + 1, dtype=float)
    found = {label: _time(label) for label in labels.dropna().unique()}
    times = {label: time for label, (time, _) in found.items()}
    is_clear = len({word for time, word in found.values() if word or (time and np.isfinite(time))}) < 2
    return labels.map(times).to_numpy(float) if is_clear else np.full(len(labels), np.nan)


@dataclass(frozen=True)
class Visits:
    """`times` are in the order of the visits. `column` gives them, unless the ages do."""

    times: Floats
    column: "pd.Series[Any] | None"
    people: np.ndarray

    @classmethod
    def of(cls, cohort: Cohort, visit: str | None) -> Self:
        """A column that is named like the visit must be understood, unless the ages tell the visits apart."""
        people = cohort.subjects.codes
        tied = pd.DataFrame({"subject": people, "age": cohort.age}).duplicated().any()
        named = [str(name) for name in (*cohort.covariates, *cohort.annotations) if is_visit(str(name))]
        for name in named if visit is None else [] if visit == "none" else [visit]:
            column = column_named(cohort, name, "visit")
            if not visit and column.groupby(people).nunique().max() < 2:
                continue
            times = _times(column)
            # The cohort is sorted by age, so a time that runs backwards is something else.
            backwards = (pd.Series(times).groupby([people, cohort.age]).min().groupby(level=0).diff() < 0).any()
            if not np.isnan(times).any() and (visit or not backwards):
                return cls(times, column, people)
            if visit or tied:
                raise InputError(
                    f"The order of the visits in '{column.name}' cannot be told: it holds {listing(column.unique())}. "
                    f"Name a column with a number for every visit with {option('visit')}, or pass "
                    f"{option('visit', 'none')}."
                )
        return cls(cohort.age, None, people)

    def baseline(self, *, is_common: bool) -> Flags:
        """Each subject's first visit; in a trial, the study's first, or everything up to its time 0."""
        firsts = pd.Series(self.times).groupby(self.people).transform("min").to_numpy()
        if is_common and self.column is not None:
            common: Flags = self.times <= max(float(self.times.min()), 0.0)
            if len(np.unique(self.people[common])) >= LEAST_AT_FIRST * (self.people.max() + 1) and not common.all():
                return common
        return np.asarray(self.times == firsts)

    def elapsed(self, age: Floats) -> Floats:
        """A clock that runs between the visits: the age, unless that is the one at enrolment."""
        is_fixed = pd.Series(age).groupby(self.people).nunique().max() < 2
        if not is_fixed:
            return age
        return self.times if np.isfinite(self.times).all() else 1.0 * np.unique(self.times, return_inverse=True)[1]

    def __str__(self) -> str:
        if self.column is None:
            return "age"
        labels = as_text(self.column).iloc[np.argsort(self.times, kind="stable")].unique()
        return f"{self.column.name} ({listing(labels, 6)})"
