"""The column of ages."""

import re
from dataclasses import replace

import pandas as pd

from agesift._errors import InputError, option
from agesift.io._table import Table

_NUMBER = r"\d+(?:[.,]\d+)?"
_INTERVAL = rf"[\[(\]]\s*-?{_NUMBER}\s*[,;]\s*\w+(?:\.\d+)?\s*[\])\[]"
BINNED = re.compile(rf"{_INTERVAL}|{_NUMBER}\s*(?:-|\u2013|to)\s*{_NUMBER}\D*|\d+0s", re.IGNORECASE)
_BEYOND = r"(?:[<>\u2264\u2265]=?|over|under|above)"
CAPPED = re.compile(rf"{_NUMBER}\s*(?:\+|(?:and|or) \w+)\D*|{_BEYOND}\s*{_NUMBER}\D*", re.IGNORECASE)
WITH_UNIT = re.compile(
    rf"({_NUMBER})\s*(y|yo|yrs?|years?|m|mos?|months?|w|wks?|weeks?|d|days?)(?: old)?", re.IGNORECASE
)


def read_ages(table: Table, column: int) -> "pd.Series[float]":
    """Numbers, or numbers that all carry one unit, as in '32 years'."""
    if table.holds_numbers(column):
        return table.numbers(column)
    name, text = table.names[column], table.text(column)
    entries = text.dropna().drop_duplicates()
    for pattern, cause, fix in (
        (BINNED, "binned", "Exact ages are needed: a bin's midpoint would invent a step at each of its edges."),
        (CAPPED, "top-coded or cut off", "Give exact ages, or leave those samples out with {}."),
    ):
        for row, cell in entries[entries.map(pattern.fullmatch).notna()].head(1).items():
            way_on = fix.format(option("missing", [cell]))
            raise InputError(f"The ages are {cause}: '{name}' has the text '{cell}' in row {row}. {way_on}")
    matches = [WITH_UNIT.fullmatch(entry) for entry in entries]
    if len({match and match[2][0].lower() for match in matches}) == 1 and matches[0]:
        bare = text.map({match[0]: match[1] for match in matches if match})
        table = replace(table, own={**table.own, column: bare})
    return table.numbers(column)
