"""What the input says of each row beside its values, once checked; and which rows that leaves, in what order."""

from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._options import refuse_unused
from agesift.cohort import _follow_up as follow_up
from agesift.cohort._choices import age_bounds
from agesift.cohort._inputs import Labelled, Rows, finite_numbers, numbers_if_meant
from agesift.cohort._labels import as_labels, distinct_names, holds_labels, is_categorical
from agesift.cohort._sampling import Sampling
from agesift.stats._arrays import Flags, Floats, Indices
from agesift.stats._subjects import Subjects

OUTSIDE_RANGE = "outside the age range"


def name_of(given: Any, usual: str) -> str:
    return str(getattr(given, "name", None) or usual)


class Entries:
    """In the order of the input, with no row left out. `merged` tells of the labels that were taken as one."""

    def __init__(self, given: Labelled, age: Any, age_range: tuple[float, float] | str | None) -> None:
        self._given, self.inputs = given, Rows(given)
        self.index = pd.RangeIndex(given.matrix.shape[0]) if given.samples is None else given.samples
        self.samples = np.array([str(label) for label in self.index], dtype=object)
        self.age = finite_numbers(self.inputs.column(age, "age"), "age")
        lowest, highest = age_bounds(age_range)
        self.outside_range: Flags = (self.age < lowest) | (self.age > highest)
        known = ~np.isnan(self.age)
        if known.any() and self.outside_range[known].all():
            ages = f"{self.age[known].min():g} to {self.age[known].max():g}"
            raise InputError(f"No sample is within {option('age_range')}: the ages run from {ages}.")
        self.merged: list[str] = []
        self.outcome: tuple[Floats, Floats] | None = None
        self.sampling: Sampling | None = None

    def add_labels(self, subject: Any, related: Any, group: Any) -> None:
        self.subject = self._labels(subject, "subject")
        self.related = self._labels(related, "related")
        self.group = self._labels(group, "group")

    def add_tables(self, covariates: Any, annotations: Any, scores: Any) -> None:
        self.covariates = self._variables(covariates, "covariates")
        self.annotations = self._variables(annotations, "annotations")
        self.scores = self.inputs.table(scores, "scores")
        for name, column in self.covariates.select_dtypes("number").items():
            finite_numbers(column, f"covariate '{name}'")

    def add_outcome(self, time: Any, event: Any, time_unit: str | None, age_unit: str | None) -> None:
        if (outcome := follow_up.given_outcome(self._given, self.inputs, time, event)) is None:
            refuse_unused("without an outcome", time_unit=time_unit)
            return
        lengths, ends = outcome
        follow_up.check_outcome(lengths, ends, self.samples)
        lengths = follow_up.in_age_units(lengths, time_unit, age_unit)
        left, ends = follow_up.remaining(self.age, lengths, ends, self.subject)
        follow_up.check_exits(self.age, left, age_unit)
        self.outcome = left, ends

    def add_survey(self, weights: Any, strata: Any, psu: Any) -> None:
        given = {"strata": self._labels(strata, "strata"), "psu": self._labels(psu, "psu")}
        columns = {kind: column for kind, column in given.items() if column is not None}
        if weights is not None:
            numbers = finite_numbers(self.inputs.column(weights, "weights"), "weights")
            columns = {"weights": pd.Series(numbers, name=getattr(weights, "name", None))} | columns
        if not columns:
            return
        people = Subjects(np.arange(len(self.age)))
        for labels in (own for own in (self.subject, self.related) if own is not None):
            people = people.joined(pd.factorize(labels)[0])
        self.sampling = Sampling.of(columns, people.codes, self.samples)

    def _labels(self, given: Any, keyword: str) -> "pd.Series[Any] | None":
        if given is None:
            return None
        column = self.inputs.column(given, keyword)
        if column.dtype.kind in "iu":
            return column
        labels, merged = as_labels(column)
        self.merged += merged
        return labels

    def _variables(self, given: Any, keyword: str) -> pd.DataFrame:
        table = self.inputs.table(given, keyword).infer_objects()
        table.columns = pd.Index(distinct_names(list(table.columns)))
        for name in table.columns:
            if keyword == "covariates":
                table[name] = numbers_if_meant(table[name], name)
            if holds_labels(name, table[name]):
                table[name], merged = as_labels(table[name])
                self.merged += merged
        return table

    def lacking(self, group_name: str | None) -> dict[str, Flags]:
        """The rows without an entry that they need beside their age, by reason."""
        needed = [*self.covariates.items(), ("subject", self.subject), (group_name, self.group)]
        lacking = {f"no {name}": column.isna().to_numpy() for name, column in needed if column is not None}
        return lacking | (self.sampling.lacking() if self.sampling else {})

    def order(self, fingerprints: Indices) -> Indices:
        """By age, and then by whatever tells rows apart, so that it does not depend on the input's order."""
        # Labels break only the ties between identical rows, so renaming a category changes nothing.
        labels = [*(column for _, column in self.covariates.items()), self.subject, self.group, self.related]
        keys = [
            self.age,
            fingerprints,
            *(self.outcome or ()),
            *(self.scores.select_dtypes("number").to_numpy(float, na_value=np.nan).T),
            *([self.sampling.weights] if self.sampling else []),
            *(pd.factorize(_sortable(column), sort=True)[0] for column in labels if column is not None),
        ]
        return np.lexsort(keys[::-1])


def _sortable(column: "pd.Series[Any]") -> "pd.Series[Any]":
    return column.astype(str) if is_categorical(column) else column
