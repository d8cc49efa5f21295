"""Numeric columns that are no measurements of the kind that the others are, though no design name says so."""

import re
import warnings
from collections.abc import Sequence

import numpy as np
import pandas as pd

from agesift.cohort._roles import is_phenotype, is_sampling_unit
from agesift.io._survey import FIX
from agesift.io._table import Table
from agesift.stats._arrays import Flags, Floats, Indices
from agesift.stats._linear import orthonormal

FROM_AGE, FROM_OUTCOME, UNLIKE = "computed from age", "gives away the outcome", "unlike the other features"
SURVEY_WEIGHT, DATE = "a survey weight", "a date"
# A table of this many columns is omics, and only this many at either end of it can be something else.
OMICS, EDGE = 100, 25
MOST_ROWS, FEW_ROWS, FEWEST_ROWS, FEWEST_WITH_OUTCOME = 2000, 100, 12, 30
# No marker comes near this correlation with the follow-up, or equals it in this share of the rows.
GIVES_AWAY, SAME_TIME = 0.9, 0.1
ACCESSION = re.compile(r"cg0+|ENS[A-Z]*0+(?:\.0+)?|seq\.0+\.0+|OID0+|ILMN_0+")
_ZEROS = str.maketrans("123456789", "0" * 9)


def _is_from_age(age: Floats, column: Floats) -> bool:
    """Steps, such as the decade, or up to a cubic, over sorted ages. The analyses refuse a line or a smooth curve."""
    known = ~np.isnan(age + column)
    age, column = age[known], column[known]
    steps = np.diff(column)
    if len(age) < FEWEST_ROWS or not steps.any() or steps[np.diff(age) == 0].any():
        return False
    if (steps >= 0).all() or (steps <= 0).all():
        # One step among few samples, or from a floor, can be a gene that switches.
        count = int(np.count_nonzero(steps))
        return 3 * count <= len(age) and (count > 1 or len(age) >= 2 * FEWEST_ROWS)
    # A cubic turns twice at most.
    if np.count_nonzero(np.diff(np.sign(steps[steps != 0]))) > 2:
        return False
    basis, centred = orthonormal(np.vander(age - age.mean(), 4)), column - column.mean()
    return len(np.unique(age)) >= FEWEST_ROWS and bool(
        np.sum((basis.T @ centred) ** 2) > (1 - 1e-6) * (centred @ centred)
    )


def _beyond_age(first: Floats, second: Floats, age: Floats) -> float:
    """The partial correlation of two columns, or that of their ranks if it is stronger."""
    table = pd.DataFrame(np.column_stack([first, second, age])).dropna()
    if len(table) < FEWEST_WITH_OUTCOME:
        return 0.0
    found = [0.0]
    for held in (table.to_numpy(), table.rank().to_numpy()):
        basis = orthonormal(np.column_stack([np.ones(len(held)), held[:, 2] - held[:, 2].mean()]))
        left = [orthonormal(held[:, [k]] - held[:, k].mean(), against=basis) for k in (0, 1)]
        found.append(float(np.abs(left[0].T @ left[1]).sum()))
    return max(found)


def _gives_away(values: pd.DataFrame, age: Floats, time: Floats, event: Floats) -> Flags:
    """Columns that follow the time or the age at its end, or that only the dead or only the living have."""
    varying = (values.nunique() > 2) & (values.count() >= FEWEST_WITH_OUTCOME)
    found: Flags = np.zeros(values.shape[1], dtype=bool)
    found[varying] = [_beyond_age(own, time, age) > GIVES_AWAY for own in values.loc[:, varying].to_numpy().T]
    # A follow-up to another end is the same time, in some unit, for many.
    for k in np.flatnonzero(varying):
        ratios = (values[k] / pd.Series(time).where(time > 0)).round(6)
        same = time[ratios.isin(ratios[ratios > 0].mode()[:1])]
        found[k] |= len(same) >= SAME_TIME * len(time) and len(np.unique(same)) >= FEWEST_ROWS
    if min((event == 0).sum(), (event == 1).sum()) >= FEWEST_ROWS:
        filled = values.fillna(0) != 0
        found |= (filled[event == 1].mean() - filled[event == 0].mean()).abs().to_numpy() > GIVES_AWAY
    return found


def _are_dates(values: Floats) -> Flags:
    """Such as 20150113."""
    years, months, days = values // 10_000, values // 100 % 100, values % 100
    valid = (abs(years - 2000) <= 100) & (months >= 1) & (months <= 12) & (days >= 1) & (days <= 31) & (days % 1 == 0)
    dates: Flags = (valid | np.isnan(values)).all(axis=0) & valid.any(axis=0)
    return dates


def _unlike(names: Sequence[str], edges: Floats, inner_names: Sequence[str], inner: Floats) -> Flags:
    unlike = np.array([is_phenotype(name) for name in names])
    whole, inner_whole = (~(np.floor(values) < values).any(axis=0) for values in (edges, inner))
    if inner_whole.all():
        unlike |= ~whole & ((~whole).sum() <= FEWEST_ROWS // 2)
    elif all(ACCESSION.fullmatch(name.translate(_ZEROS)) for name in inner_names):
        unlike |= [not re.match(r"cg\d|ch\.|rs\d|ENS|ERCC|seq\.|OID|ILMN", name) for name in names]
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        own, centres = np.nanmedian(edges, axis=0), np.nanmedian(inner, axis=0)
        low, high, widest = np.nanmin(centres), np.nanmax(centres), np.nanmax(np.nanstd(inner, axis=0))
    if not inner_whole.any():
        for k in np.flatnonzero(whole):
            unlike[k] |= 1 < len(np.unique(edges[:, k])) <= min(len(edges) // 3, 10)
    if not ((inner < 0) | (inner > 1)).any():
        unlike |= own > 1
    elif not inner_whole.any() and (low < 0 or high < 10 * low < 1000):
        # On a log scale, even the most abundant molecule stays near the others.
        margin = high - low + 5 * widest
        unlike |= (own > high + margin) | (own < low - margin)
    return unlike


def impostors(table: Table, columns: Indices, age: Floats, outcome: tuple[Floats, Floats] | None) -> dict[int, str]:
    """Why each of these columns is no feature. They are judged on rows from across the ages."""
    is_omics, rows = len(columns) >= OMICS, np.argsort(age, kind="stable")[:: -(-len(age) // MOST_ROWS)]
    examined = np.r_[columns[:EDGE], columns[-EDGE:]] if is_omics else columns

    def read(some: Indices) -> Floats:
        parts = [table.values(part, FIX).read(slice(None))[rows] for part in np.array_split(some, 2) if len(part)]
        held = np.hstack(parts).astype(float)
        return np.where(np.isinf(held), np.nan, held)

    if not len(examined):
        return {}
    values, names, age = read(examined), [table.names[k] for k in examined], age[rows]
    reasons, few = np.full(len(examined), "", dtype=object), slice(None, None, -(-len(values) // FEW_ROWS))
    if is_omics:
        inner = columns[EDGE : min(len(columns) - EDGE, EDGE + OMICS)]
        unlike = _unlike(names, values[few], [table.names[k] for k in inner], read(inner)[few])
        # Many such columns are a second panel.
        reasons[unlike & (unlike.sum() < EDGE)] = UNLIKE
    if any(map(is_sampling_unit, table.names[:OMICS])):
        reasons[[name.casefold() in ("weight", "weights", "wt") for name in names]] = SURVEY_WEIGHT
    reasons[_are_dates(values[few])] = DATE
    if outcome:
        reasons[_gives_away(pd.DataFrame(values), age, outcome[0][rows], outcome[1][rows])] = FROM_OUTCOME
    reasons[[_is_from_age(age, column) for column in values.T]] = FROM_AGE
    return {int(column): reason for column, reason in zip(examined, reasons, strict=True) if reason}
