"""The clocks beside R's survival and glmnet, as a table of docs/speed.md.

Needs Rscript with survival, glmnet and data.table, and NHANES III in ../shared/data.
"""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
from timing import in_r, print_header, print_row, seconds

from agesift import audit_clocks, clocks, read
from agesift.simulate import ClockScenario

NHANES = Path(__file__).resolve().parents[2] / "shared" / "data" / "nhanes3.csv.gz"
MARKERS = "albumin_gL,alp,bun,creat_umol,lncrp,hba1c,lymph,mcv,rdw,sbp,totchol,wbc"
ROLES = {"covariates": "gender", "time": "time", "time_unit": "months", "event": "status"}


def random_weights(folder):
    cohort = read(NHANES, features=MARKERS, **ROLES)
    table = cohort.to_frame().drop(columns="sample").dropna().query("time > 0")
    table.to_csv(folder / "cohort.csv", index=False)
    ours = seconds(partial(audit_clocks, cohort, ["equal"], in_sample=True), 5)
    for peer, theirs in zip(
        ("`coxph` loop", "`agreg.fit` loop"), in_r("clocks.R", folder / "cohort.csv", "cox"), strict=True
    ):
        print_row("Audit of 1,000 random weights, NHANES III", ours, peer, theirs)


def penalised(folder):
    cohort = ClockScenario(n_samples=1000, n_features=20_000, age_sd=12, slope_sd=0.004).draw(0).cohort
    rows = np.random.default_rng(0).permutation(1000)
    values, age = cohort.chunk(slice(None))[rows].round(4), cohort.age[rows]
    np.savetxt(folder / "cohort.csv", np.column_stack([age, values]), "%.8g", ",")
    for name, clock, alpha in (("Ridge", clocks.RidgeClock(), 0), ("Elastic net", clocks.ElasticNetClock(), 0.5)):
        ours = seconds(partial(clock.fit, values[:500], age[:500]), 3)
        error = np.sqrt(np.mean((clock.predict(values[500:]) - age[500:]) ** 2))
        theirs, their_error = in_r("clocks.R", folder / "cohort.csv", alpha)
        print_row(f"{name}, 500 x 20,000 (error {error:.2f})", ours, f"`cv.glmnet` (error {their_error:.2f})", theirs)


def main():
    print_header()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        random_weights(folder)
        penalised(folder)
        roles = [word for role, value in ROLES.items() for word in (f"--{role.replace('_', '-')}", value)]
        command = [
            sys.executable,
            "-m",
            "agesift",
            "clock",
            "audit",
            NHANES,
            *roles,
            "--quiet",
            "--out",
            folder / "out",
        ]
        whole = seconds(partial(subprocess.check_call, command), 1)
        print(f"\nThe default audit of NHANES III, by the command: {whole:.1f} s.")


if __name__ == "__main__":
    main()
