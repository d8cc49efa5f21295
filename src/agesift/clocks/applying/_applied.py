"""One clock's results for every row of a file, with the account of what could not be scored or had to be filled."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from agesift._errors import InputError
from agesift._wording import listing
from agesift.stats._arrays import Flags, Floats

# A person needs this share of a clock's weight measured, if the rest can be filled from a reference.
LEAST_COVERAGE = 0.8


class UncoveredError(InputError):
    """The file lacks too much of a clock. One that was asked for only as part of a family is then left out."""


class Notes:
    """A row with a fault has no result, and the first fault as its note."""

    def __init__(self, count: int) -> None:
        self.failed: Flags = np.zeros(count, dtype=bool)
        self.texts = np.full(count, "", dtype=object)

    def fault(self, rows: Flags, cause: str) -> None:
        self.texts[rows & ~self.failed] = cause
        self.failed |= rows

    def remark(self, rows: Flags, text: str) -> None:
        for row in np.flatnonzero(rows & ~self.failed):
            self.texts[row] = "; ".join(filter(None, [self.texts[row], text]))

    def on_cells(self, cells: Flags, names: Sequence[str], text: str, *, is_fault: bool) -> None:
        """With the names of each row's cells after the text."""
        for row in np.flatnonzero(cells.any(axis=1) & ~self.failed):
            own = f"{text}: {listing(names[k] for k in np.flatnonzero(cells[row]).tolist())}"
            self.texts[row] = own if is_fault else "; ".join(filter(None, [self.texts[row], own]))
            self.failed[row] = is_fault


@dataclass(frozen=True, kw_only=True)
class Applied:
    """`coverage` is the share of the weight that is in the file. Filling the rest may err by `fill_error` (95%)."""

    results: Floats
    divergences: Floats
    notes: np.ndarray
    coverage: float = 1.0
    n_absent: int = 0
    fill_error: float = 0.0
    cautions: list[str] = field(default_factory=list)


def residuals_on_age(results: Floats, age: Floats) -> Floats:
    """From this file's own line; NaN with fewer than three people."""
    rows, residuals = ~np.isnan(results + age), np.full(len(age), np.nan)
    if rows.sum() > 2:
        design = np.column_stack([np.ones(rows.sum()), age[rows] - age[rows].mean()])
        residuals[rows] = results[rows] - design @ np.linalg.lstsq(design, results[rows])[0]
    return residuals
