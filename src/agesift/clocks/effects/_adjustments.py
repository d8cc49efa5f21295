"""What a clock's effect is adjusted for without being asked, and the cell shares that it is also shown with."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from agesift._declaration import NAMES
from agesift._errors import InputError, option
from agesift.clocks._measures import Measure, column_named
from agesift.clocks._panel import Panel, Scoring
from agesift.clocks.applying._applied import UncoveredError
from agesift.clocks.applying._inputs import Choices
from agesift.clocks.published import _files as files
from agesift.cohort._cohort import Cohort
from agesift.cohort._design import columns_of, regressors
from agesift.cohort._independence import MOST_LOOKED_AT
from agesift.cohort._labels import is_categorical
from agesift.cohort._roles import is_cell_share
from agesift.stats._arrays import Flags, Floats
from agesift.stats._linear import overlap_p
from agesift.stats._splines import natural_spline, spline_knots

# The model that was asked for is widened only on evidence at this level.
CLEAR = 0.01
# The curve of age has one df for this many people, within the next limits.
PEOPLE_PER_DF, CURVE_DFS = 25, (2, 5)
FEWEST_CELL_TYPES = 3


def technical_columns(cohort: Cohort, exposure: Floats, name: str, rows: Flags) -> dict[str, Floats]:
    """Unused plates, chips and sites that go with the exposure."""
    found, ones = {}, np.ones((rows.sum(), 1))
    for own, column in columns_of(cohort, "technical").items():
        filled = column.astype(object).fillna("") if is_categorical(column) else column.fillna(column.median())
        # With a level for every other sample, next to nothing would be left.
        if own != name and (not is_categorical(column) or 2 * filled.nunique() <= len(filled)):
            found[own] = regressors(filled)
    return {own: columns for own, columns in found.items() if overlap_p(ones, columns[rows], exposure[rows]) <= CLEAR}


def goes_with_true_age(cohort: Cohort, capped: Flags, exposure: Floats, rows: Flags) -> bool:
    """In these `rows`. The exposure would then get the credit for the true ages of those who are `capped`."""
    ages = np.column_stack([cohort.age, capped])[rows]
    return overlap_p(np.ones((len(ages), 1)), ages, exposure[rows]) <= CLEAR


def bends_of_age(cohort: Cohort, exposure: Floats, null: Floats, measures: Sequence[Measure], rows: Flags) -> Floats:
    """A spline's columns, if they go with both the exposure and some clock: a line would then fake an effect."""
    df, age = int(np.clip(rows.sum() // PEOPLE_PER_DF, *CURVE_DFS)), cohort.age
    if len(np.unique(age[rows])) < 3:
        return null[:, :0]
    bends = natural_spline(age, spline_knots(age[rows], df))[:, 1:]
    with_exposure, p = np.hstack([null, exposure]), []
    for measure in measures:
        if (own := rows & ~np.isnan(measure.values)).any():
            p.append(overlap_p(with_exposure[own], bends[own], measure.values[own, None]))
    # An exposure that goes with age itself goes with its bends, at least by chance.
    is_exposed = overlap_p(null[rows, :1], np.column_stack([age, bends])[rows], exposure[rows]) <= CLEAR
    return bends if is_exposed and min(p, default=1.0) * len(p) <= CLEAR else bends[:, :0]


def _estimated(cohort: Cohort) -> tuple[pd.DataFrame, str]:
    for family in files.CELL_TABLES if files.folder() and cohort.transform == "none" else ():
        try:
            shares = {
                own.name: own.applied.results[cohort.input_rows] for own in Scoring(Panel(family), cohort, Choices())
            }
        except UncoveredError:
            continue
        if 2 * (table := pd.DataFrame(shares)).count().min() > len(table):
            return table, f"shares of blood cells that were estimated from the CpGs ({family})"
    return pd.DataFrame(), ""


def cell_shares(
    cohort: Cohort, given: str | Sequence[str] | None, measures: Sequence[Measure], exposure: str
) -> tuple[pd.DataFrame, str]:
    """Those that are named, or are named like blood cells, or else can be estimated; and where they came from."""
    if given is None:
        candidates = (
            *cohort.annotations,
            *cohort.scores,
            *cohort.features[:MOST_LOOKED_AT],
            *cohort.features[-MOST_LOOKED_AT:],
        )
        taken = {exposure, *(measure.name for measure in measures)}
        names = [name for name in dict.fromkeys(map(str, candidates)) if is_cell_share(name) and name not in taken]
        names = [name for name in names if not is_categorical(column_named(cohort, name, "cells"))]
        if len(names) < FEWEST_CELL_TYPES:
            takes_betas = any(measure.clock and measure.clock.takes_betas for measure in measures)
            return _estimated(cohort) if takes_betas else (pd.DataFrame(), "")
    else:
        names = [name for name in NAMES.checked("cells", given) if name.lower() != "none"]
    table = pd.DataFrame({name: column_named(cohort, name, "cells") for name in names})
    for name in (name for name, column in table.items() if is_categorical(column)):
        raise InputError(f"{option('cells')} takes columns of numbers, and '{name}' holds text.")
    return table, f"the cell shares in {', '.join(names)}" if names else ""
