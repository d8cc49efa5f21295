"""What a cohort must satisfy before a verdict on it can be trusted."""

import re

import numpy as np
import pandas as pd
from scipy.special import pdtrc

from agesift.cohort import Cohort, is_categorical
from agesift.design import covariate_design, regressors
from agesift.errors import InputError, counted, listing
from agesift.stats.arrays import Floats
from agesift.stats.linear import orthonormal

FEWEST_SUBJECTS = 12
FEWEST_AGES = 3
# Samples needed beyond one for the intercept and one for each covariate column.
FEWEST_SPARE_SAMPLES = 10
# Five blocks have only 16 patterns of signs, so no p-value could reach 0.05.
FEWEST_FLIPPED_UNITS = 6
MOST_COVARIATE_COLUMNS = 100
# With fewer distinct ages than this, a large oldest group is a matter of design.
FEWEST_AGES_FOR_TOP_CODING = 13


class ConfoundedError(InputError):
    """The covariates leave nothing of age to study."""


def check_design(cohort: Cohort) -> None:
    left_out = "".join(f" Left out {entry}." for entry in cohort.left_out)
    if cohort.n_features == 0:
        raise InputError(f"No column is left as a feature. Name the features with --features.{left_out}")
    if cohort.subjects.count < FEWEST_SUBJECTS:
        have = counted(cohort.subjects.count, "subject" if cohort.subjects.repeated else "sample")
        raise InputError(
            f"Too few samples: {have}, and a verdict needs at least {FEWEST_SUBJECTS}.{left_out}"
        )
    distinct = np.unique(cohort.age)
    if len(distinct) < FEWEST_AGES:
        raise InputError(
            f"Too few distinct ages: '{cohort.age_name}' takes only {listing(f'{age:g}' for age in distinct)}. "
            f"Telling a curve from a straight line needs at least {FEWEST_AGES} ages."
        )
    _check_covariates(cohort)


def _check_covariates(cohort: Cohort) -> None:
    widths = {
        str(name): column.nunique() - 1 if is_categorical(column) else 1
        for name, column in cohort.covariates.items()
    }
    room = min(cohort.n_samples - 1 - FEWEST_SPARE_SAMPLES, MOST_COVARIATE_COLUMNS)
    if sum(widths.values()) > room:
        raise InputError(
            f"The covariates ({listing(widths)}) take {sum(widths.values())} columns, one per number or further "
            f"category, and {cohort.n_samples:,} samples allow at most {room}. Drop a covariate or merge "
            f"categories, starting with '{max(widths, key=lambda name: widths[name])}'."
        )
    intercept = np.ones((cohort.n_samples, 1))
    designs = {
        f"'{name}'": np.hstack([intercept, regressors(column)]) for name, column in cohort.covariates.items()
    }
    designs[f"{listing(designs)}, together,"] = covariate_design(cohort)
    for name, design in designs.items():
        if share_explained(cohort.age, design) > 0.99:
            raise ConfoundedError(
                f"The covariate {name} determines age almost exactly, so its effect cannot be told from "
                "aging. Leave it out of the covariates, and bear in mind that the two are confounded."
            )


def share_explained(values: Floats, design: Floats) -> float:
    centred = values - values.mean()
    return float(np.sum((orthonormal(design).T @ centred) ** 2) / np.sum(centred**2))


def check_top_coding(cohort: Cohort) -> None:
    """Recording everyone past some age as that age packs their further aging into one point."""
    ages, counts = np.unique(cohort.age[cohort.subjects.first_samples], return_counts=True)
    if len(ages) < FEWEST_AGES_FOR_TOP_CODING:
        return
    usual_step = max(1.5 * np.median(np.diff(ages)), (ages[-1] - ages[0]) / 8)
    piles = []
    for k in np.flatnonzero((counts >= 4) & (np.arange(len(ages)) >= 0.75 * len(ages))):
        younger, older = counts[k - 5 : k], counts[k + 1 : k + 6]
        usual = max(np.median(younger), 1.0)
        piled = (
            counts[k] >= 2.5 * usual
            and pdtrc(counts[k] - 1, usual) < 1e-4
            and counts[k] >= cohort.n_samples / 200
        )
        # Surveys merged into one file may each have had their own limit, past which their people are missing.
        at_limit = not len(older) or (np.median(older) < 0.6 * usual and counts[k] >= counts[:k].max())
        if piled and at_limit and ages[k] - ages[k - 1] <= usual_step:
            piles.append(k)
    if piles:
        found = " and ".join(f"{counts[k]:,} at {ages[k]:g}" for k in piles)
        raise InputError(
            f"The ages in '{cohort.age_name}' look top-coded: samples pile up, {found}, against "
            f"{counts[piles[0] - 1]:,} at {ages[piles[0] - 1]:g}. Older people recorded at one age fake "
            f"nonlinearity. Leave them out with --age-range {ages[0]:.15g}:{ages[piles[0] - 1]:.15g}, or pass "
            "--exact-ages if these are their true ages."
        )


def check_age_copies(cohort: Cohort, unexplained: "pd.Series[float]") -> None:
    """`unexplained` is the share of each tested feature's variance that a straight line of age leaves."""
    if unexplained.empty:
        return
    ranked = np.sort(unexplained.to_numpy())
    # Strong markers come with others nearly as strong; a copy of age stands alone.
    limit = max(min(0.01, ranked[min(5, len(ranked) - 1)] / 10) if len(ranked) > 1 else 1e-3, 1e-10)
    named_like_age = re.compile(r"(?:^|[^a-z])(?:age|dob|yob|born|birth)", re.IGNORECASE)
    copies = [
        name
        for name, share in unexplained[unexplained < 0.1].items()
        if share < limit or named_like_age.search(str(name))
    ]
    if copies:
        raise InputError(
            f"The feature {listing(repr(name) for name in copies)} is nearly age itself (correlation "
            f"{np.sqrt(1 - unexplained[copies].max()):.4f} with '{cohort.age_name}'), and would swamp the "
            f"molecules. Leave it out with --exclude {','.join(map(str, copies[:5]))}."
        )
