"""Every analysis beside its fastest peer, as a call and as a command, as a table of docs/speed.md.

Needs Rscript with data.table, ggplot2, limma, mgcv, fastcluster, survival, glmnet and lme4. Name jobs to run those.
"""

import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from big_files import people, values
from pyarrow.csv import write_csv
from timing import command, in_r, seconds

import agesift
from agesift.parallel._chunks import available_cores, tuned_for_chunks
from agesift.waves._assessment import Assessment
from agesift.waves._shapes import shape_tests
from agesift.waves._study import Study

GRID = "42:68:0.5"
USUAL = ((60, 500), (500, 2000), (1000, 20_000))
VISITS = 4


@dataclass(frozen=True)
class Job:
    """`words` is the command, if there is one. `columns` are those of the design that it needs beside age."""

    call: Callable
    words: str
    sizes: tuple = USUAL
    columns: tuple = ()
    adjusts: bool = True
    has_wave: bool = True


def every_shape(cohort):
    """`find_waves` skips this for the features that show no curve."""
    with tuned_for_chunks():
        return shape_tests(Assessment(Study.of(cohort), available_cores(), asked=()), np.arange(cohort.n_features))


JOBS = {
    "lines": Job(agesift.find_waves, "waves", ((12, 15_000), *USUAL[1:], (10_000, 2000)), has_wave=False),
    "waves": Job(agesift.find_waves, "waves", (*USUAL, (10_000, 2000))),
    "shapes": Job(every_shape, "", USUAL[1:]),
    "deswan": Job(
        partial(agesift.deswan, centers="45:65:1", half_width=8, n_resamples=0),
        "deswan --centers 45:65:1 --half-width 8 --resamples 0",
    ),
    "loess": Job(partial(agesift.loess, grid=GRID, span=0.75), "", adjusts=False),
    "clusters": Job(
        partial(agesift.cluster_trajectories, grid=GRID, span=0.75, n_resamples=0),
        f"clusters --grid {GRID} --span 0.75 --resamples 0",
        ((60, 500), (200, 2000), (200, 5000)),
        adjusts=False,
    ),
    "audit": Job(
        partial(agesift.audit_clocks, methods=["equal"], in_sample=True, impute="median"),
        "clock audit --methods equal --in-sample --impute median --time time --time-unit years --event event",
        ((500, 10), (3000, 60), (20_000, 250)),
        ("time", "event"),
    ),
    "ridge": Job(
        partial(agesift.fit_clock, method="ridge", impute="median"),
        "clock fit --method ridge --impute median",
        ((60, 500), (500, 2000), (500, 10_000)),
        adjusts=False,
    ),
    "pace": Job(agesift.pace, "pace --subject subject", ((240, 8), (2000, 20), (20_000, 50)), ("subject",)),
}


def drawn(job, n, p, hard):
    rng = np.random.default_rng(0)
    table, causes = people(n, rng)
    causes[:, 1] *= job.has_wave
    if "subject" in job.columns:
        table["subject"] = np.arange(n) // VISITS
        table["age"] = table["age"].to_numpy()[table["subject"]] + 3 * (np.arange(n) % VISITS)
        causes[:, 0] = (table["age"] - 55) / 3
    covariates = ["sex", "bmi"] * (hard and job.adjusts)
    markers = pd.DataFrame(values(causes, p, 0.05 * hard, rng).T.round(4)).add_prefix("protein")
    return table[["age", *job.columns, *covariates]], covariates, markers


def compare(name, n, p, hard, folder):
    job, path = JOBS[name], folder / "cohort.csv"
    design, covariates, markers = drawn(job, n, p, hard)
    write_csv(pa.Table.from_pandas(design.join(markers), preserve_index=False), path)
    roles = {column: design[column] for column in job.columns} | {"covariates": design[covariates]}
    ours = seconds(lambda: job.call(agesift.Cohort(markers, design["age"], **roles)), 3)
    out = folder / ("clock.json" if name == "ridge" else "out")
    if job.words:
        options = ["--covariates", ",".join(covariates)] * bool(covariates)
        taken, peak = command(*job.words.split(), path, *options, "--quiet", "--out", out)
    start = time.perf_counter()
    ran, first, theirs = in_r("grid.R", path, name, len(list(out.glob("figures/*.svg"))))
    their_script = time.perf_counter() - start + first - ran
    kind = ("gaps, covariates" if covariates else "gaps") if hard else ""
    row = f"| {name} | {n:,} x {p:,} | {kind} | {ours:.2f} | {theirs / ours:.3g} |"
    return f"{row} {taken:.1f} | {their_script / taken:.1f} | {peak:.2f} |" if job.words else f"{row} | | |"


if __name__ == "__main__":
    print("| Job | Samples x features | With | Call, s | Ratio | Command, s | Ratio | Peak, GB |")
    print("|---|---|---" + "|--:" * 5 + "|")
    for name in sys.argv[1:] or JOBS:
        for size in JOBS[name].sizes:
            for hard in (False, True):
                with tempfile.TemporaryDirectory() as folder:
                    print(compare(name, *size, hard, Path(folder)), flush=True)
