"""Error rates and power of `find_waves` under the nuisances of real studies, as a table of docs/calibration.md."""

import sys
from dataclasses import replace

import numpy as np
from measures import LEVEL, false_discovery_proportion, ladder_of
from nuisances import CREST, DESIGNS, WIDE
from rates import on_few_cohorts, print_table

from agesift.waves._findings import feature_table

COLUMNS = {
    "as_given": ("Nonlinear as given", 0, 1),
    "p_nonlinear": ("False nonlinearity", 0, 0.07),
    "waves": ("False waves", 0, 0.05),
    "fdr_on_lines": ("FDR, all straight", 0, 0.07),
    "fdr": ("FDR, a tenth curved", 0, 0.07),
    "power": ("Wave found", 0, 1),
}
# The mice have no age nearer to the crest than this.
NEAR = 6


def on_lines(design, rng):
    cohort, curved = design.draw(rng)
    ladder = ladder_of(cohort)
    return {
        "as_given": ladder.as_given.p_nonlinear <= LEVEL,
        "p_nonlinear": ladder.claim.p_nonlinear <= LEVEL,
        "waves": ladder.claim.verdict == "waves",
        "fdr_on_lines": false_discovery_proportion(feature_table(cohort.features, ladder)["q_nonlinear"], curved),
    }


@on_few_cohorts
def on_some_curved(design, rng):
    cohort, curved = replace(design, shape="curve").draw(rng)
    return {"fdr": false_discovery_proportion(feature_table(cohort.features, ladder_of(cohort))["q_nonlinear"], curved)}


def on_a_wave(design, rng):
    cohort, _ = design.with_a_wave().draw(rng)
    return {"power": any(np.abs(crest.age - CREST) <= NEAR for crest in ladder_of(cohort).claim.crests)}


def jobs():
    for design in DESIGNS:
        sized = replace(design, n_features=max(design.n_features, design.fewest_features))
        runs = [(on_lines, sized, 0), (on_some_curved, sized, 0)]
        # Finding the wave in 90% of all cohorts is at least as hard as in 90% of those where it shows without.
        yield repr(sized), runs if design.name.startswith("crossed") else [*runs, (on_a_wave, sized, 0.9)]
    for design in DESIGNS:
        halved = design.n_samples == 300 and design.fewest_features == 1
        wide = replace(design, n_features=WIDE, n_samples=150 if halved else design.n_samples)
        yield repr(wide), [(on_lines, wide, 0), (on_some_curved, wide, 0)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs()))
