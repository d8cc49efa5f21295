"""The elastic net on a whole array, of which only the markers that might get a weight are held in memory."""

from collections.abc import Callable

import numpy as np

from agesift.clocks._people import People
from agesift.clocks._standardised import medians
from agesift.cohort._cohort import Cohort
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Floats, Indices, column_squares, ratio

# Past this many values, the elastic net starts from the next many markers, and each round may add the last many.
MOST_HELD, FIRST_MARKERS, ADDED_MARKERS = 100_000_000, 8000, 4000
# A marker that is left out may be pulled by this much more than the lasso holds it.
SLACK = 1.01


def needs_working_set(cohort: Cohort, method: str) -> bool:
    is_wide = cohort.n_features > max(4 * FIRST_MARKERS, cohort.n_samples)
    return method == "elastic-net" and is_wide and cohort.n_samples * cohort.n_features > MOST_HELD


def _pulls(cohort: Cohort, rows: Indices, pressures: Floats, jobs: int) -> Floats:
    """Each standardised marker's largest product with a column of `pressures`."""

    def work(features: slice) -> Floats:
        values = cohort.chunk(features)[rows]
        if cohort.has_gaps:
            values = np.where(np.isnan(values), medians(values), values)
        values -= values[0].copy()
        values -= values.mean(axis=0)
        return ratio(np.abs(pressures.T @ values).max(axis=0), np.sqrt(column_squares(values) / (len(rows) - 1)))

    return np.concatenate(list(Runner(cohort.n_features, cohort.n_samples, jobs).map("Checking all markers", work)))


def with_enough_markers(
    cohort: Cohort, impute: str | None, pressures_of: Callable[[People], list[Floats]], jobs: int
) -> People:
    """Markers are added until no other would join the fit of any fold or group, at its chosen penalty.

    The result is then that on all markers. Each round takes a pass over them.
    """
    people = People.of(cohort, impute, features=np.sort(cohort.some_features(FIRST_MARKERS)))
    members = [people.groups == group for group in range(len(people.group_names))]
    pressures = [(people.age[own] - people.age[own].mean())[:, None] for own in members]
    chosen = np.empty(0, dtype=np.intp)
    while True:
        by_fold = [_pulls(cohort, people.rows[own], by, jobs) for own, by in zip(members, pressures, strict=True)]
        pulls = np.array(by_fold).max(axis=0)
        pulls[chosen] = 0.0
        if chosen.size and pulls.max() <= SLACK:
            return people
        strongest = np.argsort(-pulls, kind="stable")[: ADDED_MARKERS if chosen.size else FIRST_MARKERS]
        chosen = np.union1d(chosen, strongest[pulls[strongest] > 0])
        people = people.with_markers(cohort, chosen)
        pressures = pressures_of(people)
