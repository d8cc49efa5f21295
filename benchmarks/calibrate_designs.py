"""Error rates with repeated visits, groups and gene sets, as a table of docs/calibration.md."""

import sys
from dataclasses import replace

import numpy as np
from cells import cell, label
from measures import LEVEL, false_discovery_proportion
from rates import print_table

from agesift import Cohort, deswan, find_waves

COLUMNS = {
    "p_age": ("Change", 0, 0.07),
    "p_nonlinear": ("Nonlinear", 0, 0.07),
    "waves": ("Waves", 0, 0.05),
    "p_curve": ("DE-SWAN", 0, 0.07),
    "p_within": ("Within", 0, 0.07),
    "p_between": ("Between", 0, 0.07),
    "p_difference": ("Difference", 0, 0.07),
    "within_band": ("Within band covers", 0.93, 1),
    "p_groups": ("Groups", 0, 0.07),
    "sets": ("A set", 0, 0.07),
    "enriched": ("Enriched", 0, 0.07),
    "fdr": ("FDR", 0, 0.07),
}
# About 60 subjects, with 1 to 10 visits and a correlation of 0.7 between them.
VISITS = [
    cell(330, 100, most_visits=10, factors=5),
    cell(330, 100, most_visits=10, ages="gaussian", variance="late", noise="exponential"),
]
# All groups share a strong wave, and one is older, so any misfit of it could pass for a difference.
SHARED_WAVE = cell(200, 200, trajectory="wave", effect=3, slope_sd=0.02, factors=5)


def analysed(scenario, rng, *, grouped=False, sets=None):
    simulated = scenario.draw(rng)
    cohort = simulated.cohort
    if grouped:
        first_ages = cohort.age[cohort.subjects.first_samples]
        older = (first_ages + rng.normal(0, 30, len(first_ages)) > 50)[cohort.subjects.codes]
        values = cohort.chunk(slice(None)) + np.outer(older, rng.normal(size=cohort.n_features))
        cohort = Cohort(values, cohort.age, subject=cohort.subjects.codes, group=older)
    return simulated, find_waves(cohort, seed=int(rng.integers(2**31)), gene_sets=sets, exact_ages=True, jobs=1)


def on_noise(scenario, rng):
    _, result = analysed(scenario, rng)
    visits = result.visits
    return {
        "p_age": result.p_age <= LEVEL,
        "p_within": visits.p_within <= LEVEL,
        "p_between": visits.p_between <= LEVEL,
    }


def on_lines(scenario, rng):
    sets = {str(k): [f"feature_{j + 1}" for j in range(30 * k, 30 * k + 30)] for k in range(2)}
    simulated, result = analysed(scenario, rng, grouped=True, sets=sets)
    curve = deswan(simulated.cohort, "35:70:5", 10, n_resamples=39, exact_ages=True, jobs=1)
    rate, truth = result.visits.rate, np.sqrt(np.mean(simulated.effects[0] ** 2))
    return {
        "p_nonlinear": result.p_nonlinear <= LEVEL,
        "waves": result.verdict == "waves",
        "p_curve": curve.p_curve <= LEVEL,
        "p_difference": result.visits.p_difference <= LEVEL,
        "within_band": bool(((rate["low"] <= truth) & (truth <= rate["high"])).all()),
        "p_groups": result.groups.p_groups <= LEVEL,
        "sets": (result.gene_sets.sets["p_nonlinear"] <= LEVEL).mean(),
    }


def on_some_curved(scenario, rng):
    simulated, result = analysed(scenario, rng)
    return {"fdr": false_discovery_proportion(result.features["q_nonlinear"], simulated.shapes[0])}


def on_a_shared_wave(scenario, rng):
    sets = {str(k): [f"feature_{j + 1}" for j in range(k, 200, 8)] for k in range(4)}
    _, result = analysed(scenario, rng, grouped=True, sets=sets)
    return {
        "p_groups": result.groups.p_groups <= LEVEL,
        "enriched": (result.gene_sets.sets["p_enriched"] <= LEVEL).mean(),
    }


def jobs():
    for scenario in VISITS:
        lines = replace(scenario, slope_sd=0.02)
        curved = replace(lines, trajectory="quadratic", share=0.1, effect=4)
        yield label(scenario), [(on_noise, scenario, 0), (on_lines, lines, 0), (on_some_curved, curved, 0)]
    for scenario in (SHARED_WAVE, replace(SHARED_WAVE, n_samples=330, most_visits=10)):
        yield label(scenario), [(on_a_shared_wave, scenario, 0)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs()))
