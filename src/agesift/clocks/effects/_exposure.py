"""The exposure as regressors, and whether its groups' ages overlap."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._level import LEVEL
from agesift._options import refuse_unused
from agesift._wording import listing
from agesift.cohort._faults import rows_with_codes
from agesift.cohort._labels import as_text, control_among, is_categorical, label_meant
from agesift.stats._arrays import Flags, Floats

MOST_LEVELS = 12
FEWEST_IN_A_GROUP = 3
UNKNOWN = (7, 8, 9, 77, 88, 99)
# Ages overlap enough if this share of one group lies within the middle 90% of the other's ages.
LEAST_OVERLAP = 1 / 3


@dataclass(frozen=True)
class Exposure:
    """`columns` has one for each term, and NaN where the exposure is unknown. Categories have a `reference`."""

    name: str
    terms: list[str]
    levels: list[str]
    columns: Floats
    reference: str | None

    @classmethod
    def of(cls, column: "pd.Series[Any]", reference: str | None, people: np.ndarray, *, accepts_codes: bool) -> Self:
        name = str(column.name)
        if column.nunique() < 2:
            raise InputError(f"The exposure '{name}' does not vary.")
        if not is_categorical(column) and not accepts_codes:
            _check_codes(name, column.dropna())
        if not is_categorical(column) and (reference is None or column.nunique() > MOST_LEVELS):
            refuse_unused("on an exposure that is a measurement", reference=reference)
            numbers = column.to_numpy(float, na_value=np.nan)[:, None]
            if column.nunique() == 2:
                _check_sizes(name, as_text(column), people)
            if column.nunique() == 2 and column.max() - column.min() == 1:
                low, high = (f"{name} {end:g}" for end in (column.min(), column.max()))
                return cls(name, [name], [high], numbers - column.min(), low)
            return cls(name, [name], [name], numbers, None)
        labels = as_text(column)
        levels = sorted(labels.dropna().unique())
        if len(levels) > MOST_LEVELS:
            raise InputError(f"The exposure '{name}' has {len(levels):,} categories, and the limit is {MOST_LEVELS}.")
        _check_sizes(name, labels, people)
        meant = control_among(levels) if reference is None else label_meant(reference, levels)
        if meant is None:
            raise InputError(f"{option('reference')} must be one of {listing(levels, MOST_LEVELS)}, not '{reference}'.")
        terms = [level for level in levels if level != meant]
        indicators = np.column_stack([labels.isin([term]) for term in terms])
        return cls(name, terms, terms, np.where(labels.isna().to_numpy()[:, None], np.nan, indicators), meant)

    def overlap(self, age: Floats, rows: Flags) -> Floats:
        """For each term, the larger share of a group within the other's ages. A measurement is split at its mean."""
        columns, age, shares = self.columns[rows], age[rows], []
        for own in columns.T:
            groups = (own > 0, ~columns.any(axis=1)) if self.reference else (own > own.mean(), own <= own.mean())
            pair = [age[members] for members in groups]
            ranges = [np.quantile(ages, [LEVEL, 1 - LEVEL]) if ages.size else [np.inf, -np.inf] for ages in pair]
            within = [(low <= ages) & (ages <= high) for ages, (low, high) in zip(pair, ranges[::-1], strict=True)]
            shares.append(max(inside.sum() / max(inside.size, 1) for inside in within))
        return np.array(shares)


def _check_codes(name: str, numbers: "pd.Series[float]") -> None:
    """Questionnaires code 'unknown' as 7, 8 or 9 beside answers from 0 to 2, and as 99 or -999 beside others."""
    is_code = numbers.isin(UNKNOWN) & bool(
        numbers[~numbers.isin(UNKNOWN)].isin((0, 1, 2)).all() and numbers.median() <= 2
    )
    is_code |= rows_with_codes(numbers.to_numpy(float)[:, None])
    if is_code.any() and numbers[~is_code].nunique() > 1:
        codes = [f"{code:g}" for code in numbers[is_code].unique()]
        raise InputError(
            f"In the exposure '{name}', {listing(codes)} looks like a code for a missing value. Blank those cells, or "
            f"pass {option('accept', 'codes')} if they were measured."
        )


def _check_sizes(name: str, labels: "pd.Series[str]", people: np.ndarray) -> None:
    sizes = pd.Series(people).groupby(labels).nunique()
    if sizes.min() < FEWEST_IN_A_GROUP:
        raise InputError(
            f"Too few samples: '{name}' is '{sizes.idxmin()}' in only {sizes.min()} independent ones, and a group "
            f"needs {FEWEST_IN_A_GROUP}. Merge it with another group, or leave it out."
        )
