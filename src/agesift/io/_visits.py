"""Whether a table's rows are repeated visits, and whether its ages are those of the visits."""

from collections.abc import Collection
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError
from agesift.cohort._roles import NAMED_LIKE_AGE, role_of
from agesift.io._table import Table

# Columns that are looked at for their values alone.
MOST_LOOKED_AT = 200
# A column of labels with fewer different ones than this is taken for a design factor, not for subjects.
FEWEST_UNNAMED_SUBJECTS = 10


def _is_subject_like(ids: "pd.Series[Any]", ages: "pd.Series[float]") -> bool:
    """Many labels, each on a few rows of nearly one age. Batches and sites mix ages, or are few."""
    if not max(FEWEST_UNNAMED_SUBJECTS, len(ids) / 30) <= ids.nunique() <= 0.9 * len(ids) or not ages.std() > 0:
        return False
    within = (ages - ages.groupby(ids).transform("mean")).pow(2).sum() / (len(ids) - ids.nunique())
    return bool(within < 0.25 * ages.var() and ages.groupby(ids).mean().nunique() > ids.nunique() / 4)


def check_independence(table: Table, taken: Collection[int], ages: "pd.Series[float]") -> None:
    texts = [k for k in sorted(table.own) if k not in taken][:MOST_LOOKED_AT]
    numbers = [
        k
        for k, name in enumerate(table.names[:MOST_LOOKED_AT])
        if k not in taken and role_of(name) in ("design", "row number")
    ]
    for column in dict.fromkeys([*texts, *numbers]):
        name, role = table.names[column], role_of(table.names[column])
        named, ids = role in ("subject", "sample"), table.text(column).dropna()
        # Under any other name, the ages must give it away. An age group would too.
        could_be = (
            role == "row number" or name.lower().endswith("id") or (role is None and not table.is_numeric(column))
        )
        if (named and 2 < ids.nunique() < len(ids)) or (
            could_be and not NAMED_LIKE_AGE.search(name) and _is_subject_like(ids, ages[ids.index])
        ):
            raise InputError(
                f"'{ids[ids.duplicated()].iloc[0]}' appears more than once in '{name}', so the rows are not "
                f"independent. Pass --subject {name}, or --subject none if they are."
            )


def check_visit_ages(table: Table, subject: int, age: int, ages: "pd.Series[float]") -> None:
    """Refuses ages at enrolment, if another column has the ages at the visits."""
    subjects = table.text(subject)
    if subjects.dropna().is_unique or (ages.groupby(subjects).nunique() > 1).any():
        return
    named = [k for k, name in enumerate(table.names) if "age" in name.lower() and NAMED_LIKE_AGE.search(name)]
    for column in dict.fromkeys([*named, *range(min(len(table.names), MOST_LOOKED_AT))]):
        if column in (subject, age) or not table.is_numeric(column):
            continue
        try:
            other = table.numbers(column)
        except InputError:
            continue
        # Each subject's least value is then that subject's age, in some unit.
        firsts = pd.DataFrame({"other": other, "age": ages}).groupby(subjects).min().dropna()
        varies = (other.groupby(subjects).nunique() > 1).any()
        if (
            varies
            and (firsts.nunique() > 2).all()
            and np.corrcoef(firsts.T)[0, 1] > (0.9 if column in named else 0.999)
        ):
            raise InputError(
                f"'{table.names[age]}' never changes within a subject, while '{table.names[column]}' looks like the "
                f"age at each visit. Pass --age {table.names[column]} --exclude {table.names[age]}."
            )
