"""The power that `power` predicts for the plasma cohort, by another route, as a table of docs/calibration.md.

`power` flips weighted residuals from a spline, and makes up for the noise that the spline took. Here the residuals from
plain lines trade places within each sex and source cohort, which takes next to none. Needs ../shared/data.
"""

import sys
from functools import cache

import numpy as np
import pandas as pd
from calibrate_power import PILOTS, is_found
from calibrate_real import DATA
from rates import print_table
from scipy.special import expit

from agesift import Cohort, power

COLUMNS = {"found": ("Found", 0.7, 0.9)}


@cache
def plasma():
    """The design, the values, their lines, and the residuals with their SDs."""
    table = pd.read_csv(DATA / "plasma.csv")
    design, values = table[["Age", "Sex", "Cohort"]], table.filter(like="Feature").to_numpy()
    levels = pd.get_dummies(design[["Sex", "Cohort"]], drop_first=True)
    basis = np.linalg.qr(np.column_stack([np.ones(len(design)), levels, design["Age"]]))[0]
    scores = basis.T @ values
    residuals = values - basis @ scores
    sds = np.sqrt(np.sum(residuals**2, axis=0) / (len(basis) - len(scores)))
    # Fitted slopes scatter more than the true ones, by one standard error.
    scores[-1] *= np.sqrt(1 - 1 / np.mean((scores[-1] / sds) ** 2))
    return design, values, basis @ scores, residuals, sds


def cohort_of(values):
    design = plasma()[0]
    return Cohort(values, design["Age"].to_numpy(), design[["Sex", "Cohort"]], accept="codes")


@cache
def predicted(crest, seed):
    return power(cohort_of(plasma()[1]), at=crest, sizes=[], seed=seed, jobs=1)


def after_shuffling(crest, rng):
    (design, _, lines, residuals, sds), result = plasma(), predicted(crest, int(rng.integers(PILOTS)))
    rows = design.index.to_series().groupby([design["Sex"], design["Cohort"]]).transform(rng.permutation).to_numpy()
    chosen = (rng.permutation(len(sds)) < result.share * len(sds)) * rng.choice([-1, 1], len(sds))
    step = np.outer(expit((design["Age"] - crest) / result.scale), result.detectable["effect"][0] * chosen * sds)
    return {"found": is_found(cohort_of(lines + residuals[rows] + step), "wave", crest)}


if __name__ == "__main__":
    jobs = ((f"171 x 1,305, plasma: a wave at {crest}", [(after_shuffling, crest, 0)]) for crest in (60, 78))
    sys.exit(print_table(__doc__, COLUMNS, jobs, cohorts=200))
