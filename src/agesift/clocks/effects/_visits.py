"""The order of each subject's visits."""

import re
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.clocks._measures import column_named
from agesift.cohort._cohort import Cohort
from agesift.cohort._labels import is_categorical, label_key
from agesift.stats._arrays import Floats

VISIT = re.compile(
    r"(?:visit|time ?_?point|time|wave|session|week|month|day)(?:[ _]?(?:no|nr|num|number|id))?", re.IGNORECASE
)
FIRST = re.compile(r"base ?_?line|bl|pre(?:[-_ ]?\w+)?|before|start|screening|enrol+ment")
LATER = re.compile(r"post(?:[-_ ]?\w+)?|after|end(?:point|line)?|follow[-_ ]?up|fu|final")


def _times(column: "pd.Series[Any]") -> Floats | None:
    """From numbers, from labels that hold one such as week 12, or from baseline and what follows it."""
    if not is_categorical(column):
        return column.to_numpy(float, na_value=np.nan)
    labels, times = column.astype(object).map(label_key, na_action="ignore"), {}
    for label in labels.dropna().unique():
        numbers = re.findall(r"\d+(?:\.\d+)?", label)
        if FIRST.fullmatch(label):
            times[label] = -1.0
        elif len(numbers) == 1 or LATER.fullmatch(label):
            times[label] = float(numbers[0]) if numbers else np.inf
        else:
            return None
    return labels.map(times).rank(method="dense").to_numpy(float)


def visit_times(cohort: Cohort, visit: str | None) -> Floats:
    """The ages, unless they are tied within subjects and a column tells those visits apart."""
    tied = pd.DataFrame({"subject": cohort.subjects.codes, "age": cohort.age}).duplicated().any()
    named = [str(name) for name in (*cohort.covariates, *cohort.annotations) if VISIT.fullmatch(str(name))]
    for column in (column_named(cohort, name, "visit") for name in ([visit] if visit else named if tied else [])):
        if not visit and column.groupby(cohort.subjects.codes).nunique().max() < 2:
            continue
        times = _times(column)
        if times is None or np.isnan(times).any():
            raise InputError(
                f"The order of the visits in '{column.name}' cannot be told: it holds {listing(column.unique())}. Name "
                f"a column with a number for every visit with {option('visit')}."
            )
        return times
    return cohort.age
