"""`deswan`, `loess` and `cluster_trajectories` beside their peers, as a table of docs/speed.md.

Needs Rscript with limma, data.table, fastcluster and e1071. Calls include building the Cohort.
"""

import resource
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from cells import cell
from scipy import stats
from timing import in_r, print_header, print_row, seconds

from agesift import Cohort, cluster_trajectories, deswan, loess

GRID = np.arange(26, 75.1, 0.5)
SHEN = {"centers": "40:64:1", "half_width": 10, "test": "wilcoxon", "smooth": "loess", "grid": GRID}


def drawn(scenario):
    cohort = scenario.draw(0).cohort
    return cohort.chunk(slice(None)).round(4), cohort.age


def scipy_permutation(operator, values):
    """The smoothing as one matrix product, then SciPy's tests and FDR on all features at once."""
    curves = (operator @ np.random.default_rng(0).permutation(values)).T.copy()
    for center in range(40, 65):
        halves = (curves[:, (start <= GRID) & (start + 10 > GRID)] for start in (center - 10, center))
        stats.false_discovery_control(stats.mannwhitneyu(*halves, axis=1, method="exact").pvalue)


def permutations():
    values, age = drawn(cell(97, 8556))
    operator = loess(Cohort(np.eye(97), age), grid=GRID, span=0.6).fit.to_numpy()
    baseline = 1000 * seconds(partial(scipy_permutation, operator, values), 5)
    for span in (0.6, "cv"):
        deswan(Cohort(values[:, :50], age), span=span, n_resamples=19, **SHEN)
        ours = seconds(lambda span=span: deswan(Cohort(values, age), span=span, **SHEN), 1)
        job = f"LOESS + DE-SWAN, 97 x 8,556, 25 windows, 1,000 shuffles, span {span}"
        print_row(job, ours, "SciPy `mannwhitneyu`, span 0.6", baseline)


def against_r(folder):
    scan = partial(deswan, centers="25:74:1", half_width=10, n_resamples=0)
    smooth, cluster = partial(loess, grid=GRID, span=0.6), partial(cluster_trajectories, grid=GRID, n_resamples=0)
    for name, analysis, scenario, peer, job in (
        ("Linear-model scan, 50 centres", scan, cell(1000, 2000, slope_sd=0.02), "limma `lmFit`", "limma"),
        ("`loess`", smooth, cell(97, 20_000), "`loess` loop", "loess"),
        ("`loess`, 5% gaps", smooth, cell(97, 2000, gaps=0.05), "`loess` loop", "loess"),
        ("`loess`", smooth, cell(5000, 20), "`loess` loop", "loess"),
        ("Hierarchical clusters", cluster, cell(97, 5000), "`loess`, fastcluster", "hierarchical"),
        ("Fuzzy clusters", partial(cluster, method="fuzzy"), cell(97, 5000), "`loess`, `cmeans`", "fuzzy"),
    ):
        values, age = drawn(scenario)
        np.savetxt(folder / "cohort.csv", np.column_stack([age, values]), "%.10g", ",")
        ours = seconds(lambda call=analysis, inputs=(values, age): call(Cohort(*inputs)), 5)
        (theirs,) = in_r("curves.R", folder / "cohort.csv", job, 3 if job == "limma" else 1)
        print_row(f"{name}, {scenario.n_samples:,} x {scenario.n_features:,}", ours, peer, theirs)


def main():
    print_header()
    permutations()
    with tempfile.TemporaryDirectory() as folder:
        against_r(Path(folder))
    cohort = cell(97, 20_000).draw(0).cohort
    whole = seconds(partial(cluster_trajectories, cohort), 1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    print(f"\nClusters of 97 x 20,000 with both nulls and stability: {whole:.0f} s; the run's peak is {peak:.2f} GiB.")


if __name__ == "__main__":
    main()
