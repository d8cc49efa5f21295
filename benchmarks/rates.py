"""Rates over simulated cohorts, as a Markdown table.

A rate past its limit is rerun once on 2,000 fresh cohorts, and that figure decides.
"""

import argparse
import re
import zlib
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import numpy as np
import pandas as pd

RERUN_COHORTS = 2000


def on_few_cohorts(measure):
    """Marks a measure that averages over many features, and so is precise on a twentieth of the cohorts."""
    measure.share_of_cohorts = 0.05
    return measure


def narrowing(measure):
    """Marks a slow measure that takes `only`, the rates that a rerun needs."""
    measure.can_narrow = True
    return measure


def one_cohort(measure, scenario, seed, number):
    name = getattr(measure, "func", measure).__name__
    stream = zlib.crc32(f"{name} {scenario}".encode())
    return measure(scenario, np.random.default_rng([seed, stream, number]))


def rates(pool, measure, scenario, seed, numbers):
    outcomes = pool.map(partial(one_cohort, measure, scenario, seed), numbers, chunksize=5)
    means = pd.DataFrame(outcomes).astype(float).mean()
    # A ratio of means: one cohort in which the peer finds next to nothing would swamp a mean of ratios.
    if "peer_power" in means:
        means["power"] /= means.pop("peer_power")
    return means


def row(pool, columns, runs, options):
    """Each measure's text for one design, and whether all are within their limits."""

    def past_limits(found, names, least_power):
        lowest = {name: least_power if name == "power" else columns[name][1] for name in names}
        return [name for name in names if not lowest[name] <= found[name] <= columns[name][2]]

    texts, passed = {}, True
    for measure, scenario, least_power in runs:
        count = max(round(options.cohorts * getattr(measure, "share_of_cohorts", 1)), 1)
        first = rates(pool, measure, scenario, options.seed, range(count))
        past = past_limits(first, [name for name in columns if name in first], least_power)
        texts |= {name: f"{100 * rate:.1f}" for name, rate in first.items()}
        if past and options.rerun:
            fresh = range(options.cohorts, options.cohorts + RERUN_COHORTS)
            again = partial(measure, only=past) if getattr(measure, "can_narrow", False) else measure
            second = rates(pool, again, scenario, options.seed, fresh)
            texts |= {name: f"{100 * second[name]:.1f} (first run {texts[name]})" for name in past}
            past = past_limits(second, past, least_power)
        texts |= {name: f"**{texts[name]}**" for name in past}
        passed &= not past
    return texts, passed


def print_table(description, columns, jobs, cohorts=500, annotate=lambda texts: texts):
    """Returns the exit status: 1 if any rate is past its limit.

    `columns` maps a measure to its heading and its lowest and highest rate. `jobs` yields each row's label and its
    runs: a function of a scenario and a generator, the scenario, and the least power asked for.
    """
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--cohorts", type=int, default=cohorts)
    parser.add_argument("--jobs", type=int)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the designs whose label matches this regular expression")
    parser.add_argument("--no-rerun", dest="rerun", action="store_false")
    options = parser.parse_args()

    print("| Samples x features, design |", " | ".join(heading for heading, _, _ in columns.values()), "|")
    print("|---" + "|--:" * len(columns) + "|")
    all_passed = True
    with ProcessPoolExecutor(options.jobs) as pool:
        for label, runs in jobs:
            if re.search(options.only, label):
                texts, passed = row(pool, columns, runs, options)
                all_passed &= passed
                texts = annotate(texts)
                print(f"| {label} |", " | ".join(texts.get(name, "") for name in columns), "|", flush=True)
    return 0 if all_passed else 1
