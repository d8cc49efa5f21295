"""Each column's role, from the options, and the cohort that results."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._options import refuse_unused
from agesift.cohort._choices import accepted
from agesift.cohort._cohort import Cohort
from agesift.cohort._independence import check_visit_ages
from agesift.cohort._inputs import Labelled
from agesift.cohort._labels import folded, label_key
from agesift.cohort._record import Cells, Source
from agesift.io._ages import read_ages
from agesift.io._columns import identifiers, split_columns, variable
from agesift.io._impostors import impostors
from agesift.io._options import Chosen, ReadOptions
from agesift.io._outcome import days_between, events
from agesift.io._single_cells import check_not_cells
from agesift.io._survey import FIX
from agesift.io._table import Table
from agesift.io._visits import check_independence, numeric_columns
from agesift.stats._arrays import Floats

# The options that say what a file's columns are, which a converted file carries.
CARRIED = (
    *("age", "id", "subject", "related", "age_range", "age_scale", "transform", "by", "age_unit", "score"),
    *("covariates", "categorical", "time", "time_unit", "event", "event_value"),
    *("min_reads", "accept", "age_bins", "entry", "exit", "weights", "strata", "psu"),
)
# Each of these qualifies another option, and gives way with it.
QUALIFIES = {"categorical": "covariates", "time_unit": "time", "event_value": "event", "min_reads": "transform"}


def _with_carried(options: ReadOptions, settings: Mapping[str, Any]) -> ReadOptions:
    """An option that is given takes the place of the carried one. An empty text cancels it."""
    given = options.given()
    carried = {
        name: settings[name]
        for name in CARRIED
        if settings.get(name) not in (None, "", []) and QUALIFIES.get(name) not in given
    }
    if "categorical" in carried:
        given["categorical"] = [*carried["categorical"], *given.get("categorical", ())]
    cancelled = {name: None for name in CARRIED if given.get(name) == "" and name != "age"}
    return ReadOptions(**carried | given | cancelled)


class Assignment:
    def __init__(self, table: Table, options: ReadOptions, chosen: Chosen | None) -> None:
        self.table, self.options = table, _with_carried(options, table.settings)
        options, finder = self.options, table.finder
        # Some clocks can be applied without ages.
        has_default_age = options.age is None and (not chosen or "age" in finder)
        self._age = self._find("age" if has_default_age else options.age, "age")
        self._ages = pd.Series(np.nan, table.rows)
        if self._age is not None:
            self._ages = read_ages(table, self._age, bins=bool(options.age_bins))
        if "cells" not in accepted(options.accept) and not chosen:
            check_not_cells(table, self._ages)
        independent = folded(options.subject or "") == "none"
        self._subject = self._find(None if independent else options.subject, "subject")
        self._related = self._find(options.related, "related")
        self._group = self._find(options.by, "by")
        self._time, self._event = self._find(options.time, "time"), self._find(options.event, "event")
        self._dates = [self._find(options.entry, "entry"), self._find(options.exit, "exit")]
        self._survey = {name: self._find(getattr(options, name), name) for name in ("weights", "strata", "psu")}
        self._categorical = self._find_all("categorical")
        self._covariates = list(dict.fromkeys(self._find_all("covariates") + self._categorical))
        self._scores, excluded = self._find_all("score"), self._find_all("exclude")
        features = None if options.features is None else self._find_all("features")
        if chosen:
            features = chosen.pick(table.names)
        elif features is None and table.settings.get("all_features"):
            features = list(range(len(table.described), len(table.names)))
        taken = self._roles(features or [])
        unavailable = {*taken, *excluded}
        if independent:
            named_id = (k for k in table.own if folded(table.names[k]) == "id")
            unavailable |= {k for k in named_id if not table.text(k).dropna().is_unique}
        self.id_column = identifiers(table, self._find(options.id, "id"), self._subject, unavailable)
        if options.subject is None:
            check_independence(table, taken, self._ages)
        # A clock's results are like ages at the visits by design.
        elif self._subject is not None and self._age is not None and not (chosen or self._scores):
            subjects = table.text(self._subject).map(label_key, na_action="ignore")
            others = numeric_columns(table, (self._subject, self._age))
            check_visit_ages(table.names[self._age], self._ages, subjects, others)
        rows = "row " + table.rows.astype(str).to_series(index=table.rows)
        self.samples = pd.Index(rows if self.id_column is None else table.text(self.id_column).fillna(rows))
        self.used_columns = {column for column, role in taken.items() if role != "a feature"} | (
            {self.id_column} - {None}
        )
        self._lengths, self._time_unit = self._follow_up()
        self._ends = None if self._event is None else events(table, self._event, options.event_value).to_numpy()
        outcome = None if self._lengths is None or self._ends is None else (self._lengths, self._ends)
        finder_of_impostors = partial(impostors, age=self._ages.to_numpy(), outcome=outcome)
        self.columns = split_columns(table, self.used_columns, features, excluded, chosen, finder_of_impostors)

    def _follow_up(self) -> tuple[Floats | None, str | None]:
        """Its lengths, and their unit."""
        options, (entry, exit) = self.options, self._dates
        if self._event is None:
            refuse_unused("without an outcome", event_value=options.event_value)
        if (entry is None) != (exit is None):
            raise InputError(f"Follow-up by dates needs both {option('entry')} and {option('exit')}.")
        if entry is not None and exit is not None:
            refuse_unused("beside dates", time=options.time, time_unit=options.time_unit)
            return days_between(self.table, entry, exit), "days"
        if self._time is not None and options.time_unit is None:
            raise InputError(f"Follow-up needs its unit. Set {option('time_unit')} to days, weeks, months or years.")
        return None if self._time is None else self.table.numbers(self._time).to_numpy(), options.time_unit

    def _find(self, name: str | None, keyword: str) -> int | None:
        return None if name is None else self.table.finder.find(name, keyword)

    def _find_all(self, keyword: str) -> list[int]:
        return self.table.finder.find_all(getattr(self.options, keyword) or (), keyword)

    def _roles(self, features: Sequence[int]) -> dict[int, str]:
        roles: dict[str, Sequence[int | None]] = {
            "the age": [self._age],
            "the subject": [self._subject],
            "the unit": [None if self._related in (self._subject, *self._covariates) else self._related],
            "the follow-up": [self._time],
            "the entry": self._dates[:1],
            "the exit": self._dates[1:],
            "the survey's design": [
                k
                for k in self._survey.values()
                if k not in (self._subject, self._related, self._group, *self._covariates)
            ],
            "the event": [self._event],
            "a covariate": self._covariates,
            "the group": [None if self._group in self._covariates else self._group],
            "a score": self._scores,
            "a feature": features,
        }
        taken: dict[int, str] = {}
        for role, columns in roles.items():
            for column in columns:
                if column is not None and taken.setdefault(column, role) != role:
                    raise InputError(f"'{self.table.names[column]}' cannot be both {taken[column]} and {role}.")
        return taken

    def _frame(self, columns: Sequence[int], read: Callable[[int], "pd.Series[Any]"]) -> pd.DataFrame:
        return pd.DataFrame({self.table.names[k]: read(k) for k in columns}, index=self.table.rows).set_axis(
            self.samples
        )

    def _column(self, column: int | None, read: Callable[[int], "pd.Series[Any]"]) -> "pd.Series[Any] | None":
        return None if column is None else self._frame([column], read).iloc[:, 0]

    def cohort(self, source: Source) -> Cohort:
        table, options, columns, ages = self.table, self.options, self.columns, self._ages
        # Without counts' library sizes, which take in every gene, the unfit columns have no use.
        used = columns.candidates if options.transform == "logcpm" else columns.features
        left_out, notes = (
            columns.left_out,
            table.notes + ("Took each bin of ages at its middle",) * bool(options.age_bins),
        )
        if options.transform == "logcpm":
            kept = {columns.names[k] for k in used}
            left_out = [entry for entry in left_out if entry.names[0] not in kept]
        annotations = columns.annotations.drop(columns=table.settings.get("unchecked", []), errors="ignore")
        cells = table.settings.get("cells")
        # Without subjects, the rows' independence was checked on more columns than the cohort gets.
        return Cohort(
            Labelled(table.values(used, FIX), self.samples, [columns.names[k] for k in used]),
            age=ages.rename("age" if self._age is None else table.names[self._age]).set_axis(self.samples),
            covariates=self._frame(self._covariates, lambda k: variable(table, k, k in self._categorical)),
            subject="none" if self._subject is None else table.text(self._subject).set_axis(self.samples),
            related=self._column(self._related, table.text),
            time=self._lengths,
            time_unit=self._time_unit,
            event=self._ends,
            weights=self._column(self._survey["weights"], table.numbers),
            strata=self._column(self._survey["strata"], table.text),
            psu=self._column(self._survey["psu"], table.text),
            group=self._column(self._group, lambda k: variable(table, k, True)),
            scores=self._frame(self._scores, table.numbers),
            age_unit=options.age_unit,
            age_scale=options.age_scale,
            age_range=options.age_range,
            transform=options.transform,
            min_reads=options.min_reads,
            annotations=annotations.set_axis(self.samples),
            feature_annotations=table.about,
            accept=options.accept,
            source=replace(source, left_out=(*table.left_out, *left_out), notes=notes, cells=cells and Cells(**cells)),
        )
