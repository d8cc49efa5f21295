"""Faults of a table that would pass for a result: codes for missing values, and a stray age."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._matrix import Matrix
from agesift.cohort._units import OLDEST_HUMAN, plainly_adult_years
from agesift.stats._arrays import Floats

_RUNS = [digit * length for digit in "789" for length in range(2, 9)]
CODES = np.array([-1, -7, -8, -9, 99.9, 999.9, -99.9, -999.9, *_RUNS, *(f"-{run}" for run in _RUNS)], dtype=np.float32)
# In a table of more columns than this, one value that happens to be a code is to be expected.
NARROW = 100
MOST_EXAMINED, FEWEST_OTHERS = 200, 5
# How many SDs a code must lie from a column's other values: 0 or -1, a code that occurs once, and one that repeats.
SMALL_CODE_SDS, SINGLE_SDS, REPEATED_SDS = 5, 4, 2
FEWEST_COLUMNS_WITH_ZEROS = 10
# A stray age lies this many times the range of the other ages from them, and belongs to no more than this share.
STRAY_RANGES, STRAY_SHARE, CODED_SHARE = 1.5, 0.02, 0.25


def _stands_apart(code: float, column: Floats, *, is_wide: bool) -> bool:
    count = int(np.count_nonzero(column == code))
    others = column[~np.isin(column, CODES) & (column != code) & ~np.isnan(column)].astype(float)
    if len(others) < FEWEST_OTHERS:
        return False
    gap, sd, whole = float(np.abs(others - code).min()), float(others.std()), not (others % 1).any()
    if code in (0, -1):
        return bool(others.min() > 0 and gap > SMALL_CODE_SDS * sd and len(np.unique(others)) >= FEWEST_OTHERS)
    if code < 0 <= others.min():
        return count > 1 or not whole or code <= -99
    if whole:
        return bool(gap > np.ptp(others) and abs(code) >= 99 and (count > 1 or not is_wide))
    if count > 1:
        return gap > REPEATED_SDS * sd
    return gap > SINGLE_SDS * sd and (not is_wide or abs(code) >= 999)


def _coded(values: Matrix, extremes: Floats, codes: Floats) -> tuple[dict[float, list[tuple[int, int]]], int]:
    """For each code, its cells as rows and columns; and how many columns were examined."""
    ends = extremes.astype(np.float32)
    suspects = np.flatnonzero(np.isin(ends, codes).any(axis=0))[:MOST_EXAMINED]
    cells: dict[float, list[tuple[int, int]]] = defaultdict(list)
    if len(suspects):
        for place, column in zip(suspects, values.read(suspects).T.astype(np.float32), strict=True):
            for code in np.intersect1d(ends[:, place], codes):
                if _stands_apart(code, column, is_wide=values.shape[1] > NARROW):
                    cells[float(f"{code:.7g}")] += [(int(row), int(place)) for row in np.flatnonzero(column == code)]
    return cells, len(suspects)


def _could_be_chance(code: float, cells: list[tuple[int, int]]) -> bool:
    """Among thousands of skewed features, a few peak at 99 or 777."""
    if code < 0:
        return False
    return len(cells) < 2 if code >= 999 else len({column for _, column in cells}) < FEWEST_OTHERS


def check_codes(
    values: Matrix, extremes: Floats, names: "pd.Index[str]", samples: Sequence[str], *, zeros_are_real: bool
) -> None:
    """`extremes` has each column's lowest and highest value."""
    is_wide, (found, _) = values.shape[1] > NARROW, _coded(values, extremes, CODES)
    found = {code: cells for code, cells in found.items() if not (is_wide and _could_be_chance(code, cells))}
    if not zeros_are_real:
        zeros, examined = _coded(values, extremes[:1], np.zeros(1))
        apart = len({column for _, column in zeros[0.0]})
        # In omics, some genes are off in some samples by right.
        if apart >= max(examined / 2, FEWEST_COLUMNS_WITH_ZEROS) if is_wide else apart:
            found |= zeros
    if found:
        codes = [f"{code:.7g}" for code in sorted(found)]
        places = [f"'{names[column]}' in sample {samples[row]}" for cells in found.values() for row, column in cells]
        raise InputError(
            f"The value {listing(codes)} lies far from all others, like a code for a missing value: "
            f"{listing(places, 3)}. Read it as a gap with {option('missing', codes)}, or pass "
            f"{option('accept', 'codes')} if it was measured."
        )


def _splits(ages: Floats) -> Iterator[tuple[Floats, Floats]]:
    """The few oldest and then the few youngest, beyond the widest gap near each end; with the others."""
    most = max(int(CODED_SHARE * len(ages)), 1)
    for ordered in (np.sort(ages)[::-1], np.sort(ages)):
        count = int(np.argmax(np.abs(np.diff(ordered[: most + 1])))) + 1
        yield ordered[:count], ordered[count:]


def _is_stray(ends: Floats, others: Floats) -> bool:
    gap, span = abs(ends[-1] - others[0]), np.ptp(others)
    coded = bool(np.isin(ends.astype(np.float32), CODES).all())
    if not span or not (coded or len(ends) <= max(STRAY_SHARE * len(others), 1)):
        return False
    if plainly_adult_years(others) and (ends[-1] > OLDEST_HUMAN or ends[-1] <= -1):
        return bool(gap > span / 4)
    # Among grown-ups, a centenarian or an infant is rare but real.
    possible = np.median(others) >= 16 and 0 < ends.min() <= ends.max() <= OLDEST_HUMAN and not coded
    return bool(gap > STRAY_RANGES * span and not possible)


def check_ages(ages: Floats, samples: np.ndarray, name: str, *, on_log_scale: bool) -> None:
    if len(ages) <= FEWEST_OTHERS:
        return
    for ends, others in _splits(ages):
        if _is_stray(ends, others) and not (on_log_scale and not _is_stray(np.log(ends), np.log(others))):
            stray = np.isin(ages, ends)
            places = [f"{age:g} in sample {sample}" for age, sample in zip(ages[stray], samples[stray], strict=True)]
            span = f"{others.min():.15g}:{others.max():.15g}"
            raise InputError(
                f"'{name}' is {listing(places, 3)}, far from all other ages ({others.min():g} to {others.max():g}), "
                f"and would decide the shape of every curve. Correct it, leave it out with "
                f"{option('age_range', span)}, or pass {option('accept', 'ages')} if it is real."
            )
