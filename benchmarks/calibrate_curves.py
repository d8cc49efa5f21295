"""Error rates and power of `deswan` and `cluster_trajectories`, as a table of docs/calibration.md."""

import sys
from dataclasses import replace

import numpy as np
from cells import CORRELATED, PLANTED, cell, label
from measures import LEVEL
from rates import print_table

from agesift import cluster_trajectories, deswan

COLUMNS = {
    "linear": ("Linear null", 0, 0.07),
    "linear_envelope": ("its envelope", 0, 1),
    "smoothed": ("Shuffle after LOESS", 0, 0.07),
    "smoothed_envelope": ("its envelope", 0, 1),
    "structure": ("Structure", 0, 0.07),
    "structure_envelope": ("its shuffle", 0, 1),
    "false_cluster": ("False cluster", 0, 0.07),
    "power": ("Power", 0, 1),
}
NULL_CELLS = [
    cell(40, 10_000),
    cell(100, 10_000, ages="gaussian", variance="ends"),
    cell(40, 10_000, ages="bimodal", variance="late", noise="lognormal"),
    cell(100, 300, ages="gaussian", **CORRELATED),
    cell(100, 300, ages="bimodal", variance="middle", factors=5),
    cell(100, 300, variance="mixed", noise="exponential"),
    cell(100, 100, variance="early", covariates=True, gaps=0.1, gaps_in_old=True),
    cell(200, 100, most_visits=6, factors=5),
    cell(60, 5, ages="gaussian"),
]
# The wave's features are real; a cluster with none of them is false.
PARTLY_NULL_CELLS = [replace(PLANTED, n_samples=100, variance="ends", noise="exponential", factors=0)]


def run(analysis, scenario, rng, **settings):
    simulated = scenario.draw(rng)
    # Each count puts the level exactly on a step of the p-value.
    resamples = 19 if scenario.n_features > 1000 else 99 if scenario == PLANTED else 59
    return simulated, analysis(
        simulated.cohort, n_resamples=resamples, seed=int(rng.integers(2**31)), jobs=1, **settings
    )


def curve(name, scenario, rng, **settings):
    _, result = run(deswan, scenario, rng, centers="30:70:2", half_width=10, exact_ages=True, **settings)
    return {name: result.p_curve <= LEVEL, f"{name}_envelope": result.p_envelope <= LEVEL}


def on_lines(scenario, rng):
    return curve("linear", scenario, rng)


def after_smoothing(scenario, rng):
    return curve("smoothed", scenario, rng, smooth="loess", test="lm" if scenario.covariates else "wilcoxon")


def structure(scenario, rng):
    # p_structure depends on neither the method nor k, and this is the quickest clustering.
    _, result = run(cluster_trajectories, scenario, rng, k=1, method="fuzzy", grid="20:80:5", n_bootstraps=0)
    return {"structure": result.p_structure <= LEVEL, "structure_envelope": result.p_shuffle <= LEVEL}


def clusters(scenario, rng):
    simulated, result = run(cluster_trajectories, scenario, rng, n_bootstraps=0)
    false = np.setdiff1d(result.supported, result.labels[simulated.shapes[0]])
    return {"false_cluster": len(false) > 0, "power": result.p_structure <= LEVEL}


def power_of_linear(scenario, rng):
    return {"power": on_lines(scenario, rng)["linear"]}


def power_after_smoothing(scenario, rng):
    return {"power": after_smoothing(scenario, rng)["smoothed"]}


def jobs():
    for scenario in NULL_CELLS:
        lines = replace(scenario, slope_sd=0.02)
        yield label(scenario), [(on_lines, lines, 0), (after_smoothing, scenario, 0), (structure, scenario, 0)]
    for scenario in PARTLY_NULL_CELLS:
        yield f"{label(scenario)}: clusters", [(clusters, scenario, 0)]
    yield f"{label(PLANTED)}: clusters", [(clusters, PLANTED, 0.8)]
    yield f"{label(PLANTED)}: linear null", [(power_of_linear, PLANTED, 0.8)]
    yield f"{label(PLANTED)}: shuffle after LOESS", [(power_after_smoothing, PLANTED, 0)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs()))
