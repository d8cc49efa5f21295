"""Whether a table's rows are repeated visits, and whether its ages are those of the visits."""

from collections.abc import Collection

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift.cohort._independence import MOST_LOOKED_AT, check_not_subjects
from agesift.cohort._labels import label_key
from agesift.cohort._roles import NAMED_LIKE_AGE, role_of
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


def check_visit_ages(table: Table, subject: int, age: int, ages: "pd.Series[float]") -> None:
    """Refuses ages at enrolment, if another column has the ages at the visits."""
    subjects = table.text(subject).map(label_key, na_action="ignore")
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
                f"age at each visit. Pass {option('age', table.names[column])} and "
                f"{option('exclude', [table.names[age]])}."
            )
