"""Tables with the features in rows."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from agesift.cohort._labels import as_text, folded, mostly_numbers
from agesift.cohort._matrix import InMemory, Matrix, Selection
from agesift.cohort._roles import PROBE, is_identifier_heading, role_of
from agesift.io._feature_names import named
from agesift.io._table import Request, Table, matrix_table

# The rows that describe the samples lie among the first or the last this many.
MOST_DESCRIBING_ROWS = 60
# What Illumina's software and GEO's files put among the samples' columns.
BESIDE_A_SAMPLE = re.compile(
    r"detection|p.?val|^$|^(?:index|chr(?:omosome)?|mapinfo|pos(?:ition)?|start|end)$", re.IGNORECASE
)


def turned(table: Table, samples: Sequence[int], request: Request) -> Table:
    """The other columns annotate the features, unless they hold further numbers."""
    taken = set(samples)
    others = [k for k in range(len(table.names)) if k not in taken]
    wanted = folded(request.feature_names or "")
    annotating = [
        k
        for k in others
        if (k in table.own and (k == 0 or not table.is_numeric(k)))
        or is_identifier_heading(table.names[k])
        or (wanted and folded(table.names[k]) == wanted)
    ]
    annotation = pd.DataFrame({k: table.cells(k) for k in annotating}, table.rows)
    names, about = named(annotation.rename(columns=lambda k: table.names[k]), request.feature_names)
    columns = np.array(samples)
    matrix: Matrix
    if any(k in table.own for k in samples):
        matrix = InMemory(table.values(columns).read(slice(None)).T)
    else:
        matrix = Selection(table.matrix.transposed(), np.arange(len(table.rows)), table.places[columns])
    result = matrix_table([table.names[k] for k in samples], names, matrix, table.missing)
    result = replace(result, left_out=table.left_out, notes=table.notes, about=about, zero_is_gap=table.zero_is_gap)
    unused = (table.names[k] for k in sorted(set(others) - set(annotating)) if table.names[k])
    return result.leaving_out("column", "not a sample", unused)


def _age_row(table: Table, age: str) -> tuple[int, int] | None:
    """The column of names that has the age among them, and the age's row."""
    for column in sorted(table.own)[:3]:
        for row in np.flatnonzero(table.text(column).str.casefold() == folded(age))[:1]:
            return column, int(row)
    return None


def _has_ages_in_header(table: Table, age: str) -> bool:
    return folded(table.names[0]) == folded(age) and not table.is_numeric(0) and mostly_numbers(table.names[1:])


def _describing_rows(table: Table, labels: int, samples: Sequence[int], age_row: int, request: Request) -> pd.DataFrame:
    """By their position, with a column for each sample: the ages, and the rows with text or a design name."""
    count = len(table.rows)
    ends = np.unique(np.r_[: min(MOST_DESCRIBING_ROWS, count), max(count - MOST_DESCRIBING_ROWS, 0) : count, age_row])
    head = table.take(ends)
    cells = pd.DataFrame({k: as_text(head.settled(k)).mask(head.text(k).isna()) for k in samples}).set_axis(ends)
    describing = [
        row == age_row or role_of(name) is not None or request.is_label(1, name) or _is_text(cells.loc[row])
        for row, name in zip(ends, head.text(labels).fillna("?"), strict=True)
    ]
    return cells[describing]


def _is_text(cells: "pd.Series[str]") -> bool:
    entries = cells.dropna().unique()
    return bool(len(entries)) and not mostly_numbers(entries)


def with_samples_in_rows(table: Table, age: str, request: Request) -> Table:
    """Turns a table that has a row of ages in place of a column."""
    if _has_ages_in_header(table, age):
        sheet = pd.DataFrame({table.names[0]: table.names[1:]})
        numbered = replace(table, names=["", *(f"column {k}" for k in range(2, len(table.names) + 1))])
        values = turned(numbered, range(1, len(table.names)), request)
    elif age in table.finder or (found := _age_row(table, age)) is None:
        return table
    else:
        labels, age_row = found
        ages = table.take(np.array([age_row]))
        samples = [
            k
            for k, name in enumerate(table.names)
            if k != labels and (ages.text(k).notna().all() or (name and table.is_numeric(k) and k > labels))
        ]
        rows = _describing_rows(table, labels, samples, age_row, request)
        sheet = rows.T.set_axis(table.text(labels).iloc[rows.index].fillna(""), axis=1).reset_index(drop=True)
        values = turned(table.take(np.setdiff1d(np.arange(len(table.rows)), rows.index)), samples, request)
    ids = values.text(0).to_numpy()
    return values.only(range(1, len(values.names))).described_by(Table.of(sheet.set_axis(ids), request))


def with_probes_in_columns(table: Table, age: str, request: Request, markers: Sequence[str]) -> Table:
    """Turns a table without ages whose rows are named like probes, or like these markers."""
    if age in table.finder or _has_ages_in_header(table, age) or _age_row(table, age):
        return table
    known = set(map(folded, markers))
    for column in sorted(table.own)[:3]:
        names = table.text(column).dropna()
        if names[:MOST_DESCRIBING_ROWS].map(PROBE.fullmatch).notna().mean() > 1 / 2 or (
            known.isdisjoint(map(folded, table.names)) and names.str.casefold().isin(known).sum() > len(known) / 2
        ):
            numbers = (k for k in range(len(table.names)) if k != column and table.is_numeric(k))
            return turned(table, [k for k in numbers if not BESIDE_A_SAMPLE.search(table.names[k])], request)
    return table
