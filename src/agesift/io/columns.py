"""Giving a table's columns their roles."""

from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agesift.errors import InputError, listing
from agesift.io.roles import role_of
from agesift.io.table import Table, folded
from agesift.record import LeftOut
from agesift.stats.arrays import Floats

DESIGN_NAME, TWO_VALUES, TEXT, EXCLUDED, NOT_NAMED = (
    "a design name",
    "only two values",
    "text",
    "named in --exclude",
    "not named in --features",
)


@dataclass(frozen=True)
class Columns:
    values: pd.DataFrame
    annotations: pd.DataFrame
    left_out: list[LeftOut]


def variable(table: Table, column: int, categorical: bool = False) -> "pd.Series[Any]":
    """A covariate or annotation: numbers, or categories that ignore letter case."""
    if not categorical and table.is_numeric(column):
        numbers = table.numbers(column, f", or name the column in --categorical '{table.names[column]}'")
        if role_of(table.names[column]) != "label" or (numbers.dropna() % 1).any():
            return numbers
    return table.text(column).map(folded, na_action="ignore").astype("category")


def identifiers(table: Table, named: int | None, subject: int | None, taken: Collection[int]) -> int | None:
    """The column of sample IDs, if there is one. It must not repeat."""
    roles = {k: role_of(name) for k, name in enumerate(table.names) if k not in taken}
    unnamed_first = [0] if 0 in roles and not table.names[0] and table.text(0).notna().any() else []
    candidates = sorted(
        (k for k in roles if roles[k] == "sample"), key=lambda k: "sample" not in folded(table.names[k])
    )
    column = next(iter([*candidates, *unnamed_first]), None) if named is None else named
    if column is None:
        # A first column of text that hardly repeats holds IDs, whatever its name.
        if roles.get(0, "taken") or table.is_numeric(0) or table.text(0).nunique() < 0.8 * len(table.cells):
            return None
        column = 0
    ids = table.text(column).dropna()
    repeated = ids[ids.duplicated(keep=False)]
    if len(repeated):
        name, first = table.names[column] or "column 1", repeated.iloc[0]
        other = f" If the rows are visits of one person, pass --subject {name}." if subject is None else ""
        raise InputError(
            f"The sample ID '{first}' is repeated in '{name}', in rows {listing(repeated.index[repeated == first])}. "
            f"Keep one row per sample, or name the column of sample IDs with --id.{other}"
        )
    return column


def check_independence(table: Table, taken: Collection[int]) -> None:
    for column, name in enumerate(table.names):
        if column not in taken and role_of(name) in ("subject", "sample"):
            ids = table.text(column).dropna()
            if 2 < ids.nunique() < len(ids):
                raise InputError(
                    f"'{ids[ids.duplicated()].iloc[0]}' appears more than once in '{name}', so the rows are not "
                    f"independent. Pass --subject {name}, or --subject none if they are."
                )


def split_columns(
    table: Table, taken: Collection[int | None], features: list[int] | None, excluded: Collection[int]
) -> Columns:
    """Sorts the columns without a role yet into features, annotations and the rest."""
    reasons: dict[int, str] = {}
    named = None if features is None else set(features)
    for column, name in enumerate(table.names):
        if column in taken:
            continue
        if column in excluded or (named is not None and column not in named):
            reasons[column] = EXCLUDED if column in excluded else NOT_NAMED
        elif named is not None:
            reasons[column] = ""
        elif role := role_of(name):
            reasons[column] = DESIGN_NAME if role in ("label", "design") else "an ID or row number"
        else:
            reasons[column] = "" if table.is_numeric(column) else TEXT

    candidates = np.array([column for column, reason in reasons.items() if not reason], dtype=np.intp)
    matrix = _matrix(table, candidates)
    if named is None:
        reasons.update(zip(candidates.tolist(), _unfit(matrix).tolist(), strict=True))
    kept = np.array([not reasons[column] for column in candidates], dtype=bool)
    names = _distinct_names(table.names)
    values = pd.DataFrame(matrix[:, kept], columns=[names[column] for column in candidates[kept]], copy=False)

    groups = defaultdict(list)
    for column, reason in reasons.items():
        if reason and (table.names[column] or reason != "empty"):
            groups[reason].append(column)
    annotations = {
        names[column]: _annotation(table, column) for column in _worth_checking(table, groups, values.shape[1])
    }
    left_out = [LeftOut("column", reason, tuple(names[k] for k in columns)) for reason, columns in groups.items()]
    return Columns(values, pd.DataFrame(annotations, index=table.cells.index), left_out)


def _matrix(table: Table, columns: np.ndarray) -> Floats:
    parsed = np.array(table.parsed_as_numbers, dtype=bool)[columns]
    matrix = np.zeros((len(table.cells), len(columns)), order="F")
    matrix[:, parsed] = table.cells[columns[parsed]].to_numpy(dtype=float)
    for position in np.flatnonzero(~parsed | np.isinf(matrix).any(axis=0)):
        matrix[:, position] = table.numbers(columns[position], ", or leave the column out with --exclude")
    return matrix


def _unfit(matrix: Floats) -> np.ndarray:
    """Why each numeric column is no measurement, or ''."""
    low, high = (
        np.fmin.reduce(matrix, axis=0, initial=np.inf),
        np.fmax.reduce(matrix, axis=0, initial=-np.inf),
    )
    between = ((matrix > low) & (matrix < high)).any(axis=0)
    counting = np.zeros(len(low), dtype=bool)
    # Only the first column: further on, a run of whole numbers is more likely a rank.
    counting[:1] = (np.diff(np.sort(matrix[:, :1], axis=0), axis=0) == 1).all()
    faults = [low > high, low == high, ~between, counting]
    return np.select(faults, ["empty", "constant", TWO_VALUES, "an ID or row number"], "")


def _worth_checking(table: Table, groups: dict[str, list[int]], n_features: int) -> list[int]:
    """The unused columns that could describe the design, and so be confounded with age."""
    columns = groups.get(DESIGN_NAME, []) + groups.get(TEXT, [])
    # In a wide table, many columns of these kinds are molecules, which would be associated with age by right.
    for reason in (TWO_VALUES, EXCLUDED):
        if len(groups.get(reason, [])) <= 20 or n_features <= 100:
            columns += groups.get(reason, [])
    unnamed = groups.get(NOT_NAMED, [])
    columns += [k for k in unnamed if role_of(table.names[k]) in ("label", "design") or not table.is_numeric(k)]
    return sorted(columns)


def _annotation(table: Table, column: int) -> "pd.Series[Any]":
    try:
        return variable(table, column)
    except InputError:
        return variable(table, column, categorical=True)


def _distinct_names(names: list[str]) -> list[str]:
    """Columns that share a name, or have none, are told apart by their position."""
    uses = Counter(names)
    return [
        name if name and uses[name] == 1 else f"{name} (column {k})" if name else f"column {k}"
        for k, name in enumerate(names, 1)
    ]
