"""A file's cells before their columns have roles."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from agesift.errors import InputError, listing

MISSING = ("", "NA", "N/A", "n/a", "na", "NaN", "nan", "NAN", "NULL", "null", "<NA>", "#N/A", ".")
NUMBER_LIKE = re.compile(r"[-+\u2212<>]?[\d.,'\u2019\s]*\d(?:[eE][-+]?\d+)?\s?%?")


def folded(name: str) -> str:
    """A name without its letter case, its padding and the variants of its characters."""
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


def find_column(names: Sequence[str], wanted: str, option: str) -> int:
    """The position of a column, in any letter case unless that is ambiguous."""
    if not wanted.strip():
        raise InputError(f"{option} needs the name of a column.")
    matches = [k for k, name in enumerate(names) if name == wanted]
    matches = matches or [k for k, name in enumerate(names) if folded(name) == folded(wanted)]
    if len(matches) > 1:
        raise InputError(
            f"{option} '{wanted}' could be any of the columns {listing(k + 1 for k in matches)} "
            f"({listing(names[k] for k in matches)}). Give them different names."
        )
    if not matches:
        similar = [name for name in names if folded(wanted) in folded(name)]
        similar = sorted(similar, key=lambda name: not folded(name).startswith(folded(wanted)))
        similar = similar or get_close_matches(wanted, names[:2000], 3)
        hint = f" Similar names: {listing(similar, 3)}." if similar else ""
        raise InputError(
            f"There is no column '{wanted}'. Name the right one with {option}.{hint} "
            f"The columns are {listing(names, 8)}."
        )
    return matches[0]


def find_columns(names: Sequence[str], wanted: Sequence[str], option: str) -> list[int]:
    """The positions of many columns, each once. All that are absent are named together."""
    places = defaultdict(list)
    for k, name in enumerate(names if wanted else ()):
        places[folded(name)].append(k)
    absent = [name for name in wanted if folded(name) not in places]
    if len(absent) > 1:
        raise InputError(
            f"{len(absent):,} columns are not in the file: {listing(absent, 20)}. Name them with {option}."
        )
    found = (places.get(folded(name), []) for name in wanted)
    return list(
        dict.fromkeys(
            matches[0] if len(matches) == 1 else find_column(names, name, option)
            for name, matches in zip(wanted, found, strict=True)
        )
    )


@dataclass(frozen=True)
class Table:
    """`cells` has the columns' positions as its labels, and the rows' numbers in the file as its index."""

    names: list[str]
    cells: pd.DataFrame
    decimal: str
    missing: Collection[str]
    sha256: str

    @cached_property
    def parsed_as_numbers(self) -> list[bool]:
        return [dtype.kind in "fiu" for dtype in self.cells.dtypes]

    def text(self, column: int) -> "pd.Series[Any]":
        """A column's cells without padding, and NaN where they are missing."""
        text = self.cells[column].astype("str").str.strip()
        return text.mask(text.isin(self.missing))

    def numbers_where_possible(self, column: int) -> "pd.Series[float]":
        if self.parsed_as_numbers[column]:
            return self.cells[column].astype(float)
        text = self.text(column).str.replace("\N{MINUS SIGN}", "-")
        if self.decimal == ",":
            text = text.mask(text.str.contains(".", regex=False, na=False)).str.replace(",", ".")
        return pd.to_numeric(text, errors="coerce").astype(float)

    def is_numeric(self, column: int) -> bool:
        """Whether at least half of the different entries look like numbers, readable or not."""
        if self.parsed_as_numbers[column]:
            return True
        entries = self.text(column).dropna().unique()
        return 2 * sum(NUMBER_LIKE.fullmatch(entry) is not None for entry in entries) >= len(entries)

    def numbers(self, column: int, other_fix: str = "") -> "pd.Series[float]":
        """A column that must hold nothing but numbers and gaps."""
        numbers = self.numbers_where_possible(column)
        if not self.parsed_as_numbers[column]:
            text = self.text(column)
            unreadable = text[text.notna() & numbers.isna()]
            if len(unreadable):
                cell, more = unreadable.iloc[0], len(unreadable) - 1
                raise InputError(
                    f"Column '{self.names[column]}' has the text '{cell}' in row {unreadable.index[0]}"
                    f"{f' (and text in {more:,} more rows)' if more else ''}, where a plain number is needed. "
                    f"Correct it, or declare it missing with --missing '{cell}'{other_fix}."
                )
        for row in numbers.index[np.isinf(numbers.to_numpy())][:1]:
            raise InputError(
                f"Column '{self.names[column]}' is infinite in row {row}, as a logarithm of 0 would be. Correct it, "
                "or declare it missing with --missing Inf,-Inf."
            )
        return numbers
