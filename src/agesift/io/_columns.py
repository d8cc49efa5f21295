"""Giving a table's columns their roles."""

from collections import defaultdict
from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import column_keys, distinct_names, folded, holds_labels
from agesift.cohort._record import LeftOut
from agesift.cohort._roles import is_bookkeeping, role_of
from agesift.io._impostors import EDGE, OMICS, UNLIKE
from agesift.io._options import Chosen
from agesift.io._survey import ID, TWO_VALUES, Survey
from agesift.io._table import Table
from agesift.stats._arrays import Indices

DESIGN_NAME, TEXT, DESCRIBES = "a design name", "text", "describes the samples"
EXCLUDED, NOT_NAMED = "excluded by name", "not among the named features"


@dataclass(frozen=True)
class Columns:
    """`candidates` are the columns that are features by name and type; `features` those that their values allow."""

    candidates: Indices
    features: Indices
    names: list[str]
    annotations: pd.DataFrame
    left_out: list[LeftOut]


def variable(table: Table, column: int, categorical: bool = False) -> "pd.Series[Any]":
    """A covariate or annotation: numbers, or categories that ignore letter case."""
    name = table.names[column]
    if not categorical and table.is_numeric(column):
        numbers = table.numbers(column, f", or pass {option('categorical', name)}")
        if not holds_labels(name, numbers):
            return numbers
    text = table.text(column)
    cells = text.dropna().unique().tolist()
    return text.map(dict(zip(cells, column_keys(cells), strict=True))).astype("category")


def identifiers(table: Table, named: int | None, subject: int | None, taken: Collection[int]) -> int | None:
    """The column of sample IDs, if there is one. It must not repeat."""
    roles = {k: role_of(table.names[k]) for k in sorted(table.own) if k not in taken}
    unnamed_first = [0] if 0 in roles and not table.names[0] and table.text(0).notna().any() else []
    candidates = sorted(
        (k for k in roles if roles[k] == "sample" and table.text(k).notna().any()),
        key=lambda k: "sample" not in folded(table.names[k]),
    )
    column = next(iter([*candidates, *unnamed_first]), None) if named is None else named
    if column is None:
        # A first column of text that hardly repeats holds IDs, whatever its name.
        if roles.get(0, "taken") or table.is_numeric(0) or table.text(0).nunique() < 0.8 * len(table.rows):
            return None
        column = 0
    ids = table.text(column).dropna()
    repeated = ids[ids.duplicated(keep=False)]
    if len(repeated):
        name, first = table.names[column] or "column 1", repeated.iloc[0]
        other = "" if subject is not None else f" If the rows are visits of one person, pass {option('subject', name)}."
        raise InputError(
            f"The sample ID '{first}' is repeated in '{name}', in rows {listing(repeated.index[repeated == first])}. "
            f"Keep one row per sample, or name the column of sample IDs with {option('id')}.{other}"
        )
    return column


def _is_among_genes(table: Table, column: int) -> bool:
    """Tank, Lab and Run are genes too."""
    around = range(column - EDGE, column + EDGE + 1)
    if len(table.names) < OMICS or around[0] < len(table.described) or around[-1] >= len(table.names):
        return False
    return table.names[column].isalpha() and table.is_numeric(column) and sum(k in table.own for k in around) <= 2


def _reason(table: Table, column: int) -> str:
    role = role_of(table.names[column]) if column or table.names[column] else "row number"
    if role and not (role == "label" and _is_among_genes(table, column)):
        return DESIGN_NAME if role in ("label", "design") else ID
    if column in table.described:
        return DESCRIBES
    return "" if table.is_numeric(column) else TEXT


def split_columns(
    table: Table,
    taken: Collection[int | None],
    features: list[int] | None,
    excluded: Collection[int],
    chosen: Chosen | None,
    find_impostors: Callable[[Table, Indices], dict[int, str]],
) -> Columns:
    """Sorts the columns without a role yet into features, annotations and the rest.

    Named features are taken as they are, and the others only if they are `chosen` too.
    """
    named, excluded = set(features or ()), set(excluded)
    free = (column for column in range(len(table.names)) if column not in taken)
    by_default = features is None or bool(chosen and chosen.and_all_others)
    reasons = {
        k: EXCLUDED if k in excluded else "" if k in named else _reason(table, k) if by_default else NOT_NAMED
        for k in free
    }
    candidates = np.array([column for column, reason in reasons.items() if not reason], dtype=np.intp)
    survey = Survey.of(table, candidates, any(k in taken and role_of(table.names[k]) == "sample" for k in table.own))
    unfit = survey.unfit() if features is None else np.full(len(candidates), "")
    reasons.update(zip(candidates[unfit != ""].tolist(), unfit[unfit != ""].tolist(), strict=True))
    kept, names = candidates[unfit == ""], distinct_names(table.names)
    if features is None:
        found = find_impostors(table, candidates[(unfit == "") | (unfit == TWO_VALUES)])
        reasons |= found
        candidates, kept = np.setdiff1d(candidates, list(found)), np.setdiff1d(kept, list(found))

    groups = defaultdict(list)
    for column, reason in reasons.items():
        if reason and (table.names[column] or table.cells(column).notna().any()):
            groups[reason].append(column)
    describing = {k for k, reason in reasons.items() if reason and chosen and chosen.describing(table.names[k])}
    described = sorted({*_worth_checking(table, groups, len(kept)), *describing})
    annotations = {names[column]: _annotation(table, column) for column in described}
    unused = {reason: tuple(names[k] for k in columns if k not in describing) for reason, columns in groups.items()}
    left_out = [LeftOut("column", reason, own) for reason, own in unused.items() if own]
    return Columns(candidates, kept, names, pd.DataFrame(annotations, index=table.rows), left_out)


def _worth_checking(table: Table, groups: dict[str, list[int]], n_features: int) -> list[int]:
    """The unused columns that could describe the design, and so be confounded with age."""
    columns = groups.get(DESIGN_NAME, []) + groups.get(TEXT, []) + groups.get(DESCRIBES, [])
    columns += groups.get(UNLIKE, [])
    # In a wide table, many columns of these kinds are molecules, which would be associated with age by right.
    for reason in (TWO_VALUES, EXCLUDED):
        if len(groups.get(reason, [])) <= 20 or n_features <= 100:
            columns += groups.get(reason, [])
    unnamed = groups.get(NOT_NAMED, [])
    columns += [k for k in unnamed if _reason(table, k) in (DESIGN_NAME, TEXT, DESCRIBES)]
    return sorted(k for k in columns if not is_bookkeeping(table.names[k]))


def _annotation(table: Table, column: int) -> "pd.Series[Any]":
    try:
        return variable(table, column)
    except InputError:
        return variable(table, column, categorical=True)
