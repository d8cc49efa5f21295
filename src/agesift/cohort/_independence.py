"""Whether rows that are taken for different people are repeats of one."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift.cohort._inputs import Labelled
from agesift.cohort._labels import is_categorical, label_key
from agesift.cohort._roles import NAMED_LIKE_AGE, nuisance_of, role_of

# Columns that are looked at for their values alone.
MOST_LOOKED_AT = 200
# A column of labels with fewer different ones than this is taken for a design factor, not for subjects.
FEWEST_UNNAMED_SUBJECTS = 10


def is_subject_like(ids: "pd.Series[Any]", ages: "pd.Series[float]") -> bool:
    """Many labels, each on a few rows of nearly one age. Batches and sites mix ages, or are few."""
    if not max(FEWEST_UNNAMED_SUBJECTS, len(ids) / 30) <= ids.nunique() <= 0.9 * len(ids) or not ages.std() > 0:
        return False
    within = (ages - ages.groupby(ids).transform("mean")).pow(2).sum() / (len(ids) - ids.nunique())
    return bool(within < 0.25 * ages.var() and ages.groupby(ids).mean().nunique() > ids.nunique() / 4)


def check_not_subjects(name: str, column: "pd.Series[Any]", ages: "pd.Series[float]", *, numeric: bool) -> None:
    """Refuses an unused column that shows the rows to be visits."""
    role = role_of(name)
    named = role in ("subject", "sample")
    # Under any other name, the ages must give it away. An age group would too.
    could_be = role == "row number" or name.lower().endswith("id") or (role is None and not numeric)
    if nuisance_of(name) or (not named and (not could_be or NAMED_LIKE_AGE.search(name))):
        return
    cells = column.dropna().astype(object)
    ids = cells.map({cell: label_key(cell) for cell in cells.unique()})
    if (named and 2 < ids.nunique() < len(ids)) or (could_be and is_subject_like(ids, ages[ids.index])):
        raise InputError(
            f"'{cells[ids.duplicated()].iloc[0]}' appears more than once in '{name}', so the rows are not independent. "
            f"Name the subjects, as in {option('subject', name)}, or pass {option('subject', 'none')} if they are."
        )


def check_ids(samples: "pd.Index[Any]", subject: "pd.Series[Any] | None") -> None:
    """Only the subjects' own names may repeat."""
    keys = samples.map(label_key) if pd.api.types.is_string_dtype(samples) else samples
    if keys.is_unique:
        return
    if subject is None or (pd.factorize(keys)[0] != pd.factorize(subject)[0]).any():
        raise InputError(
            f"The sample ID '{samples[keys.duplicated()][0]}' is repeated in the index of values. Keep one row per "
            f"sample and give each a label of its own. If the rows are visits, say whose with {option('subject')}."
        )


def check_visit_ages(
    name: str, ages: "pd.Series[float]", subjects: "pd.Series[Any]", others: Iterable[tuple[str, "pd.Series[float]"]]
) -> None:
    """Refuses ages at enrolment, if one of the other columns has the ages at the visits."""
    if subjects.dropna().is_unique or (ages.groupby(subjects, observed=True).nunique() > 1).any():
        return
    for other_name, other in others:
        # Each subject's least value is then that subject's age, in some unit.
        firsts = pd.DataFrame({"other": other, "age": ages}).groupby(subjects, observed=True).min().dropna()
        varies = (other.groupby(subjects, observed=True).nunique() > 1).any()
        least = 0.9 if named_age(other_name) else 0.999
        if varies and (firsts.nunique() > 2).all() and np.corrcoef(firsts.T)[0, 1] > least:
            raise InputError(
                f"'{name}' never changes within a subject, while '{other_name}' looks like the age at each visit. "
                f"Take that as the age, as in {option('age', other_name)}, "
                f"with {option('exclude', [name])}."
            )


def named_age(name: str) -> bool:
    return "age" in name.lower() and NAMED_LIKE_AGE.search(name) is not None


def leading_features(given: Labelled, wanted: Callable[[str], bool]) -> Iterator[tuple[str, "pd.Series[float]"]]:
    """Those among the first whose names are wanted. A design's column that was left among the values stands there."""
    for position, name in enumerate(given.features[:MOST_LOOKED_AT]):
        if wanted(name):
            yield name, pd.Series(given.matrix.read(np.array([position]))[:, 0])


def check_independence(
    given: Labelled,
    samples: "pd.Index[Any]",
    ages: "pd.Series[float]",
    subject: "pd.Series[Any] | None",
    annotations: pd.DataFrame,
    *,
    has_scores: bool,
) -> None:
    check_ids(samples, subject)
    columns = [(str(name), column) for name, column in annotations.items()]
    if subject is not None:
        numeric = [(name, column) for name, column in columns if not is_categorical(column)]
        others = () if has_scores else chain(numeric, leading_features(given, named_age))
        check_visit_ages(str(ages.name), ages, subject, others)
        return
    levels = samples.to_frame(index=False).rename(columns=str) if samples.nlevels > 1 else pd.DataFrame()
    ids = leading_features(given, lambda name: role_of(name) in ("subject", "sample"))
    for name, column in chain(columns, levels.items(), ids):
        check_not_subjects(str(name), column, ages, numeric=not is_categorical(column))
