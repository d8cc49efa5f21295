"""Error rates and power of `find_waves` on simulated cohorts, as the table of docs/calibration.md.

A rate past its limit is rerun once on 2,000 fresh cohorts, and that figure decides. Exits with 1 if any fails.
"""

import argparse
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial

import cells
import measures
import numpy as np
import pandas as pd

RERUN_COHORTS = 2000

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
    for scenario, power in zip(cells.WAVE_CELLS, (0.98, 0.75, 0.98, 0.90), strict=True):
        yield cells.label(scenario), [(measures.on_waves, scenario, power)]
    for scenario in cells.F_TEST_CELLS:
        yield cells.label(scenario), [(measures.against_f_test, scenario, 0.80)]


def one_cohort(measure, scenario, seed, number):
    stream = zlib.crc32(f"{measure.__name__} {scenario}".encode())
    return measure(scenario, np.random.default_rng([seed, stream, number]))


def rates(pool, measure, scenario, seed, numbers):
    outcomes = pool.map(partial(one_cohort, measure, scenario, seed), numbers, chunksize=5)
    return pd.DataFrame(outcomes).astype(float).mean()


def within_limits(column, rate, least_power):
    _, lowest, highest = COLUMNS[column]
    return (least_power if column == "power" else lowest) <= rate <= highest


def row(pool, runs, options):
    """The table's cells for one design, and whether all are within their limits."""
    texts, passed = {}, True
    for measure, scenario, least_power in runs:
        first = rates(pool, measure, scenario, options.seed, range(options.cohorts))
        past = [name for name in COLUMNS if name in first and not within_limits(name, first[name], least_power)]
        texts |= {name: f"{100 * rate:.1f}" for name, rate in first.items()}
        if past and options.rerun:
            fresh = range(options.cohorts, options.cohorts + RERUN_COHORTS)
            second = rates(pool, measure, scenario, options.seed, fresh)
            texts |= {name: f"{100 * second[name]:.1f} (first run {texts[name]})" for name in past}
            past = [name for name in past if not within_limits(name, second[name], least_power)]
        texts |= {name: f"**{texts[name]}**" for name in past}
        passed &= not past
    for extra, wording in (("f_test", "F test"), ("drivers_found", "drivers")):
        if extra in texts:
            texts["power"] += f" ({wording} {texts[extra]})"
    return [texts.get(name, "") for name in COLUMNS], passed


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cohorts", type=int, default=500)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the designs whose label contains this")
    parser.add_argument("--no-rerun", dest="rerun", action="store_false")
    options = parser.parse_args()

    print("| Samples x features, design |", " | ".join(heading for heading, _, _ in COLUMNS.values()), "|")
    print("|---" + "|--:" * len(COLUMNS) + "|")
    all_passed = True
    with ProcessPoolExecutor() as pool:
        for label, runs in jobs():
            if options.only in label:
                texts, passed = row(pool, runs, options)
                all_passed &= passed
                print(f"| {label} |", " | ".join(texts), "|", flush=True)
    return 0 if all_passed else 1


if __name__ == "__main__":
    sys.exit(main())
