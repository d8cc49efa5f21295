"""The samples' first two principal components, for a look at the design."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift.cohort._cohort import Cohort
from agesift.stats._arrays import Floats, column_squares, ratio
from agesift.waves._study import Study

# The leading components are sought among this many, in this many rounds.
BLOCK, ROUNDS = 16, 4


@dataclass(frozen=True)
class Components:
    """`scores` is samples x 2, from `n_features` standardised features. `design` has the columns to colour it by."""

    scores: Floats
    shares: Floats
    n_features: int
    design: pd.DataFrame


def principal_components(cohort: Cohort, study: Study) -> Components:
    """Of the pilot's features, with a gap at its feature's mean."""
    loaded = study.load(np.sort(study.pilot))
    values, mask = loaded.shifted, loaded.mask
    values -= ratio(values.sum(axis=0), len(values) if mask is None else mask.sum(axis=0))
    if mask is not None:
        values *= mask
    values *= np.sqrt(ratio(1.0, column_squares(values)))
    subspace = np.random.default_rng(0).standard_normal((len(values), BLOCK))
    for _ in range(ROUNDS):
        subspace = np.linalg.qr(values @ (values.T @ subspace))[0]
    projected = subspace.T @ values
    variances, vectors = np.linalg.eigh(projected @ projected.T)
    variances, scores = np.maximum(variances[:-3:-1], 0.0), subspace @ vectors[:, :-3:-1]
    scores *= np.where((study.age - study.age.mean()) @ scores < 0, -1, 1) * np.sqrt(variances * len(values))
    design = pd.concat([cohort.covariates, cohort.annotations], axis=1)
    if cohort.related_name:
        design[cohort.related_name] = pd.Categorical(cohort.units.codes + 1)
    return Components(scores, ratio(variances, np.vdot(values, values)), values.shape[1], design)
