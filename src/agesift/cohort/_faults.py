"""Faults of a table that would pass for a result: codes for missing values, and a stray age."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._matrix import InMemory, Matrix
from agesift.cohort._units import OLDEST_HUMAN, plainly_adult_years
from agesift.stats._arrays import Flags, Floats

_LARGE = [
    *(float(digit * length) for digit in "78" for length in range(2, 9)),
    *(10.0**length - short for length in range(2, 8) for short in (0.01, 0.1, 1, 2, 3, 4, 5)),
]
CODES = np.array([*range(-9, 0), *_LARGE, *np.negative(_LARGE)], dtype=np.float32)
# Among values from 0 up, a negative code lies at least this far below, and a plain one is beyond doubt.
LEAST_NEGATIVE_GAP, PLAIN_CODE = 3, -95
# In a table of more columns than this, one value that happens to be a code is to be expected.
NARROW = 100
MOST_EXAMINED, FEWEST_OTHERS = 200, 5
# How many SDs a code must lie from a column's other values: 0 or -1, a code that occurs once, and one that repeats.
SMALL_CODE_SDS, SINGLE_SDS, REPEATED_SDS = 5, 4, 2
FEWEST_COLUMNS_WITH_ZEROS = 10
# A stray age lies this many times the range of the other ages from them, and belongs to no more than this share.
STRAY_RANGES, STRAY_SHARE, CODED_SHARE = 1.5, 0.02, 0.25


def _stands_apart(code: float, column: Floats, *, is_wide: bool) -> bool:
    column = column[~np.isnan(column)]
    is_code = np.isin(column, CODES) | (column == code)
    others, count = column[~is_code].astype(float), int(np.count_nonzero(column == code))
    if code <= PLAIN_CODE and (others >= 0).all():
        return True
    if len(others) < FEWEST_OTHERS or others.min() < code < others.max():
        return False
    # Values such as 95 to 99 may lead up to the code, and are then no codes.
    beyond = (
        column[column > others.max()] - others.max()
        if code > others.max()
        else others.min() - column[column < others.min()]
    )
    gap, sd, whole = float(beyond.min()), float(others.std()), not (others % 1).any()
    if code in (0, -1):
        return bool(others.min() > 0 and gap > SMALL_CODE_SDS * sd and len(np.unique(others)) >= FEWEST_OTHERS)
    if code < 0 <= others.min():
        return gap >= LEAST_NEGATIVE_GAP and (count > 1 or not whole)
    if whole:
        return bool(gap > np.ptp(others) and abs(code) >= -PLAIN_CODE and (count > 1 or not is_wide))
    if count > 1:
        return gap > REPEATED_SDS * sd
    return gap > SINGLE_SDS * sd and (abs(code) >= 995 or not (is_wide or code % 1))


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
    if code <= PLAIN_CODE:
        return False
    return len(cells) < 2 if code in (999, 9999, 99999) else len({column for _, column in cells}) < FEWEST_OTHERS


def _plain_codes(values: Matrix, extremes: Floats) -> dict[float, list[tuple[int, int]]]:
    found, is_wide = _coded(values, extremes, CODES)[0], values.shape[1] > NARROW
    return {code: cells for code, cells in found.items() if not (is_wide and _could_be_chance(code, cells))}


def rows_with_codes(values: Floats) -> Flags:
    found = _plain_codes(InMemory(values), np.array([np.fmin.reduce(values), np.fmax.reduce(values)]))
    return np.isin(np.arange(len(values)), [row for cells in found.values() for row, _ in cells])


def check_codes(
    values: Matrix, extremes: Floats, names: "pd.Index[str]", samples: Sequence[str], *, zeros_are_real: bool
) -> None:
    """`extremes` has each column's lowest and highest value."""
    is_wide, found = values.shape[1] > NARROW, _plain_codes(values, extremes)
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


def impossible_years(ages: Floats) -> Flags:
    """Ages that no person has, apart from those of a cohort of adults. The oldest mice in weeks lie nearer."""
    outside: Flags = (ages > OLDEST_HUMAN) | (ages <= -1)
    others = ages[~outside]
    if not 0 < outside.mean() <= CODED_SHARE or not plainly_adult_years(others):
        return outside & False
    gaps = np.maximum(ages - others.max(), others.min() - ages)
    outside &= gaps > np.ptp(others) * np.where((outside.sum() == 1) | (ages < 0), 1 / 4, STRAY_RANGES)
    return outside


def _isolated(ages: Floats) -> Flags:
    """The few oldest or youngest, beyond the widest gap near their end."""
    most, found = max(int(CODED_SHARE * len(ages)), 1), np.zeros(len(ages), dtype=bool)
    for ordered in (np.sort(ages)[::-1], np.sort(ages)):
        count = int(np.argmax(np.abs(np.diff(ordered[: most + 1])))) + 1
        ends, others = ordered[:count], ordered[count:]
        coded = bool(np.isin(ends.astype(np.float32), CODES).all() and (np.abs(ends) >= 99).all())
        few = coded or count <= max(STRAY_SHARE * len(others), 1)
        # Among grown-ups, a centenarian or an infant is rare but real.
        possible = np.median(others) >= 16 and 0 < ends.min() <= ends.max() <= OLDEST_HUMAN and not coded
        if few and not possible and abs(ends[-1] - others[0]) > STRAY_RANGES * np.ptp(others) > 0:
            found |= np.isin(ages, ends)
    return found


def check_ages(ages: Floats, samples: np.ndarray, name: str, *, on_log_scale: bool) -> None:
    if len(ages) <= FEWEST_OTHERS:
        return
    stray = impossible_years(ages) | (_isolated(ages) & (_isolated(np.log(ages)) if on_log_scale else True))
    if stray.any():
        low, high = ages[~stray].min(), ages[~stray].max()
        places = [f"{age:g} in sample {sample}" for age, sample in zip(ages[stray], samples[stray], strict=True)]
        raise InputError(
            f"'{name}' is {listing(places, 3)}, far from all other ages ({low:g} to {high:g}), and would decide the "
            f"shape of every curve. Correct it, leave it out with {option('age_range', f'{low:.15g}:{high:.15g}')}, or "
            f"pass {option('accept', 'ages')} if it is real."
        )
