"""False claims on public cohorts whose ages are shuffled, as a table of docs/calibration.md. Needs ../shared/data."""

import sys
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from measures import ladder_of
from rates import print_table

from agesift import Cohort, read

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
COLUMNS = {"as_given": ("A claim as given", 0, 1), "claim": ("A claim", 0, 0.07)}


@cache
def brains():
    return pd.read_csv(DATA / "brain_fcon1000.csv.gz")


@cache
def tissue(name):
    """Its normalised values, and its ages."""
    samples = pd.read_csv(DATA / "mouse_tissues" / "samples.csv").query("tissue == @name")
    cohort = read(DATA / "mouse_tissues" / "counts.tsv.gz", sample_sheet=samples, transform="logcpm")
    return cohort.chunk(slice(None)), cohort.age


@cache
def plasma():
    cohort = read(DATA / "plasma.csv")
    return cohort.chunk(slice(None)), cohort.age


def claims(cohort):
    ladder = ladder_of(cohort)
    return {"as_given": ladder.as_given.verdict != "no-change", "claim": ladder.claim.verdict != "no-change"}


def within_sites(_name, rng):
    table = brains()
    return claims(
        read(table.assign(age=table.groupby("site")["age"].transform(rng.permutation)), accept="copies", jobs=1)
    )


def with_uneven_gaps(_name, rng):
    values, ages = plasma()
    gaps = rng.random(values.shape) < 0.9 * rng.random(values.shape[1]) ** 2
    return claims(Cohort(np.where(gaps, np.nan, values), rng.permutation(ages)))


def with_a_sub_panel(_name, rng):
    values, ages = plasma()
    gaps = np.outer(rng.random(len(values)) < 0.85, rng.random(values.shape[1]) < 0.5)
    return claims(Cohort(np.where(gaps, np.nan, values), rng.permutation(ages)))


def with_a_panel_in_the_old(_name, rng):
    values, ages = plasma()
    ages = rng.permutation(ages)
    gaps = np.outer(ages < np.median(ages), rng.random(values.shape[1]) < 0.8)
    return claims(Cohort(np.where(gaps, np.nan, values), ages))


def with_gaps_in_one_group(_name, rng):
    values = rng.permutation(plasma()[0])[:20]
    values[10:][rng.random(values[10:].shape) < 0.6] = np.nan
    return claims(Cohort(values, [25] * 10 + [80] * 10))


def with_few_young(_name, rng):
    values = rng.permutation(plasma()[0])
    measured = rng.choice([1, 2, 6, 6], values.shape[1])
    values[:6][rng.permuted(np.arange(6)[:, None] >= measured, axis=0)] = np.nan
    return claims(Cohort(values, np.where(np.arange(len(values)) < 6, 25, 80)))


def between_mice(name, rng):
    values, ages = tissue(name)
    return claims(Cohort(values, rng.permutation(ages), age_scale="log"))


between_mice.share_of_cohorts = 0.4


def jobs():
    yield (
        "Brains (1000 Functional Connectomes), shuffled within sites, no covariate named",
        [(within_sites, "brains", 0)],
    )
    yield "Plasma (Lehallier et al. 2019), each protein with up to 90% gaps", [(with_uneven_gaps, "plasma", 0)]
    yield "Plasma, with half the proteins measured in the same 15% only", [(with_a_sub_panel, "plasma", 0)]
    yield "Plasma, with six called young, of whom half the proteins have one or two", [(with_few_young, "plasma", 0)]
    yield "Plasma, with most proteins measured in the older half only", [(with_a_panel_in_the_old, "plasma", 0)]
    yield "Plasma, 10+10, with 60% gaps in one group", [(with_gaps_in_one_group, "plasma", 0)]
    for name in ("cortex", "liver", "lung", "muscle"):
        yield f"Mouse {name} (Izgi et al. 2022), on log ages", [(between_mice, name, 0)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, COLUMNS, jobs()))
