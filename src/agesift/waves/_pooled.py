"""A further question to put to all features at once."""

from dataclasses import dataclass

import numpy as np

from agesift.cohort._cohort import Cohort
from agesift.cohort._design import strata
from agesift.stats._arrays import Floats
from agesift.stats._linear import orthonormal
from agesift.waves.kernels._sign_flips import FEWEST_FLIPPED_UNITS, FlipTest, flip_test

SIGN_FLIPS = 4999


def combined(pooled: float, least_q: float, least_crest_p: float = 1.0) -> float:
    """A weighted Bonferroni test of three kinds of evidence against one null.

    Pooling finds a small change in many features, and the least q-value a large change in a few. A crest is
    nonlinear change too, and can show through shared noise that hides it from the other two.
    """
    return float(np.nanmin([1.0, pooled / 0.8, least_q / 0.1, least_crest_p / 0.1]))


@dataclass(frozen=True)
class NoiseShape:
    """What the sign flips must allow for."""

    measured_share: float
    skewness: float

    def p_value(self, test: FlipTest, products: Floats, rng: np.random.Generator, flips: int = SIGN_FLIPS) -> float:
        return test.p_value(products, self.measured_share, self.skewness, flips, rng)


def pooled_test(
    cohort: Cohort, null: Floats, added: Floats, rng: np.random.Generator, *, mix_levels: bool = False
) -> FlipTest | None:
    """None if the design leaves too little for any p-value to reach the level.

    Few subjects of one level are usually kept in one block. `mix_levels` spreads them, to compare levels.
    """
    basis, order, levels = orthonormal(null), cohort.age, strata(cohort)
    if mix_levels:
        order, levels = order + 2 * np.ptp(order) * levels, 0 * levels
    beyond = orthonormal(added, against=basis)
    test = flip_test(basis, beyond, cohort.subjects, order, levels, rng) if beyond.size else None
    return test if test and test.n_units >= FEWEST_FLIPPED_UNITS else None
