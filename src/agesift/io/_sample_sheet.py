"""A matrix and its sample sheet, joined by ID in whichever orientation the IDs match."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import folded, label_key
from agesift.cohort._roles import role_of
from agesift.io._options import ReadOptions
from agesift.io._orientation import turned
from agesift.io._sample_columns import with_maxquant_gaps, with_plain_ids, without_decoys
from agesift.io._table import Request, Table

# Of the text columns that could hold IDs, this many are tried.
MOST_TRIED = 30
SENTRIX = ("Sentrix_ID", "Sentrix_Position")
# A column of the sheet and one of the data, where None stands for the header.
Pair = tuple[int, int | None]


def id_columns(table: Table, named: str | None) -> list[int]:
    """The columns that may hold sample IDs, the likeliest first."""
    if named and named in table.finder:
        return [table.finder.find(named, "id")]
    return sorted(table.own, key=lambda k: (role_of(table.names[k]) != "sample", k))[:MOST_TRIED]


def with_array_names(sheet: Table, request: Request) -> Table:
    """Illumina's sheet has each array's name in two columns."""
    if not all(name in sheet.finder for name in SENTRIX):
        return sheet
    chip, position = (sheet.text(sheet.finder.find(name, "id")) for name in SENTRIX)
    return replace(
        sheet,
        names=[*sheet.names, "Sentrix barcode"],
        places=np.append(sheet.places, -1),
        own={**sheet.own, len(sheet.names): chip + "_" + position},
    )


def _keys(ids: "pd.Series[Any]", exact: bool) -> "pd.Series[Any]":
    return ids.astype(object) if exact else ids.astype(object).map(label_key, na_action="ignore")


def _distinct(ids: "pd.Series[Any]") -> set[str]:
    return set(map(label_key, ids.dropna().unique().tolist()))


def _matches(data: Table, sheet: Table, id_name: str | None) -> dict[Pair, int]:
    """For the sheet's columns that are distinct enough to be IDs."""
    listed = {k: _distinct(sheet.text(k)) for k in id_columns(sheet, id_name)}
    in_data = id_columns(data, id_name if id_name and id_name in sheet.finder else None)
    sides: dict[int | None, set[str]] = {k: _distinct(data.text(k)) for k in in_data}
    sides[None] = {label_key(name) for name in data.names if name}
    counts = {(k, side): len(ids & found) for k, ids in listed.items() for side, found in sides.items()}
    return {pair: count for pair, count in counts.items() if count and 2 * len(listed[pair[0]]) >= len(sheet.rows)}


def _no_match(data: Table, sheet: Table, id_name: str | None) -> InputError:
    listed, rows = (
        [name for k in id_columns(table, id_name)[:1] for name in table.text(k).dropna()] for table in (sheet, data)
    )
    return InputError(
        f"No sample ID matches. The sample sheet has {listing(listed, 3)}; the data's columns are "
        f"{listing(data.names[1:], 3)} and its rows {listing(rows, 3)}. Make them the same, or name the sheet's IDs "
        f"with {option('id')}."
    )


def joined(data: Table, sheet: Table, options: ReadOptions, request: Request) -> Table:
    if options.id and options.id not in data.finder:
        sheet.finder.find(options.id, "id")
    counts = _matches(data, sheet, options.id)
    for column in id_columns(sheet, options.id):
        if 2 * max(counts.values(), default=0) <= len(sheet.rows) and not any(side is None for _, side in counts):
            renamed = with_plain_ids(data, list(sheet.text(column).dropna())) if sheet.text(column).is_unique else data
            data, counts = renamed, counts if renamed is data else _matches(renamed, sheet, options.id)
    if not counts:
        raise _no_match(data, sheet, options.id)
    (column, side), count = max(counts.items(), key=lambda item: item[1])
    across = [n for (k, other), n in counts.items() if k == column and (other is None) != (side is None)]
    rows_are_samples = side is not None and role_of(data.names[side]) == "sample"
    if max(across, default=0) > max(count / 2, 1) and not rows_are_samples:
        raise InputError(
            "The sample sheet's IDs match both the rows and the columns of the data, so it is unclear which are the "
            "samples. Give the samples or the features other names."
        )
    if side is None:
        known = _distinct(sheet.text(column))
        samples = [k for k, name in enumerate(data.names) if label_key(name) in known]
        data, side = turned(without_decoys(with_maxquant_gaps(data, samples)), samples, request), 0
    by_subject = role_of(data.names[side]) == "subject" or folded(data.names[side]) == folded(options.subject or "?")
    return _by_row(data, side, sheet, column, by_subject=by_subject and not data.text(side).dropna().is_unique)


def _by_row(data: Table, side: int, sheet: Table, column: int, *, by_subject: bool) -> Table:
    """With `by_subject`, the sheet has a row for each subject, and the data several."""
    own, listed = data.text(side), sheet.text(column)
    # Letter case counts only if it tells samples apart.
    exact = any(_keys(ids, False).nunique() < ids.nunique() for ids in (own, listed)[by_subject:])
    own_keys, keys = _keys(own, exact), _keys(listed, exact)
    shared = set(own_keys.dropna()) & set(keys.dropna())
    for where, ids, cells in (("data", own_keys, own), ("sample sheet", keys, listed))[by_subject:]:
        for row in np.flatnonzero(ids.duplicated() & ids.isin(shared))[:1]:
            fix = f" If these are subjects, pass {option('subject', data.names[side])}." if ids is own_keys else ""
            raise InputError(f"The sample ID '{cells.iloc[row]}' is repeated in the {where}. Keep one of each.{fix}")
    found, unlisted = own_keys.isin(shared).to_numpy(), ~keys.isin(shared).to_numpy()
    data = data.leaving_out("sample", "not in the sample sheet", own[~found].fillna("no ID"))
    gone = {label_key(name) for entry in data.left_out if entry.kind == "sample" for name in entry.names}
    absent = (name for name in listed[unlisted].fillna("no ID") if label_key(name) not in gone)
    data = data.leaving_out("sample", "in the sample sheet only", absent)
    rows = pd.Series(np.arange(len(keys)), keys)[~unlisted].loc[own_keys[found]].to_numpy()
    data, sheet = data.take(np.flatnonzero(found)), sheet.take(rows)

    # The IDs go first, where they name the samples.
    sheet = sheet.only([column, *(k for k in range(len(sheet.names)) if k != column)])
    if by_subject:
        sheet = replace(sheet, names=[data.names[side], *sheet.names[1:]], rows=data.rows)
        sheet = replace(sheet, own={k: cells.set_axis(data.rows) for k, cells in sheet.own.items()})
    else:
        data = replace(data, settings={**data.settings, "id": sheet.names[0]})
    doubles = {side, *_doubled(data, sheet)}
    return data.only([k for k in range(len(data.names)) if k not in doubles]).described_by(sheet)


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
