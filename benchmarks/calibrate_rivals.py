"""Error rates and power of `find_waves` under the nuisances of real studies, as a table of docs/calibration.md."""

import sys
from dataclasses import replace

import numpy as np
from measures import LEVEL, false_discovery_proportion, ladder_of
from nuisances import CREST, DESIGNS, WIDE
from rates import print_table

from agesift.waves._findings import feature_table

COLUMNS = {
    "as_given": ("Nonlinear as given", 0, 1),
    "p_nonlinear": ("False nonlinearity", 0, 0.07),
    "waves": ("False waves", 0, 0.05),
    "fdr": ("FDR", 0, 0.07),
    "power": ("Wave found", 0, 1),
}
# The mice have no age nearer to the crest than this.
NEAR = 6


def on_lines(design, rng):
    ladder = ladder_of(design.draw(rng)[0])
    return {
        "as_given": ladder.as_given.p_nonlinear <= LEVEL,
        "p_nonlinear": ladder.claim.p_nonlinear <= LEVEL,
        "waves": ladder.claim.verdict == "waves",
    }


def on_some_curved(design, rng):
    cohort, curved = replace(design, shape="curve").draw(rng)
    return {"fdr": false_discovery_proportion(feature_table(cohort, ladder_of(cohort))["q_nonlinear"], curved)}


def on_a_wave(design, rng):
    cohort, _ = replace(design, shape="wave", n_samples=min(design.n_samples, 300)).draw(rng)
    return {"power": any(np.abs(crest.age - CREST) <= NEAR for crest in ladder_of(cohort).claim.crests)}


def jobs():
    for n_features in (300, WIDE):
        for design in DESIGNS:
            sized = replace(design, n_features=max(n_features, design.fewest_features))
            # Finding the wave in 90% of all cohorts is at least as hard as in 90% of those where it shows without.
            least_power = 0.0 if design.name.startswith("crossed") else 0.9
            runs = [(on_lines, sized, 0), (on_some_curved, sized, 0)]
            yield repr(sized), runs + [(on_a_wave, sized, least_power)] * (n_features < WIDE)


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs()))
