"""A file's columns before they have roles."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import MISSING, MISSING_NUMBER, as_text, folded, mostly_numbers
from agesift.cohort._matrix import InMemory, Matrix, Selection
from agesift.cohort._record import LeftOut
from agesift.stats._arrays import Floats, Indices

# Whether the column at a position, with a name, holds labels that must stay text, so that 007 is not 7.
IsLabel = Callable[[int, str], bool]


@dataclass(frozen=True)
class Request:
    """What a reader needs to know. The header is a row that holds one of the `anchors`, if any does."""

    anchors: Collection[str]
    is_label: IsLabel
    missing: Collection[str] = MISSING
    # The sheet, R object or layer, by its option.
    parts: Mapping[str, str] = field(default_factory=dict)
    # The column of the features' annotation that names them.
    feature_names: str | None = None
    # Whether only what describes the samples is wanted.
    is_sample_sheet: bool = False
    # A folder for the numbers of a text file that may not fit in memory.
    spool: Path | None = None
    jobs: int = 1


def choose_part(keyword: str, names: Collection[str], fitting: Sequence[str], wanted: str | None) -> str:
    """The sheet or object that was asked for, or else the only one that fits."""
    chosen = fitting if wanted is None else [name for name in names if folded(name) == folded(wanted)]
    if len(chosen) != 1:
        raise InputError(
            f"Name the {keyword} to read with {option(keyword)}. The file has "
            f"{listing(names, 12) or 'none that is a table'}."
        )
    return chosen[0]


class Names:
    """Finds columns in any letter case, unless that is ambiguous."""

    def __init__(self, names: Sequence[str]) -> None:
        self._names, self._folded = names, list(map(folded, names))

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._folded

    def find(self, wanted: str, keyword: str) -> int:
        return self.find_all([wanted], keyword)[0]

    def find_all(self, wanted: Sequence[str], keyword: str) -> list[int]:
        """Each position once. All columns that are absent are named together."""
        if not all(map(str.strip, wanted)):
            raise InputError(f"{option(keyword)} needs the name of a column.")
        keys, places = set(map(folded, wanted)), defaultdict(list)
        for k in (k for k, key in enumerate(self._folded if wanted else ()) if key in keys):
            places[self._folded[k]].append(k)
        if absent := [name for name in wanted if folded(name) not in places]:
            raise InputError(self._absence(absent, keyword))
        found = []
        for name in wanted:
            matches = [k for k in places[folded(name)] if self._names[k] == name] or places[folded(name)]
            if len(matches) > 1:
                raise InputError(
                    f"{option(keyword)} '{name}' could be any of the columns {listing(k + 1 for k in matches)} "
                    f"({listing(self._names[k] for k in matches)}). Give them different names."
                )
            found += matches
        return list(dict.fromkeys(found))

    def _absence(self, absent: list[str], keyword: str) -> str:
        if len(absent) > 1:
            return (
                f"{len(absent):,} columns are not in the file: {listing(absent, 20)}. Name them with {option(keyword)}."
            )
        key = folded(absent[0])
        similar = [name for name, other in zip(self._names, self._folded, strict=True) if key in other]
        similar = sorted(similar, key=lambda name: not folded(name).startswith(key))
        similar = similar or get_close_matches(absent[0], self._names[:2000], 3)
        hint = f" Similar names: {listing(similar, 3)}." if similar else ""
        elsewhere = f", or the file that has it with {option('sample_sheet')}" if keyword == "age" else ""
        return (
            f"There is no column '{absent[0]}'. Name the right one with {option(keyword)}{elsewhere}.{hint} "
            f"The columns are {listing(self._names, 8)}."
        )


@dataclass(frozen=True, kw_only=True)
class Table:
    """Columns of plain numbers lie in `matrix`, at their `places`. The others have the place -1, and lie in `own`.

    `rows` holds each row's number in the file. `described` are the columns that describe the samples and are no
    features by default, as those of a sample sheet. `settings` are options of `read` that the file carries.
    `about` is the features' annotation, by their names.
    """

    names: list[str]
    rows: "pd.Index[Any]"
    matrix: Matrix
    places: Indices
    own: Mapping[int, "pd.Series[Any]"]
    decimal: str = "."
    missing: Collection[str] = MISSING
    described: range = range(0)
    left_out: tuple[LeftOut, ...] = ()
    settings: Mapping[str, Any] = field(default_factory=dict)
    about: pd.DataFrame | None = None
    notes: tuple[str, ...] = ()
    # As a code for a gap, 0 applies to the features alone: it is also an age, and one of two sexes.
    zero_is_gap: bool = False

    @classmethod
    def of(cls, frame: pd.DataFrame, request: Request) -> "Table":
        """An index that is more than row numbers becomes a first column without a name, as in a CSV file."""
        numbered = frame.index.nlevels == 1 and frame.index.name is None and frame.index.dtype.kind in "iu"
        if not numbered:
            labels = (
                frame.index.set_names(range(frame.index.nlevels))
                .to_frame(index=False)
                .set_axis([name or "" for name in frame.index.names], axis=1)
            )
            frame = pd.concat([labels, frame.reset_index(drop=True)], axis=1)
        names = [" ".join(str(name).split()) for name in frame.columns]
        plain = np.array(
            [dtype.kind in "fiu" and not request.is_label(k, names[k]) for k, dtype in enumerate(frame.dtypes)],
            dtype=bool,
        )
        rows = pd.RangeIndex(1, len(frame) + 1)
        values = frame.loc[:, plain].to_numpy(dtype=float, na_value=np.nan)
        # R's NA is a NaN that sets off warnings.
        values = np.where(np.isnan(values), np.nan, values)
        own = {k: frame.iloc[:, k].set_axis(rows) for k in np.flatnonzero(~plain).tolist()}
        return cls(
            names=names, rows=rows, matrix=InMemory(values), places=places_of(plain), own=own, missing=request.missing
        )

    @cached_property
    def finder(self) -> Names:
        return Names(self.names)

    @cached_property
    def missing_numbers(self) -> Floats:
        """Codes such as -999. A text file's parser has taken them out already, but other formats hold numbers."""
        codes = pd.to_numeric(pd.Series(list(self.missing), dtype=object), errors="coerce")
        return codes.dropna().to_numpy(dtype=float)

    def cells(self, column: int) -> "pd.Series[Any]":
        if column in self.own:
            return self.own[column]
        return pd.Series(self.matrix.read(self.places[[column]])[:, 0], self.rows, dtype=float)

    def text(self, column: int) -> "pd.Series[Any]":
        """A column's cells without padding, and NaN where they are missing."""
        text = as_text(self.cells(column))
        return text.mask(text.isin(self.missing))

    def _number_text(self, column: int) -> "pd.Series[Any]":
        text = self.text(column)
        return text.mask(text.str.lower().isin(MISSING_NUMBER)).astype(object)

    def holds_numbers(self, column: int) -> bool:
        return column not in self.own or self.own[column].dtype.kind in "fiu"

    def is_factor(self, column: int) -> bool:
        """Whether the file itself says that the column holds categories, whatever their labels."""
        return column in self.own and isinstance(self.own[column].dtype, pd.CategoricalDtype)

    def is_numeric(self, column: int) -> bool:
        if self.holds_numbers(column):
            return True
        if self.is_factor(column):
            return False
        return mostly_numbers(self._number_text(column).dropna().unique()) or bool(self.text(column).isna().all())

    def numbers(self, column: int, other_fix: str = "") -> "pd.Series[float]":
        """A column that must hold nothing but numbers and gaps."""
        if self.holds_numbers(column):
            numbers = pd.Series(self.cells(column).to_numpy(dtype=float, na_value=np.nan), self.rows)
            numbers = numbers.mask(numbers.isin(self.missing_numbers))
        else:
            text = self._number_text(column)
            numbers = pd.to_numeric(text, errors="coerce").astype(float)
            if self.decimal != "." or numbers.count() < text.count():
                plain = _plain_numbers(text.fillna("").astype(object), self.decimal)
                numbers = pd.to_numeric(plain.astype(object), errors="coerce").astype(float)
            if len(unreadable := text[text.notna() & numbers.isna()]):
                cell, more = unreadable.iloc[0], len(unreadable) - 1
                raise InputError(
                    f"Column '{self.names[column]}' has the text '{cell}' in row {unreadable.index[0]}"
                    f"{f' (and text in {more:,} more rows)' if more else ''}, where a plain number is needed. "
                    f"Correct it, or declare it missing with {option('missing', [cell])}{other_fix}."
                )
        for row in numbers.index[np.isinf(numbers.to_numpy())][:1]:
            raise InputError(
                f"Column '{self.names[column]}' is infinite in row {row}, as a logarithm of 0 would be. Correct it, "
                f"or declare it missing with {option('missing', 'Inf,-Inf')}."
            )
        return numbers

    def values(self, columns: Indices, fix: str = "") -> Matrix:
        """Columns that must hold numbers, without reading those that plainly do."""
        places = self.places[columns]
        extra = {int(k): self.numbers(int(columns[k]), fix).to_numpy() for k in np.flatnonzero(places < 0)}
        chosen = Selection(self.matrix, places, extra=extra)
        codes = np.append(self.missing_numbers, [0.0] * self.zero_is_gap)
        return _WithoutCodes(chosen, codes) if len(codes) else chosen

    def take(self, rows: Indices) -> "Table":
        if np.array_equal(rows, np.arange(len(self.rows))):
            return self
        own = {column: cells.iloc[rows] for column, cells in self.own.items()}
        return replace(
            self, rows=self.rows[rows], own=own, matrix=Selection(self.matrix, np.arange(self.matrix.shape[1]), rows)
        )

    def only(self, columns: Sequence[int]) -> "Table":
        kept = np.array(columns, dtype=np.intp)
        own = {int(new): self.own[kept[new]] for new in np.flatnonzero(np.isin(kept, list(self.own)))}
        names, described = [self.names[k] for k in columns], range(np.count_nonzero(kept < len(self.described)))
        return replace(self, names=names, places=self.places[kept], own=own, described=described)

    def leaving_out(self, kind: str, reason: str, names: Iterable[object]) -> "Table":
        """With these in the account of what was left out, if there are any."""
        listed = tuple(map(str, names))
        return replace(self, left_out=(*self.left_out, LeftOut(kind, reason, listed))) if listed else self

    def noting(self, note: str) -> "Table":
        return replace(self, notes=(*self.notes, note))

    def described_by(self, sheet: "Table") -> "Table":
        """With the columns of a table of the same rows in front. Its numbers are read, as it may have other marks."""
        shift = len(sheet.names)
        own = {k: sheet.settled(k).set_axis(sheet.rows) for k in range(shift)}
        own |= {k + shift: cells.set_axis(sheet.rows) for k, cells in self.own.items()}
        return replace(
            self,
            names=sheet.names + self.names,
            rows=sheet.rows,
            places=np.append(np.full(shift, -1), self.places),
            own=own,
            described=range(shift + len(self.described)),
            left_out=self.left_out + sheet.left_out,
            notes=self.notes + sheet.notes,
        )

    def stored(self, column: int) -> "pd.Series[Any]":
        """A column that reads the same without this table's decimal mark and its texts for gaps."""
        return (
            self.numbers(column)
            if self.holds_numbers(column)
            else as_text(self.settled(column)).mask(self.text(column).isna())
        )

    def settled(self, column: int) -> "pd.Series[Any]":
        """A column that no longer depends on this table's decimal mark."""
        cells = self.cells(column)
        if self.decimal == "." or self.holds_numbers(column) or self.is_factor(column):
            return cells
        return as_text(cells).str.replace(r"^([-+]?\d+),(\d+)$", r"\1.\2", regex=True)


def _plain_numbers(text: "pd.Series[Any]", decimal: str) -> "pd.Series[Any]":
    """As Python writes them, or '' if the other mark makes one ambiguous."""
    other = "," if decimal == "." else "."
    text = text.map(lambda cell: unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-"))
    tail = rf"(?:{re.escape(decimal)}\d+)?"
    # 1,048 could be a decimal, unless the column also has 948, 1,048.5 or 1,048,000.
    certain = text.str.fullmatch(rf"-?(?:[1-9]\d\d{tail}|[1-9]\d{{0,2}}[{other}]\d{{3}}[.,]\d+)").any()
    grouping = " '\u2019" + other * bool(certain)
    grouped = text.str.fullmatch(rf"[-+]?[1-9]\d{{0,2}}(?:[{grouping}]\d{{3}})+{tail}")
    text = text.mask(grouped, text.str.replace(f"[{grouping}]", "", regex=True))
    return text.mask(text.str.contains(other, regex=False), "").str.replace(",", ".")


def places_of(in_matrix: np.ndarray) -> Indices:
    return np.where(in_matrix, np.cumsum(in_matrix) - 1, -1)


def matrix_table(samples: Sequence[str], features: Sequence[str], matrix: Matrix, missing: Collection[str]) -> Table:
    """A column of sample IDs without a name, then features."""
    rows = pd.RangeIndex(1, len(samples) + 1)
    if matrix.shape != (len(samples), len(features)):
        raise InputError(
            f"The file is damaged: it names {len(samples):,} x {len(features):,} values, and holds {matrix.shape}."
        )
    own = {0: pd.Series(samples, rows, dtype=object)}
    return Table(
        names=["", *features],
        rows=rows,
        matrix=matrix,
        places=np.arange(-1, len(features)),
        own=own,
        missing=missing,
        described=range(1),
    )


class _WithoutCodes(Matrix):
    def __init__(self, base: Matrix, codes: Floats) -> None:
        self._base, self._codes, self.shape = base, codes, base.shape

    def read(self, columns: slice | Indices) -> Floats:
        values = self._base.read(columns)
        return np.where(np.isin(values, self._codes.astype(values.dtype)), np.nan, values)
