"""The small tables that users bring: weights, and life tables."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, about_file, option
from agesift._wording import listing
from agesift.clocks._rule import HIGHEST_TRANSFORMED, Formula, unscaled
from agesift.cohort._labels import folded
from agesift.cohort._roles import PROBE
from agesift.io._table import Request, Table
from agesift.io.formats._choice import read_table
from agesift.stats._arrays import Floats

FEATURE_HEADINGS = ("feature", "marker", "cpg", "cpgmarker", "probe", "term", "name")
WEIGHT_HEADINGS = ("weight", "coefficient", "coef", "coefficienttraining", "beta", "estimate")
# This many CpGs whose weights have less than the next length move a result by about a unit at most: not by years.
FEWEST_TO_JUDGE, LEAST_LENGTH_IN_YEARS = 10, 20.0


def _columns(path: Path, *headings: tuple[str, ...]) -> tuple[Table, list[int]]:
    """A small table, and the one column under each set of headings."""
    anchors = [heading for choices in headings for heading in choices]
    table = read_table(path, Request(anchors, lambda _, name: folded(name) in FEATURE_HEADINGS))
    found = [[k for k, name in enumerate(table.names) if folded(name) in choices] for choices in headings]
    if any(len(columns) != 1 for columns in found):
        wanted = " and one called ".join(choices[0] for choices in headings)
        raise InputError(f"The table needs one column called {wanted}. Its columns are {listing(table.names, 8)}.")
    return table, [columns[0] for columns in found]


def read_weights(path: Path, horvath: bool) -> tuple[list[str], Formula, str]:
    """The markers, their formula, and why it gives no age, if it does not."""
    table, (feature, weight) = _columns(path, FEATURE_HEADINGS, WEIGHT_HEADINGS)
    names, weights = table.text(feature), table.numbers(weight)
    for row in names.index[names.isna() | weights.isna()][:1]:
        raise InputError(f"Row {row} lacks a feature or a weight.")
    special = names.map(lambda name: folded(name).strip("()"))
    is_marker = ~special.isin(["intercept", "age"])
    for name in names[names.where(is_marker, special).duplicated()][:1]:
        raise InputError(f"'{name}' has more than one weight. Keep one.")
    markers = is_marker & (weights != 0)
    if not markers.any():
        raise InputError("No marker has a weight.")
    intercept, age_weight = (float(weights[special == name].sum()) for name in ("intercept", "age"))
    has_intercept, doubt = (special == "intercept").any(), ""
    if horvath and not has_intercept:
        raise InputError(
            f"The table has no intercept, and without it {option('age_transform')} would shift every age. Add a row "
            "called intercept, with 0 if the clock has none."
        )
    are_small = np.linalg.norm(weights[markers]) < LEAST_LENGTH_IN_YEARS and abs(intercept) < HIGHEST_TRANSFORMED
    if not has_intercept:
        doubt = "it has no intercept"
    elif not horvath and are_small and names[markers].map(PROBE.fullmatch).count() >= FEWEST_TO_JUDGE:
        doubt = "its weights are too small for years. If they were trained on Horvath's transform of age, say so"
    formula = unscaled(weights[markers], intercept, age_weight, "horvath" if horvath else "none")
    return list(names[markers]), formula, doubt


def _read_life_table(path: Path) -> pd.DataFrame:
    with about_file(path):
        table, (age, expectancy) = _columns(path, ("age", "x"), ("expectancy", "life expectancy", "ex"))
        return pd.DataFrame({"age": table.numbers(age), "expectancy": table.numbers(expectancy)})


def life_table(given: Any) -> tuple[Floats, Floats]:
    table = _read_life_table(Path(given)) if isinstance(given, str | PathLike) else pd.DataFrame(given)
    if {"age", "expectancy"} <= set(table):
        ages, expectancies = table.sort_values("age")[["age", "expectancy"]].to_numpy(dtype=float).T
        # Surviving infancy raises the expectancy, so the table counts from its peak.
        ages, expectancies = (column[np.argmax(expectancies) :] for column in (ages, expectancies))
        if len(ages) > 1 and (np.diff(ages) > 0).all() and (np.diff(expectancies) < 0).all() and expectancies[-1] > 0:
            return ages, expectancies
    raise InputError(
        "A life table needs the columns age and expectancy, with positive expectancies that fall with age."
    )
