"""`pace` against the best linear predictor that knows the true parameters, as a table of docs/calibration.md."""

import sys
from dataclasses import replace

import numpy as np
from cells import label
from measures import LEVEL
from rates import print_table

from agesift import pace
from agesift.simulate import PaceScenario

COLUMNS = {
    "ours": ("Correlation", 0, 1),
    "best": ("Best possible", 0, 1),
    "shortfall": ("Shortfall", -1, 0.05),
    "covers": ("Interval covers", 0.92, 1),
    "false": ("False differences", 0, 0.07),
}
CELLS = [
    PaceScenario(),
    PaceScenario(visit_factor=0.2),
    PaceScenario(dropout=0.15, gaps=0.05, own_sd=0.1),
    PaceScenario(n_samples=60, n_features=8),
]


def best_linear_predictor(scenario, simulated):
    """From each subject's raw changes since the first visit, by their full covariance."""
    cohort, slopes = simulated.cohort, simulated.slopes
    values, signs, predictions = cohort.chunk(slice(None)), np.sign(slopes), {}
    noise = (1 - scenario.visit_factor) * np.eye(len(slopes)) + scenario.visit_factor * np.outer(signs, signs)
    between = scenario.pace_sd**2 * np.outer(slopes, slopes) + scenario.own_sd**2 * np.eye(len(slopes))
    for code, name in enumerate(cohort.subject_names):
        rows = cohort.subjects.codes == code
        years = cohort.age[rows] - cohort.age[rows][0]
        changes = (values[rows] - np.outer(years, slopes)).ravel()
        # A level of huge variance says nothing, so that only change counts.
        covariance = np.kron(np.outer(years, years), between) + np.kron(np.eye(len(years)), noise)
        covariance += 1e6 * np.kron(np.ones((len(years), len(years))), np.eye(len(slopes)))
        seen = ~np.isnan(changes)
        predictions[name] = np.kron(years, slopes)[seen] @ np.linalg.solve(
            covariance[np.ix_(seen, seen)], changes[seen]
        )
    return predictions


def against_the_best(scenario, rng):
    simulated = scenario.draw(rng)
    table = pace(simulated.cohort, jobs=1).pace.dropna()
    truth = simulated.paces[table["subject"].astype(int)]
    ours, best = (
        np.corrcoef(x, truth)[0, 1]
        for x in (table["pace"], table["subject"].map(best_linear_predictor(scenario, simulated)))
    )
    found = {"ours": ours, "best": best, "covers": np.mean((table["low"] <= truth) & (truth <= table["high"]))}
    # A few dozen subjects cannot tell the model's parameters, so the limit is for large cohorts.
    return found | ({"shortfall": best - ours} if scenario.n_samples >= 500 else {})


def with_one_pace(scenario, rng):
    return {"false": pace(scenario.draw(rng).cohort, jobs=1).p_shared <= LEVEL}


if __name__ == "__main__":
    jobs = ((label(one), [(against_the_best, one, 0), (with_one_pace, replace(one, pace_sd=0.0), 0)]) for one in CELLS)
    sys.exit(print_table(__doc__, COLUMNS, jobs, cohorts=100))
