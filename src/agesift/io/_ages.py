"""The column of ages."""

import re
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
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


def _middles(entries: Sequence[str], name: str) -> dict[str, float]:
    """Bins such as 60-69 and 70-79 hold completed years, so they end at 70 and 80. An open bin is as wide as most."""
    bounds = {}
    for entry in entries:
        numbers = [float(number) for number in re.findall(r"\d+(?:\.\d+)?", entry)]
        if not (BINNED.fullmatch(entry) or CAPPED.fullmatch(entry)):
            raise InputError(f"'{name}' has '{entry}', which is no bin of ages such as 60-69. Correct it.")
        if re.fullmatch(r"\d+0s", entry):
            numbers.append(numbers[0] + 9)
        bounds[entry] = numbers
    closed = [pair for pair in bounds.values() if len(pair) == 2]
    if not closed:
        raise InputError(f"'{name}' has only open bins, such as '{entries[0]}', which have no middle.")
    completed = 0.0 if {low for low, _ in closed} & {high for _, high in closed} else 1.0
    width = float(np.median([high + completed - low for low, high in closed]))
    lowest = min(low for low, _ in closed)
    return {
        entry: (sum(pair) + completed) / 2 if len(pair) == 2 else pair[0] + width / 2 * (1 if pair[0] > lowest else -1)
        for entry, pair in bounds.items()
    }


def read_ages(table: Table, column: int, *, bins: bool = False) -> "pd.Series[float]":
    """Numbers, or numbers that all carry one unit, as in '32 years'; with `bins`, the middles of bins."""
    if table.holds_numbers(column) and not bins:
        return table.numbers(column)
    name, text = table.names[column], table.text(column)
    entries = text.dropna().drop_duplicates()
    if bins:
        return text.map(_middles(list(entries), name)).astype(float)
    for pattern, cause, fix in (
        (BINNED, "binned", f"Give exact ages, or pass {option('age_bins', True)} to take each bin at its middle."),
        (CAPPED, "top-coded or cut off", "Give exact ages, or leave those samples out with {}."),
    ):
        for row, cell in entries[entries.map(pattern.fullmatch).notna()].head(1).items():
            way_on = fix.replace("{}", option("missing", [cell]))
            raise InputError(f"The ages are {cause}: '{name}' has the text '{cell}' in row {row}. {way_on}")
    matches = [WITH_UNIT.fullmatch(entry) for entry in entries]
    if len({match and match[2][0].lower() for match in matches}) == 1 and matches[0]:
        bare = text.map({match[0]: match[1] for match in matches if match})
        table = replace(table, own={**table.own, column: bare})
    return table.numbers(column)
