"""`find_waves` beside limma's spline test on the same matrices, as the table of docs/speed.md.

Needs Rscript with limma and data.table. The Python call includes building the Cohort.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from cells import cell, label
from timing import seconds

from agesift import Cohort, find_waves

REPEATS = 5
WAVE = {"trajectory": "wave", "factors": 5}
CASES = [
    cell(32, 20_000),
    cell(100, 1000, **WAVE),
    cell(1000, 20_000),
    cell(1000, 20_000, **WAVE),
    cell(1000, 20_000, gaps=0.05),
    cell(10_000, 2000, **WAVE),
]


def compare(scenario, folder):
    cohort = scenario.draw(0).cohort
    order = np.random.default_rng(0).permutation(cohort.n_samples)
    values, age = cohort.chunk(slice(None))[order].round(4), cohort.age[order]
    path = folder / "cohort.csv"
    pd.DataFrame(np.column_stack([age, values]), columns=["age", *cohort.features]).to_csv(path, index=False)

    limma = ["Rscript", Path(__file__).with_name("limma.R"), path]
    command = [sys.executable, "-m", "agesift", "waves", path, "--quiet", "--out", folder / "out"]
    calls = (
        seconds(lambda: find_waves(Cohort(values, age)), REPEATS),
        float(subprocess.check_output([*limma, str(REPEATS)])),
    )
    commands = [seconds(partial(subprocess.check_output, words), 1) for words in (command, [*limma, "1"])]
    return " | ".join(f"{ours:.2f} | {theirs:.2f} | {theirs / ours:.1f}" for ours, theirs in (calls, commands))


def main():
    print("| Samples x features, design | Call, s | limma, s | Ratio | Command, s | Rscript, s | Ratio |")
    print("|---" + "|--:" * 6 + "|")
    with tempfile.TemporaryDirectory() as folder:
        for scenario in CASES:
            print(f"| {label(scenario)} | {compare(scenario, Path(folder))} |", flush=True)


if __name__ == "__main__":
    main()
