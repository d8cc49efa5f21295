"""Replicates that nobody declared, by their names."""

import numpy as np
import pandas as pd

from agesift.cohort._cohort import Cohort
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.stats._linear import orthonormal

# What follows the person's name: _rep1, -b, .2, or a letter after a digit.
ENDING = (
    r"(?i)^(.+?)(?:[-_. ]?(?:rep(?:licate)?|dup(?:licate)?|tech|run|repeat)[-_. ]?\w?|[-_. ][a-z]?\d?|(?<=\d)[a-z])$"
)
MOST_REPLICATES, FEWEST_REPLICATED = 6, 3
# Mice of one age may be named so too, but what age leaves of their markers correlates by less than this.
LEAST_LIKENESS = 0.3


def replicate_codes(cohort: Cohort, values: Floats) -> Indices:
    """A code that replicates share, for each sample: those with one stem, one age, and markers that are alike."""
    names, alone = pd.Series(cohort.samples, dtype=object), np.arange(cohort.n_samples)
    if cohort.subjects.repeated or cohort.declared_independent or not values.size or names.str.match(r"row \d").all():
        return alone
    stems = pd.DataFrame({"stem": names.str.extract(ENDING)[0].fillna(names), "age": cohort.age})
    codes = stems.groupby(["stem", "age"], sort=False).ngroup().to_numpy(np.intp)
    sizes, firsts = np.bincount(codes), np.unique(codes, return_index=True)[1][codes]
    later = np.flatnonzero(firsts != alone)
    if sizes.max() > MOST_REPLICATES or np.count_nonzero(sizes > 1) < FEWEST_REPLICATED:
        return alone
    table, line = pd.DataFrame(values), orthonormal(np.column_stack([np.ones(len(codes)), cohort.age]))
    residuals = (table - table.mean()).fillna(0.0).to_numpy()
    residuals = residuals - line @ (line.T @ residuals)
    scores = ratio(residuals, residuals.std(axis=0))
    one, two = scores[later], scores[firsts[later]]
    return codes if 2 * np.vdot(one, two) > LEAST_LIKENESS * (np.vdot(one, one) + np.vdot(two, two)) else alone
