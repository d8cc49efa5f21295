"""Samples whose values stand in the table twice."""

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import counted, listing
from agesift.cohort._matrix import Matrix
from agesift.cohort._scan import row_hashes
from agesift.stats._arrays import Flags, Floats, Indices

# Rows are compared on this many columns at either end.
COMPARED_COLUMNS = 64
# Two rows are copies if chance would give a pair so alike in fewer than this share of tables.
CHANCE_COPIES = 1e-3
# Correlated columns say less than their number suggests.
REDUNDANCY = 1.5
# Up to this share of the samples, copies are slips, and no sign of a bad merge.
SLIPS = 0.002


def _surprises(distinct: Floats, rows: Indices) -> Floats:
    """Minus the log of the chance that another sample has all the values of each of these rows."""
    n, total = len(distinct), np.zeros(len(rows))
    for column in distinct.T:
        _, codes, counts = np.unique(column, return_inverse=True, return_counts=True)
        # Values that were seen once are as likely as the ties among all values make them.
        usual = (np.sum(counts * (counts - 1.0)) + 2) / n**2
        total -= np.log(np.minimum((counts[codes[rows]] - 1) / n + usual, 1.0)) * ~np.isnan(column[rows])
    return total


def _originals(values: Matrix, rows: Indices) -> Indices:
    """For each of the rows, the first that it is a copy of, or itself."""
    count, itself = values.shape[1], np.arange(len(rows))
    compared = values.read(slice(0, min(COMPARED_COLUMNS, count)))
    if len(np.unique(row_hashes(compared)[rows])) == len(rows):
        return itself
    if count > COMPARED_COLUMNS:
        compared = np.hstack([compared, values.read(slice(max(count - COMPARED_COLUMNS, COMPARED_COLUMNS), count))])
    _, firsts, groups, sizes = np.unique(row_hashes(compared)[rows], True, True, True)
    repeated, needed = np.flatnonzero(sizes > 1), REDUNDANCY * np.log(len(rows) ** 2 / 2 / CHANCE_COPIES)
    copied = repeated[_surprises(compared[rows[firsts]], repeated) > needed]
    return np.where(np.isin(groups, copied), firsts[groups], itself)


def spare_copies(values: Matrix, rows: Indices, ages: Floats, people: list[Indices], samples: np.ndarray) -> Flags:
    """The copies that can be left out, since they are rare, or one of the `people` codes says that they are one's own.

    Any others are refused.
    """
    originals = _originals(values, rows)
    copies: Flags = originals != np.arange(len(rows))
    foreign = copies & ~np.any([(codes == codes[originals]) & (codes >= 0) for codes in people], axis=0)
    if foreign.sum() > SLIPS * len(rows):
        sets = pd.Series(samples).groupby(originals).agg(sorted)[np.unique(originals[foreign])]
        raise InputError(
            f"{counted(len(sets), 'sample')} {'appears' if len(sets) == 1 else 'appear'} again under another ID, with "
            f"the same values: {listing(sorted(' = '.join(names[:4]) for names in sets), 3)}. Copies are no "
            f"independent evidence. Keep one of each, or pass {option('accept', 'copies')} if they are real."
        )
    # Of two people with one set of values, either age may be the wrong one.
    copies[originals[foreign & (ages != ages[originals])]] = True
    return copies
