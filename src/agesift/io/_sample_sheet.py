"""A matrix and its sample sheet, joined by ID in whichever orientation the IDs match."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import folded, label_key
from agesift.cohort._matrix import InMemory, Selection
from agesift.cohort._record import LeftOut
from agesift.cohort._roles import role_of
from agesift.io._table import Table, matrix_table

# Of the text columns that could hold IDs, this many are tried.
MOST_TRIED = 30


def id_columns(table: Table, named: str | None) -> list[int]:
    """The columns that may hold sample IDs, the likeliest first."""
    if named and named in table.finder:
        return [table.finder.find(named, "id")]
    return sorted(table.own, key=lambda k: (role_of(table.names[k]) != "sample", k))[:MOST_TRIED]


def turned(table: Table, labels: int, samples: Sequence[int]) -> Table:
    """For a table with features in rows, which the column `labels` names."""
    columns = np.array(samples)
    values = table.values(columns)
    if any(k in table.own for k in samples):
        matrix = InMemory(values.read(slice(None)).T)
    else:
        matrix = Selection(table.matrix.transposed(), np.arange(len(table.rows)), table.places[columns])  # type: ignore[assignment]
    names = table.cells(labels).fillna("").astype(str).str.split().str.join(" ")
    return replace(
        matrix_table([table.names[k] for k in samples], list(names), matrix, table.missing), left_out=table.left_out
    )


def _keys(ids: "pd.Series[Any]", exact: bool) -> "pd.Series[Any]":
    return ids.astype(object) if exact else ids.astype(object).map(label_key, na_action="ignore")


def _matches(first: "pd.Series[Any]", second: "pd.Series[Any]") -> int:
    return len(set(_keys(first.dropna(), False)) & set(_keys(second.dropna(), False)))


def joined(data: Table, sheet: Table, id_name: str | None) -> Table:
    if id_name and id_name not in data.finder:
        sheet.finder.find(id_name, "id")
    listed = {k: sheet.text(k) for k in id_columns(sheet, id_name)}
    # None stands for the header.
    sides: dict[int | None, pd.Series[Any]] = {k: data.text(k) for k in id_columns(data, id_name)}
    sides[None] = pd.Series([name or None for name in data.names], dtype=object)
    counts = {(k, side): _matches(ids, found) for k, ids in listed.items() for side, found in sides.items()}
    (column, side), count = max(counts.items(), key=lambda item: item[1])
    if not count or 2 * listed[column].nunique() < len(sheet.rows):
        raise InputError(
            f"No sample ID matches. The sample sheet has {listing(next(iter(listed.values())).dropna(), 3)}; the "
            f"data's columns are {listing(data.names[1:], 3)} and its rows "
            f"{listing(next(iter(sides.values())).dropna(), 3)}. "
            f"Make them the same, or name the sheet's IDs with {option('id')}."
        )
    rivals = [other for other in sides if (other is None) != (side is None) and 2 * counts[column, other] > count]
    rows_are_samples = side is not None and role_of(data.names[side]) == "sample"
    if rivals and not rows_are_samples and counts[column, rivals[0]] > 1:
        raise InputError(
            "The sample sheet's IDs match both the rows and the columns of the data, so it is unclear which are the "
            "samples. Give the samples or the features other names."
        )
    if side is None:
        known = set(_keys(listed[column].dropna(), False))
        labels = min((k for k in data.own if label_key(data.names[k]) not in known), default=None)
        if labels is None:
            raise InputError("The samples are in columns, but no column names the features. Put their names first.")
        samples = [k for k, name in enumerate(data.names) if label_key(name) in known]
        others = tuple(
            name for k, name in enumerate(data.names) if name and k != labels and label_key(name) not in known
        )
        data, side = (
            turned(
                replace(data, left_out=_entry("column", "not a sample of the sample sheet", others)), labels, samples
            ),
            0,
        )
    return _by_row(data, side, sheet, column)


def _entry(kind: str, reason: str, names: Sequence[str]) -> tuple[LeftOut, ...]:
    return (LeftOut(kind, reason, tuple(names)),) if len(names) else ()


def _by_row(data: Table, side: int, sheet: Table, column: int) -> Table:
    own, listed = data.text(side), sheet.text(column)
    # Letter case counts only if it tells samples apart.
    exact = any(_keys(ids, False).nunique() < ids.nunique() for ids in (own, listed))
    own_keys, keys = _keys(own, exact), _keys(listed, exact)
    shared = set(own_keys.dropna()) & set(keys.dropna())
    for where, ids in (("data", own_keys), ("sample sheet", keys)):
        for row in np.flatnonzero(ids.duplicated() & ids.isin(shared))[:1]:
            raise InputError(
                f"The sample ID '{(own if ids is own_keys else listed).iloc[row]}' is repeated in the {where}. "
                "Keep one of each."
            )
    found, unlisted = own_keys.isin(shared).to_numpy(), ~keys.isin(shared).to_numpy()
    left_out = _entry("sample", "not in the sample sheet", list(own[~found].fillna("no ID")))
    left_out += _entry("sample", "in the sample sheet only", list(listed[unlisted].fillna("no ID")))
    rows = pd.Series(np.arange(len(keys)), keys)[~unlisted].loc[own_keys[found]].to_numpy()
    data, sheet = data.take(np.flatnonzero(found)), sheet.take(rows)

    # The IDs go first, where they name the samples.
    order = [column, *(k for k in range(len(sheet.names)) if k != column)]
    sheet = _only(sheet, order)
    doubles = {k for k in _doubled(data, sheet) if k != side}
    data = _only(data, [k for k in range(len(data.names)) if k != side and k not in doubles])
    return replace(
        data, left_out=data.left_out + left_out, settings={**data.settings, "id": sheet.names[0]}
    ).described_by(sheet)


def _doubled(data: Table, sheet: Table) -> list[int]:
    """The data's columns that the sheet has too. They must agree."""
    listed = {folded(name): k for k, name in enumerate(sheet.names) if name}
    doubles = [(k, listed[folded(name)]) for k, name in enumerate(data.names) if folded(name) in listed]
    for own, other in doubles:
        first, second = (_keys(table.text(k), False).to_numpy() for table, k in ((data, own), (sheet, other)))
        if ((first != second) & pd.notna(first) & pd.notna(second)).any() and other:
            raise InputError(
                f"The data and the sample sheet both have '{data.names[own]}', with different values. Rename one."
            )
    return [own for own, _ in doubles]


def _only(table: Table, columns: list[int]) -> Table:
    own = {new: table.own[old] for new, old in enumerate(columns) if old in table.own}
    described = range(sum(old in table.described for old in columns))
    return replace(
        table, names=[table.names[k] for k in columns], places=table.places[columns], own=own, described=described
    )
