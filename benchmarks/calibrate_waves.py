"""Error rates and power of `find_waves` on simulated cohorts, as a table of docs/calibration.md."""

import sys
from dataclasses import replace

import cells
import measures
import numpy as np
from rates import print_table

# Column: its heading, and the lowest and highest rate allowed.
COLUMNS = {
    "p_age": ("False change", 0, 0.07),
    "p_nonlinear": ("False nonlinearity", 0, 0.07),
    "waves": ("False waves", 0, 0.05),
    "band": ("Band covers", 0.93, 1),
    "fdr": ("FDR", 0, 0.07),
    "power": ("Power", 0, 1),
    "interval": ("Interval covers", 0.90, 1),
}


def jobs():
    """Each row's label, and its runs: a measure, a scenario and the least power asked for."""
    for scenario in cells.NULL_CELLS:
        # Strong enough that the curved features are found, so that the FDR means something.
        effect = (60 if scenario.ages == "gaussian" else 25) / np.sqrt(scenario.n_samples)
        curved = replace(scenario, slope_sd=0.02, trajectory="quadratic", share=0.1, effect=effect)
        runs = [(measures.on_noise, scenario, 0), (measures.on_lines, replace(scenario, slope_sd=0.02), 0)]
        yield (
            cells.label(scenario),
            runs + [(measures.on_some_curved, curved, 0)] * (scenario.n_features >= 10),
        )
    for scenario in cells.CURVE_CELLS:
        yield cells.label(scenario), [(measures.on_curves, scenario, 0)]
    for scenario, power in zip(cells.WAVE_CELLS, (0.98, 0.95, 0.98, 0.90, 0.60), strict=True):
        yield cells.label(scenario), [(measures.on_waves, scenario, power)]
    for scenario in cells.F_TEST_CELLS:
        yield cells.label(scenario), [(measures.against_f_test, scenario, 0.80)]


def annotate(texts):
    for extra, wording in (("f_test", "F test"), ("drivers_found", "drivers")):
        if extra in texts:
            texts["power"] += f" ({wording} {texts[extra]})"
    return texts


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs(), annotate=annotate))
