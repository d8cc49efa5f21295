"""Family-wise p-values from the joint distribution of correlated tests."""

import numpy as np
from scipy.special import ndtri, stdtrit

from agesift._level import LEVEL
from agesift.stats._arrays import Floats, ratio
from agesift.stats._linear import positive_root

DRAWS = 4000


def step_down(p: Floats, scores: Floats, df: Floats) -> Floats:
    """Each test against the largest |z| of those that are no more significant (Westfall and Young).

    `scores` is units x tests, and gives their correlation. The chance that any test passes a limit is the Bonferroni
    bound times the mean of one over how many pass, given that one does (Owen, Maximov and Chertkov 2019). That is as
    precise for a small p as for a large one. Fixed draws stand in for the integral.
    """
    order = np.argsort(p, kind="stable")
    unit = ratio(scores, np.linalg.norm(scores, axis=0))[:, order]
    correlation, rng = unit.T @ unit, np.random.default_rng(0)
    # Near the limit, this share of a t-value's variance is its denominator's, which correlates less.
    squares = stdtrit(df[order], LEVEL / 2 / len(p)) ** 2
    shares = squares / (squares + 2 * df[order])
    correlation *= np.sqrt(np.outer(1 - shares, 1 - shares)) + np.sqrt(np.outer(shares, shares)) * np.abs(correlation)
    # A few units often agree by chance, and the correlation would then excuse too many tests.
    trust = np.sqrt(1 - 1 / np.maximum(df[order], 1.0))
    correlation = correlation * np.outer(trust, trust) + np.diag(1 - trust**2) * np.diag(correlation)
    # A test's sign is arbitrary, and must not move the draws.
    signs = np.where(correlation[0] < 0, -1.0, 1.0)
    correlation *= np.outer(signs, signs)
    free, draws = rng.standard_normal((DRAWS, len(p))) @ positive_root(correlation), np.arange(DRAWS)
    tails, adjusted = (rng.permutation(DRAWS) + 0.5) / DRAWS, np.empty(len(p))
    for first, own in enumerate(p[order]):
        count, half = len(p) - first, max(own / 2, 1e-300)
        passing = first + draws % count
        moved = free + correlation[passing] * (-ndtri(tails * half) - free[draws, passing])[:, None]
        passed = np.count_nonzero(np.abs(moved[:, first:]) >= -ndtri(half), axis=1)
        adjusted[first] = count * own * np.mean(1 / np.maximum(passed, 1))
    found = np.empty(len(p))
    found[order] = np.minimum(np.maximum.accumulate(adjusted), 1.0)
    return found
