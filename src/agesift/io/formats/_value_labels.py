"""The labels that Stata, SAS and SPSS give to numbers."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from agesift.cohort._roles import NAMED_LIKE_AGE


def with_value_labels(cells: "pd.Series[Any]", labels: Mapping[Any, Any]) -> "pd.Series[Any]":
    """A variable with a label for each of its values is a category.

    One of 0 and 1 keeps them, as an event needs, and so do ages that are more than the numbers of their groups.
    """
    codes = set(cells.dropna())
    if not codes <= set(labels) or codes <= {0, 1}:
        return cells
    if NAMED_LIKE_AGE.search(str(cells.name)) and not codes <= set(range(len(labels) + 1)):
        return cells
    distinct = len({labels[code] for code in codes}) == len(codes)
    return (cells.map(labels) if distinct else cells).astype("category")
