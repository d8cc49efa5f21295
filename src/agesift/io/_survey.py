"""What the values of numeric columns say about them."""

from dataclasses import dataclass

import numpy as np

from agesift._errors import option
from agesift.cohort._scan import FIRST_ROWS, like_counts
from agesift.io._table import Table
from agesift.stats._arrays import Flags, Floats, Indices

ID, TWO_VALUES = "an ID or row number", "only two values"
FIX = f", or leave the column out with {option('exclude')}"
FEWEST_FOR_A_RUN = 12
ID_DIGITS = 5
# Where this many columns, and half of all, are scores in a few steps, as in a frailty index, the binary ones count too.
FEWEST_ITEMS, HIGHEST_ITEM = 8, 5


@dataclass(frozen=True)
class Survey:
    """For each column: its extremes, and whether it has values between them, only whole numbers, or those of an ID."""

    low: Floats
    high: Floats
    between: Flags
    whole: Flags
    numbering: Flags
    # Whether its first values are all multiples of a quarter.
    few_levels: Flags

    @classmethod
    def of(cls, table: Table, columns: Indices, has_ids: bool) -> "Survey":
        low, high = np.empty((2, len(columns)))
        between, whole, numbering, few_levels = np.zeros((4, len(columns)), dtype=bool)
        for _, part, tile in table.values(columns, FIX).tiles():
            low[part], high[part], between[part], whole[part] = _summary(tile[:FIRST_ROWS])
            few_levels[part] = ~(np.floor(4 * tile[:FEWEST_FOR_A_RUN]) < 4 * tile[:FEWEST_FOR_A_RUN]).any(axis=0)
            unsettled = np.flatnonzero(whole[part] | ~between[part])
            places, own = part.start + unsettled, tile[:, unsettled]
            low[places], high[places], between[places], whole[places] = _summary(own)
            numbering[places] = whole[places] & _numbering(own, (columns[places] == 0) & (not has_ids))
        return cls(low, high, between, whole, numbering, few_levels)

    def unfit(self) -> np.ndarray:
        """Why each column is no measurement, or ''."""
        numbering = self.numbering & (not like_counts(self.whole & (self.low >= 0), self.high))
        binary = ~self.between & (self.low < self.high)
        items = binary | (self.between & (self.low >= 0) & (self.high <= HIGHEST_ITEM) & self.few_levels)
        is_index = items.sum() >= max(FEWEST_ITEMS, len(items) / 2)
        faults = [self.low > self.high, self.low == self.high, binary & (not is_index), numbering]
        return np.select(faults, ["empty", "constant", TWO_VALUES, ID], "")


def _summary(values: Floats) -> tuple[Floats, Floats, Flags, Flags]:
    low, high = np.fmin.reduce(values, axis=0, initial=np.inf), np.fmax.reduce(values, axis=0, initial=-np.inf)
    between = np.asarray(((values > low) & (values < high)).any(axis=0))
    return low, high, between, np.asarray(~(np.floor(values) < values).any(axis=0))


def _numbering(values: Floats, is_first: Flags) -> Flags:
    """Whole numbers without repeats: an unbroken run, or where IDs would be, codes of one length or in order."""
    if len(values) < FEWEST_FOR_A_RUN:
        return np.zeros(values.shape[1], dtype=bool)
    with np.errstate(all="ignore"):
        ascending = np.sort(values, axis=0)
        steps, digits = np.diff(ascending, axis=0), np.floor(np.log10(ascending[[0, -1]])) + 1
    codes = ((digits[0] == digits[1]) & (digits[0] >= ID_DIGITS)) | (values == ascending).all(axis=0)
    found: Flags = (steps == 1).all(axis=0) | (is_first & codes & (steps > 0).all(axis=0))
    return found
