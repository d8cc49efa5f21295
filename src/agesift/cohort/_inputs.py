"""The arrays and frames that a cohort is made from, matched to one order of rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import MISSING_NUMBER, as_text, distinct_names, mostly_numbers
from agesift.cohort._matrix import InMemory, Matrix
from agesift.cohort._roles import role_of
from agesift.stats._arrays import Floats

# Squares of larger values would overflow in sums, and no assay produces them.
LARGEST_VALUE = 1e30


@dataclass(frozen=True)
class Labelled:
    """Values with their names. Without `samples`, other inputs are matched by position."""

    matrix: Matrix
    samples: "pd.Index[Any] | None"
    features: "Sequence[str] | pd.Index[str]"


def labelled(values: pd.DataFrame | ArrayLike | Labelled) -> Labelled:
    if isinstance(values, Labelled):
        return values
    if isinstance(values, str | PathLike) or hasattr(values, "obs"):
        raise InputError("Cohort takes the values themselves. Open a file or an AnnData with agesift.read.")
    try:
        if isinstance(values, pd.DataFrame | pd.Series):
            frame = pd.DataFrame(values)
            dtypes = set(frame.dtypes)
            if any(dtype.kind in "mM" for dtype in dtypes):
                raise TypeError("a column holds dates or durations")
            single = all(dtype == np.float32 for dtype in dtypes)
            matrix = frame.to_numpy(dtype=np.float32 if single else np.float64)
            names = frame.columns.astype(str)
            return Labelled(InMemory(matrix), frame.index, names if names.is_unique else distinct_names(list(names)))
        matrix = np.ma.filled(values.astype(float), np.nan) if np.ma.isMaskedArray(values) else np.asarray(values)
        if matrix.dtype != np.float32:
            matrix = matrix.astype(np.float64, copy=False)
    except (TypeError, ValueError) as error:
        raise InputError(f"values must hold numbers, with NaN for gaps: {error}") from error
    if matrix.ndim not in (1, 2):
        raise InputError(f"values must be samples x features, but it has {matrix.ndim} dimensions.")
    matrix = matrix[:, None] if matrix.ndim == 1 else matrix
    return Labelled(InMemory(matrix), None, [f"feature_{number}" for number in range(1, matrix.shape[1] + 1)])


class Rows:
    """Matches pandas inputs to the values by their index, and all others by position.

    Values without labels match by position, so pandas inputs beside them must not list one set of labels in two orders.
    """

    def __init__(self, values: Labelled) -> None:
        self._count, self._labels = values.matrix.shape[0], values.samples
        self._first_order: pd.Index[Any] | None = None

    def table(self, given: Any, keyword: str) -> pd.DataFrame:
        """An input with an entry for each sample, in the order of the values' rows."""
        if given is None or (isinstance(given, list | tuple | dict) and not given and self._count):
            return pd.DataFrame(index=pd.RangeIndex(self._count))
        if isinstance(given, dict):
            columns = {str(name): self.column(entries, keyword) for name, entries in given.items()}
            return pd.DataFrame(columns)
        if np.ndim(given) == 0:
            raise InputError(f"{option(keyword)} must have one entry per sample, not be the single value {given!r}.")
        frame = pd.DataFrame(given)
        if len(frame) != self._count:
            raise InputError(
                f"{option(keyword)} has {len(frame):,} rows but values has {self._count:,}. Samples go in rows."
            )
        if isinstance(given, pd.Series | pd.DataFrame):
            frame = self._by_label(frame, keyword)
        return frame.reset_index(drop=True).rename(columns=str)

    def _by_label(self, frame: pd.DataFrame, keyword: str) -> pd.DataFrame:
        index, labels = frame.index, self._labels
        if labels is None:
            first = self._first_order = index if self._first_order is None else self._first_order
            if not index.equals(first) and first.isin(index).all():
                raise InputError(
                    f"{option(keyword)} lists the samples in another order than the inputs before it, and values has "
                    "no labels to say which is right. Give values as a DataFrame with the same index."
                )
            return frame
        if index.equals(labels):
            return frame
        if labels.is_unique and labels.isin(index).all():
            return frame.loc[labels]
        raise InputError(
            f"The index of {option(keyword)} ({listing(index, 3)}) does not match that of values "
            f"({listing(labels, 3)}). Give both the same labels, or pass an array to match by position."
        )

    def column(self, given: Any, keyword: str) -> "pd.Series[Any]":
        table = self.table(given, keyword)
        if table.shape[1] != 1:
            raise InputError(f"{option(keyword)} must have one entry per sample, not {table.shape[1]} columns.")
        return table.iloc[:, 0]


def finite_numbers(column: "pd.Series[Any]", name: str) -> Floats:
    try:
        if column.dtype.kind in "mM":
            raise TypeError("it holds dates or durations")
        numbers: Floats = column.to_numpy(dtype=np.float64, na_value=np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be one number per sample: {error}") from error
    for row in np.flatnonzero(np.abs(numbers) >= LARGEST_VALUE)[:1]:
        raise InputError(f"{name} is {numbers[row]} in data row {row + 1}. Correct it, or mark it as missing.")
    return numbers


def numbers_if_meant(column: "pd.Series[Any]", name: str) -> "pd.Series[Any]":
    """Text that is mostly numbers is numbers, as in a file. A categorical, or a name like batch, says otherwise."""
    if not pd.api.types.is_string_dtype(column.dtype) or role_of(name) == "label":
        return column
    text = as_text(column).astype(object)
    text = text.mask(text.map(str.lower, na_action="ignore").isin(MISSING_NUMBER))
    if not mostly_numbers(text.dropna().unique()):
        return column
    numbers = pd.to_numeric(text, errors="coerce")
    for cell in text[text.notna() & numbers.isna()][:1]:
        raise InputError(
            f"'{name}' has the text '{cell}' among numbers. Correct it, make it NaN, or make the column categorical."
        )
    return numbers
