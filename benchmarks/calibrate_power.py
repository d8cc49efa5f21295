"""The wave for which `power` predicts 80%, planted in fresh cohorts, as a table of docs/calibration.md."""

import sys
from dataclasses import replace
from functools import partial

import numpy as np
from cells import cell, label
from rates import print_table

from agesift import Cohort, find_waves, power
from agesift.planning._power import SCALE, TOLERANCE
from agesift.simulate._scenarios import wave

COLUMNS = {"found": ("Found", 0.7, 0.9)}
# The cohort that `power` is given, and the size that it is asked about.
CASES = [
    (cell(171, 1305, ages="gaussian", slope_sd=0.01, factors=5), 171),
    (cell(100, 300, variance="late", noise="exponential", slope_sd=0.01), 100),
    (cell(80, 500, slope_sd=0.01, factors=5), 240),
]
CREST = 44


def directly(effect, scenario, rng):
    """Fresh noise from the true model, with a step of the width that `power` plants."""
    cohort, p = scenario.draw(rng).cohort, scenario.n_features
    sizes = effect * (rng.permutation(p) < 0.2 * p) * rng.choice([-1, 1], p)
    step = wave(cohort.age, CREST, SCALE * np.ptp(cohort.age))
    planted = Cohort(cohort.chunk(slice(None)) + np.outer(step, sizes), cohort.age)
    result = find_waves(planted, seed=int(rng.integers(2**31)), exact_ages=True, jobs=1)
    return {"found": (np.abs(result.crests["age"] - CREST) <= TOLERANCE * np.ptp(cohort.age)).any()}


def jobs():
    for scenario, size in CASES:
        cohort = scenario.draw(0).cohort
        effect = power(cohort, at=CREST, sizes=[size]).detectable.set_index("n_subjects")["effect"][size]
        planted = replace(scenario, ages=cohort.age, n_samples=size)
        yield f"{label(scenario)}: {effect:.2f} SDs in {size}", [(partial(directly, effect), planted, 0)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs(), cohorts=200))
