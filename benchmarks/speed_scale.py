"""Biobank sizes, growth with size, start-up, and the jobs without a peer, as a table of docs/speed.md.

Needs 6 GB in the temporary folder, and the plasma cohort in ../shared/data. Name parts to run only those.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from big_files import COVARIATES, write_anndata, write_cells, write_parquet
from timing import command, seconds

from agesift import read

PLASMA = Path(__file__).resolve().parents[2] / "shared" / "data" / "plasma.csv"


def show(job, figure, limit, unit="s", peak=None):
    text = f"{figure:.3g} {unit}" if limit is None or figure <= limit else f"**{figure:.3g} {unit}**"
    print(f"| {job} | {text} | {f'{limit:g} {unit}' if limit else ''} | {f'{peak:.2f}' if peak else ''} |", flush=True)


def run(folder, job, limit, *words, env=None):
    with tempfile.TemporaryDirectory(dir=folder) as out:
        taken, peak = command(*words, "--quiet", "--out", out, env=env)
    show(job, taken, limit, peak=peak)
    return taken


def waves(folder, n, p, gaps, limit=None):
    path = write_parquet(folder / "cohort.parquet", n, p, gaps)
    job = f"`waves`, {n:,} x {p:,}, {gaps:.0%} gaps"
    return run(folder, job, limit, "waves", path, "--covariates", COVARIATES)


def growth(folder):
    few_samples, few_features = waves(folder, 5000, 3000, 0.05), waves(folder, 50_000, 300, 0.05)
    complete, whole = waves(folder, 50_000, 3000, 0), waves(folder, 50_000, 3000, 0.05, 30)
    show("Ten times the samples", whole / few_samples, 12, "x")
    show("Ten times the features", whole / few_features, 12, "x")
    show("5% gaps", whole / complete, 4, "x")


def biobank(folder):
    path = write_parquet(folder / "cohort.parquet", 50_000, 3000, 0.05, outcome=True)
    cohort = [path, "--covariates", COVARIATES]
    job = "`deswan`, 50,000 x 3,000, 5% gaps, 31 centres, 200 resamples"
    run(folder, job, 120, "deswan", *cohort, "--centers", "47.5:62.5:0.5", "--half-width", 5, "--resamples", 200)
    outcome = ["--time", "time", "--time-unit", "years", "--event", "event"]
    methods = ["--methods", "ridge,mlr,equal", "--impute", "median"]
    run(folder, "`clock audit`, the same, the paper's four methods", 60, "clock", "audit", *cohort, *outcome, *methods)


def methylation(folder):
    path = write_anndata(folder / "cohort.h5ad", 1000, 850_000)
    run(folder, "`waves`, 1,000 x 850,000 from `.h5ad`", 120, "waves", path)
    taken, peak = command("clock", "fit", path, "--method", "elastic-net", "--quiet", "--out", folder / "clock.json")
    show("`clock fit --method elastic-net`, the same", taken, 300, peak=peak)


def single_cells(folder):
    path = write_cells(folder / "cells.h5ad", 200_000, 20_000, 60)
    job = "`waves --pseudobulk`, 200,000 cells x 20,000 genes, 60 donors, 8 types"
    run(folder, job, 60, "waves", path, "--pseudobulk", "donor", "--by", "cell_type")


def text(folder):
    def written(n, p):
        rng, path = np.random.default_rng(0), folder / f"{n}.csv"
        header = ",".join(["age", *(f"gene{k}" for k in range(p))])
        table = np.column_stack([rng.uniform(20, 80, n), rng.normal(size=(n, p))])
        np.savetxt(path, table, "%.4f", ",", header=header, comments="")
        return path

    small, large = written(200, 50_000), written(2000, 50_000)
    ours, theirs = seconds(partial(read, small), 3), seconds(partial(pd.read_csv, small, low_memory=False), 3)
    show("`read` of a 200 x 50,000 CSV, against `pandas.read_csv`", ours / theirs, 1.5, "x")
    show("Ten times the rows", seconds(partial(read, large), 1) / ours, 12, "x")
    taken, peak = command("convert", large, "--out", folder / "converted.h5ad")
    show("`convert` of that 2,000 x 50,000 CSV", taken, None, peak=peak)


def start_up(folder):
    show("`--help`", np.median([command("--help")[0] for _ in range(5)]), 0.3)
    nothing_cached = os.environ | {name: str(folder / name) for name in ("NUMBA_CACHE_DIR", "MPLCONFIGDIR")}
    run(folder, "The first `demo`, with nothing compiled", 30, "demo", env=nothing_cached)


def simulation(folder):
    run(folder, "`power` on the plasma cohort", 60, "power", PLASMA, "--covariates", "Sex,Cohort")
    run(folder, "`reproduce all --quick`", 60, "reproduce", "all", "--quick")


def papers(folder):
    run(folder, "`reproduce all`", 600, "reproduce", "all")


PARTS = {
    part.__name__: part for part in (start_up, text, growth, biobank, methylation, single_cells, simulation, papers)
}

if __name__ == "__main__":
    print("| Job | Measured | Target | Peak, GB |\n|---|--:|--:|--:|")
    for name in sys.argv[1:] or PARTS:
        with tempfile.TemporaryDirectory() as folder:
            PARTS[name](Path(folder))
