"""`read`: from a file and its options to a cohort."""

import csv
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift.cohort import Cohort
from agesift.errors import InputError, about_file
from agesift.io.columns import check_independence, identifiers, split_columns, variable
from agesift.io.delimited import read_delimited
from agesift.io.outcome import events
from agesift.io.roles import role_of
from agesift.io.table import MISSING, Table, find_column, find_columns, folded
from agesift.record import Source
from agesift.units import follow_up_in_age_units

Names = str | Sequence[str]


@dataclass(frozen=True)
class Chosen:
    """Features that a function picks from the columns' names. `likely` names help to find the header."""

    pick: Callable[[Sequence[str]], list[int]]
    likely: Sequence[str]


@dataclass(frozen=True)
class _Options:
    age: str | None
    id: str | None
    subject: str | None
    covariates: list[str]
    categorical: list[str]
    features: list[str] | None
    exclude: list[str]
    age_range: str | None
    missing: list[str]
    by: str | None
    time: str | None
    time_unit: str | None
    event: str | None
    event_value: str | None
    age_unit: str | None
    score: list[str]


def read(
    path: str | PathLike[str],
    *,
    age: str | None = "age",
    id: str | None = None,
    subject: str | None = None,
    covariates: Names = (),
    categorical: Names = (),
    features: Names | Chosen | None = None,
    exclude: Names = (),
    age_range: str | tuple[float, float] | None = None,
    missing: Names = (),
    by: str | None = None,
    time: str | None = None,
    time_unit: str | None = None,
    event: str | None = None,
    event_value: str | float | None = None,
    age_unit: str | None = None,
    score: Names = (),
) -> Cohort:
    """Reads a CSV or TSV file, gzipped or not, with one row per sample.

    Columns are named in any letter case, in a list or in one string with commas between them. Whatever is
    not used is listed in the cohort's `left_out`.

    Parameters
    ----------
    age : The column of ages. None takes one called age if there is one, which is enough to apply some clocks.
    id : The column of sample IDs; by default one called sample or id.
    subject : The column that says whose sample a row is, or "none" to declare the rows independent.
    covariates : Columns to adjust for.
    categorical : Covariates whose numbers are codes for categories.
    features : The features; by default the numeric columns with more than two values and no design name.
    exclude : Columns that are not features.
    age_range : The lowest and highest age to keep, as a pair or as "LOW:HIGH".
    missing : Further cell texts that mean a missing value, such as "<LOD".
    by : A column of groups, such as sex, for analyses that treat them apart.
    time, time_unit : The column of follow-up from the subject's first row, in "days", "weeks", "months" or "years".
    event, event_value : The column that says how follow-up ended, and the value for death unless that is plain.
    age_unit : Needed with follow-up, unless the ages are plainly those of adults in years.
    score : Columns of clocks computed elsewhere, for `audit_clocks`.
    """
    options = _Options(
        age=age,
        id=id,
        subject=subject,
        covariates=list(dict.fromkeys(_names(covariates) + _names(categorical))),
        categorical=_names(categorical),
        features=None if features is None or isinstance(features, Chosen) else _names(features),
        exclude=_names(exclude),
        age_range=age_range if age_range is None or isinstance(age_range, str) else ":".join(map(str, age_range)),
        missing=_names(missing),
        by=by,
        time=time,
        time_unit=time_unit,
        event=event,
        event_value=None if event_value is None else str(event_value),
        age_unit=age_unit,
        score=_names(score),
    )
    labels = {folded(name) for name in (id, subject, by, *options.categorical) if name}

    def is_label(position: int, name: str) -> bool:
        return folded(name) in labels or (position == 0 and not name) or role_of(name) in ("sample", "subject")

    with about_file(path):
        chosen = features if isinstance(features, Chosen) else None
        anchors = (
            [age] if age is not None else ["age", "sample", *(chosen.likely if chosen else options.features or ())]
        )
        table = read_delimited(Path(path), anchors, {*MISSING, *options.missing}, is_label)
        return _cohort(table, options, chosen, Path(path).name)


def _names(names: Names) -> list[str]:
    given = next(csv.reader([names], skipinitialspace=True), []) if isinstance(names, str) else names
    return [str(name).strip() for name in given if str(name).strip()]


def _bounds(age_range: str) -> tuple[float, float]:
    try:
        low, high = age_range.split(":")
        bounds = float(low or "-inf"), float(high or "inf")
    except ValueError:
        bounds = (1.0, 0.0)
    if not bounds[0] <= bounds[1]:
        raise InputError(f"--age-range must be LOW:HIGH, such as 20:79, not '{age_range}'.")
    return bounds


def _cohort(table: Table, options: _Options, chosen: Chosen | None, file: str) -> Cohort:
    def find(names: Sequence[str | None], option: str) -> list[int]:
        return find_columns(table.names, [name for name in names if name], option)

    def find_one(name: str | None, option: str) -> int | None:
        return None if name is None else find_column(table.names, name, option)

    has_age = "age" in map(folded, table.names)
    age = find_one("age" if options.age is None and has_age else options.age, "--age")
    independent = folded(options.subject or "") == "none"
    subject, group = find_one(None if independent else options.subject, "--subject"), find_one(options.by, "--by")
    time, event = find_one(options.time, "--time"), find_one(options.event, "--event")
    covariates, categorical = find(options.covariates, "--covariates"), find(options.categorical, "--categorical")
    features = None if options.features is None else find(options.features, "--features")
    features = chosen.pick(table.names) if chosen else features
    scores, excluded = find(options.score, "--score"), find(options.exclude, "--exclude")
    roles: dict[str, Sequence[int | None]] = {
        "the age": [age],
        "the subject": [subject],
        "the follow-up": [time],
        "the event": [event],
        "a covariate": covariates,
        "the group": [None if group in covariates else group],
        "a score": scores,
        "a feature": features or [],
    }
    taken: dict[int, str] = {}
    for role, columns in roles.items():
        for column in columns:
            if column is not None and taken.setdefault(column, role) != role:
                raise InputError(f"'{table.names[column]}' cannot be both {taken[column]} and {role}.")

    unavailable = {*taken, *excluded}
    if independent:
        named_id = (k for k, name in enumerate(table.names) if folded(name) == "id")
        unavailable |= {k for k in named_id if not table.text(k).dropna().is_unique}
    id_column = identifiers(table, find_one(options.id, "--id"), subject, unavailable)
    if options.subject is None:
        check_independence(table, taken)
    rows = "row " + table.cells.index.astype(str).to_series(index=table.cells.index)
    index = pd.Index(rows if id_column is None else table.text(id_column).fillna(rows))

    ages = pd.Series(np.nan, index) if age is None else table.numbers(age).rename(table.names[age]).set_axis(index)
    bounds = _bounds(options.age_range or ":")
    if options.age_range and not ages.between(*bounds).any():
        raise InputError(f"No sample is within --age-range: the ages run from {ages.min():g} to {ages.max():g}.")
    follow_up = None
    if time is not None:
        follow_up = follow_up_in_age_units(
            table.numbers(time).to_numpy(), options.time_unit, ages.to_numpy(), options.age_unit
        )
    elif options.time_unit or options.event_value:
        raise InputError("--time-unit and --event-value need --time and --event.")

    def frame(columns: dict[str, "pd.Series[Any]"]) -> pd.DataFrame:
        return pd.DataFrame(columns, index=table.cells.index).set_axis(index)

    in_use = {column for column, role in taken.items() if role != "a feature"} | ({id_column} - {None})
    found = split_columns(table, in_use, features, excluded)
    return Cohort(
        found.values.set_axis(index),
        age=ages,
        covariates=frame({table.names[k]: variable(table, k, k in categorical) for k in covariates}),
        subject=None if subject is None else table.text(subject).set_axis(index),
        time=follow_up,
        event=None if event is None else events(table, event, options.event_value).to_numpy(),
        group=None if group is None else variable(table, group, True).rename(table.names[group]).set_axis(index),
        scores=frame({table.names[k]: table.numbers(k) for k in scores}),
        age_unit=options.age_unit,
        age_range=bounds,
        annotations=found.annotations.set_axis(index),
        source=Source(file, table.sha256, asdict(options), tuple(found.left_out)),
    )
