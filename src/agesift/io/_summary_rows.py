"""Rows that hold the others' total or mean, and are no samples."""

import re
import warnings
from typing import Any

import numpy as np
import pandas as pd

from agesift.cohort._roles import role_of
from agesift.io._table import Table
from agesift.stats._arrays import Flags, Floats

_PLAIN = r"(?:sub ?)?totals?|means?|averages?|avg|median|st(?:an)?d(?:ard)?\.? ?(?:dev(?:iation)?|err(?:or)?)|stdev|sem"
_STRONG = rf"(?:{_PLAIN}|variance|minimum|maximum)"
LABEL = re.compile(rf"(?:[\w.+-]+ ){{0,2}}{_STRONG}(?:[.:]|[ (].*)?|sum(?::| \D*)?", re.IGNORECASE)
# These could be an animal's name or a code, so they count only beside another summary, or if the values bear them out.
DOUBTFUL = re.compile(
    r"(?:s\.?[de]\.?|std|cv ?%?|% ?cv|min|max|n|count|range|iqr|var|q[13]|\d\d%)(?::| ?\(.*\)| \d+ \w+| \D+)?",
    re.IGNORECASE,
)
STATISTICS = (
    np.nansum,
    np.nanmean,
    np.nanmedian,
    np.nanmin,
    np.nanmax,
    lambda values, axis: np.nanstd(values, axis, ddof=1),
)
LAST_ROWS, COMPARED_COLUMNS, FEWEST_COLUMNS, FEWEST_ROWS = 10, 10, 3, 6
# What rounding to three digits leaves.
TOLERANCE = 5e-3
# The share of the columns that must agree; and without a label, their least number and their distance in SDs.
AGREEING, FEWEST_UNLABELLED, NEAR_MEAN = 0.8, 5, 0.02


def _is_statistic(row: Floats, others: Floats, *, labelled: bool) -> bool:
    """Without a label, only a sum or a mean counts, and only where a sample would not be as near to it."""
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        spread = np.nanstd(others, axis=0)
        expected = np.array([statistic(others, axis=0) for statistic in STATISTICS[: None if labelled else 2]])
    reach = np.minimum(TOLERANCE * np.abs(expected), np.inf if labelled else NEAR_MEAN * spread)
    agreeing = np.count_nonzero((np.abs(row - expected) <= reach) & (spread > 0), axis=1).max()
    needed = max(AGREEING * np.count_nonzero(spread > 0), FEWEST_COLUMNS if labelled else FEWEST_UNLABELLED)
    return bool(agreeing >= needed)


def _matching(labels: "pd.Series[str]", pattern: re.Pattern[str]) -> Flags:
    if not labels.count():
        return np.zeros(len(labels), dtype=bool)
    return labels.str.fullmatch(pattern.pattern, case=False, na=False).to_numpy()


def _labels(table: Table, age: str) -> "pd.Series[str]":
    """What stands where a row's name would: in a column of IDs or of ages, or the first one if it hardly repeats."""
    labels: pd.Series[Any] = pd.Series(np.nan, table.rows, dtype=str)
    for k in sorted(table.own)[: 3 * COMPARED_COLUMNS]:
        if table.holds_numbers(k):
            continue
        names_rows = role_of(table.names[k]) in ("sample", "subject", "row number") or table.names[k].casefold() == age
        if names_rows or (k == 0 and 2 * table.text(k).nunique() > len(table.rows)):
            text = table.text(k)
            labels = labels.mask(labels.isna() | _matching(text, LABEL), text)
    return labels


def without_summaries(table: Table, age: str) -> Table:
    labels, count = _labels(table, age.casefold()), len(table.rows)
    summary, doubtful = _matching(labels, LABEL).copy(), _matching(labels, DOUBTFUL)
    runs = np.cumsum(~(summary | doubtful))
    summary |= doubtful & np.isin(runs, runs[summary])
    places = table.places[table.places >= 0][:COMPARED_COLUMNS]
    tail = count
    while tail > max(count - LAST_ROWS, FEWEST_ROWS) and (
        summary[tail - 1] or doubtful[tail - 1] or pd.isna(labels.iloc[tail - 1])
    ):
        tail -= 1
    unsettled = [row for row in range(tail, count) if not summary[row] and (doubtful[row] or row == count - 1)]
    if unsettled and len(places) >= FEWEST_COLUMNS:
        values = table.matrix.read(places).astype(float)
        for row in unsettled:
            others = values[:row][~summary[:row]]
            summary[row] = _is_statistic(values[row], others, labelled=bool(doubtful[row]))
    if not summary.any() or summary.mean() > 2 / 3:
        return table
    names = [label or f"row {row}" for row, label in labels[summary].fillna("").items()]
    return table.take(np.flatnonzero(~summary)).leaving_out("row", "a summary of the others", names)
