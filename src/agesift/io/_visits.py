"""Whether a table's rows are repeated visits, and whether its ages are those of the visits."""

from collections.abc import Collection, Iterator
from contextlib import suppress

import pandas as pd

from agesift._errors import InputError
from agesift.cohort._independence import MOST_LOOKED_AT, check_not_subjects, named_age
from agesift.cohort._roles import role_of
from agesift.io._table import Table


def check_independence(table: Table, taken: Collection[int], ages: "pd.Series[float]") -> None:
    texts = [k for k in sorted(table.own) if k not in taken][:MOST_LOOKED_AT]
    numbers = [
        k
        for k, name in enumerate(table.names[:MOST_LOOKED_AT])
        if k not in taken and role_of(name) in ("design", "row number")
    ]
    for column in dict.fromkeys([*texts, *numbers]):
        check_not_subjects(table.names[column], table.text(column), ages, numeric=table.is_numeric(column))


def numeric_columns(table: Table, skipped: Collection[int]) -> Iterator[tuple[str, "pd.Series[float]"]]:
    """Those that could hold the ages at the visits."""
    named = [k for k, name in enumerate(table.names) if named_age(name)]
    for column in dict.fromkeys([*named, *range(min(len(table.names), MOST_LOOKED_AT))]):
        if column not in skipped and table.is_numeric(column):
            with suppress(InputError):
                yield table.names[column], table.numbers(column)
