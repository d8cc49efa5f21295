"""A cohort's covariates as regressors, and its values as least squares needs them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from agesift.cohort._cohort import Cohort
from agesift.cohort._labels import is_categorical
from agesift.cohort._roles import nuisance_of
from agesift.stats._arrays import Floats, Indices, Mask, first_true


def regressors(column: "pd.Series[Any]") -> Floats:
    """A centred number, or an indicator for each category but the first to appear."""
    if is_categorical(column):
        codes, levels = pd.factorize(column)
        indicators: Floats = (codes[:, None] == np.arange(1, len(levels))).astype(float)
        return indicators
    numbers: Floats = column.to_numpy(dtype=float)[:, None]
    shifted: Floats = numbers - np.median(numbers)
    return shifted


def covariate_design(cohort: Cohort) -> Floats:
    """The intercept, then every covariate's regressors."""
    columns = [regressors(column) for _, column in cohort.covariates.items()]
    return np.hstack([np.ones((cohort.n_samples, 1)), *columns])


@dataclass(frozen=True)
class Values:
    """Features minus their first value, so that a constant one is exactly zero, and with zeros at gaps."""

    shifted: Floats
    mask: Mask
    origin: Floats


def load(cohort: Cohort, features: slice | Indices) -> Values:
    return split(cohort.chunk(features), may_have_gaps=cohort.has_gaps)


def split(values: Floats, *, may_have_gaps: bool) -> Values:
    """In place."""
    gaps = np.isnan(values) if may_have_gaps else None
    if gaps is None or not gaps.any():
        origin = values[0].copy()
        values -= origin
        return Values(values, None, origin)
    measured = ~gaps
    origin = np.nan_to_num(values[first_true(measured), np.arange(values.shape[1])])
    values -= origin
    np.putmask(values, gaps, 0.0)
    return Values(values, measured.astype(float), origin)


def load_pair(cohort: Cohort, features: slice | Indices) -> tuple[Floats, Mask]:
    """The shifted values and their mask, for work that has no use for the origin."""
    values = load(cohort, features)
    return values.shifted, values.mask


def columns_of(cohort: Cohort, kind: str) -> dict[str, "pd.Series[Any]"]:
    """The unused columns of one kind that tell some samples apart, but not all."""
    found = {str(name): column for name, column in sorted(cohort.annotations.items()) if nuisance_of(str(name)) == kind}
    return {
        name: column
        for name, column in found.items()
        if column.nunique(dropna=False) > 1 and (column.nunique() < column.count() or not is_categorical(column))
    }
