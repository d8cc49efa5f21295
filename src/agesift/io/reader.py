"""`read`: from a file and its options to a cohort."""

import csv
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from os import PathLike
from pathlib import Path

import pandas as pd

from agesift.cohort import Cohort
from agesift.errors import InputError, about_file
from agesift.io.columns import check_independence, identifiers, split_columns, variable
from agesift.io.delimited import read_delimited
from agesift.io.roles import role_of
from agesift.io.table import MISSING, Table, find_column, folded
from agesift.record import LeftOut, Source

Names = str | Sequence[str]


@dataclass(frozen=True)
class _Options:
    age: str
    id: str | None
    subject: str | None
    covariates: list[str]
    categorical: list[str]
    features: list[str] | None
    exclude: list[str]
    age_range: str | None
    missing: list[str]


def read(
    path: str | PathLike[str],
    *,
    age: str = "age",
    id: str | None = None,
    subject: str | None = None,
    covariates: Names = (),
    categorical: Names = (),
    features: Names | None = None,
    exclude: Names = (),
    age_range: str | tuple[float, float] | None = None,
    missing: Names = (),
) -> Cohort:
    """Reads a CSV or TSV file, gzipped or not, with one row per sample.

    Columns are named in any letter case, in a list or in one string with commas between them. Whatever is
    not used is listed in the cohort's `left_out`.

    Parameters
    ----------
    age : The column of ages.
    id : The column of sample IDs; by default one called sample or id.
    subject : The column that says whose sample a row is, or "none" to declare the rows independent.
    covariates : Columns to adjust for.
    categorical : Covariates whose numbers are codes for categories.
    features : The features; by default the numeric columns with more than two values and no design name.
    exclude : Columns that are not features.
    age_range : The lowest and highest age to keep, as a pair or as "LOW:HIGH".
    missing : Further cell texts that mean a missing value, such as "<LOD".
    """
    options = _Options(
        age=age,
        id=id,
        subject=subject,
        covariates=list(dict.fromkeys(_names(covariates) + _names(categorical))),
        categorical=_names(categorical),
        features=None if features is None else _names(features),
        exclude=_names(exclude),
        age_range=age_range if age_range is None or isinstance(age_range, str) else ":".join(map(str, age_range)),
        missing=_names(missing),
    )
    labels = {folded(name) for name in (id, subject, *options.categorical) if name}

    def is_label(position: int, name: str) -> bool:
        return folded(name) in labels or (position == 0 and not name) or role_of(name) in ("sample", "subject")

    with about_file(path):
        table = read_delimited(Path(path), age, {*MISSING, *options.missing}, is_label)
        return _cohort(table, options, Path(path).name)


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


def _cohort(table: Table, options: _Options, file: str) -> Cohort:
    def find(names: Sequence[str | None], option: str) -> list[int]:
        return list(dict.fromkeys(find_column(table.names, name, option) for name in names if name))

    age = find_column(table.names, options.age, "--age")
    independent = folded(options.subject or "") == "none"
    subject = next(iter(find([None if independent else options.subject], "--subject")), None)
    covariates, categorical = (
        find(options.covariates, "--covariates"),
        find(options.categorical, "--categorical"),
    )
    features = None if options.features is None else find(options.features, "--features")
    excluded = find(options.exclude, "--exclude")
    roles: dict[str, Sequence[int | None]] = {
        "the age": [age],
        "the subject": [subject],
        "a covariate": covariates,
        "a feature": features or [],
    }
    taken: dict[int, str] = {}
    for role, columns in roles.items():
        for column in columns:
            if column is not None and taken.setdefault(column, role) != role:
                raise InputError(f"'{table.names[column]}' cannot be both {taken[column]} and {role}.")

    unavailable = {*taken, *excluded}
    if independent:
        unavailable |= {k for k, name in enumerate(table.names) if folded(name) == "id"}
    id_column = identifiers(table, next(iter(find([options.id], "--id")), None), subject, unavailable)
    if options.subject is None:
        check_independence(table, taken)
    rows = "row " + table.cells.index.astype(str).to_series(index=table.cells.index)
    samples = rows if id_column is None else table.text(id_column).fillna(rows)

    ages = table.numbers(age)
    left_out = []
    if options.age_range:
        outside = ages.notna() & ~ages.between(*_bounds(options.age_range))
        if outside.all():
            raise InputError(f"No sample is within --age-range: the ages run from {ages.min():g} to {ages.max():g}.")
        if outside.any():
            left_out.append(LeftOut("sample", "outside --age-range", tuple(samples[outside])))
            table, ages, samples = (
                replace(table, cells=table.cells[~outside]),
                ages[~outside],
                samples[~outside],
            )

    in_use = {age, *covariates} | {column for column in (subject, id_column) if column is not None}
    columns_found = split_columns(table, in_use, features, excluded)
    adjustments = {table.names[k]: variable(table, k, k in categorical) for k in covariates}
    index = pd.Index(samples)
    return Cohort(
        columns_found.values.set_axis(index),
        age=ages.rename(table.names[age]).set_axis(index),
        covariates=pd.DataFrame(adjustments, index=table.cells.index).set_axis(index),
        subject=None if subject is None else table.text(subject).set_axis(index),
        annotations=columns_found.annotations.set_axis(index),
        source=Source(file, table.sha256, asdict(options), (*columns_found.left_out, *left_out)),
    )
