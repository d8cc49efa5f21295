"""What two cohorts have in common: features and ages, but no samples."""

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._level import LEVEL
from agesift._wording import counted, listing
from agesift.cohort._cohort import Cohort
from agesift.cohort._labels import folded
from agesift.stats._arrays import Flags, Indices
from agesift.waves.groups._ages import nearness

# Samples are compared on up to so many features. With fewer than the next, many agree by chance.
MOST_COMPARED, FEWEST_TELLING = 50, 5
# A copy that was rounded or rescaled is this close to its original, in SDs.
CLOSE = 0.02


def _unambiguous(cohort: Cohort) -> list[dict[str, int]]:
    """The position of the one feature that each key means: by name, by folded name, and by any identifier."""
    names = pd.Series(range(cohort.n_features), cohort.features.map(folded))
    places = cohort.about.places(cohort.features)
    return [
        {name: position for position, name in enumerate(cohort.features)},
        dict(zip(names.index.drop_duplicates(keep=False), names[~names.index.duplicated(keep=False)], strict=True)),
        {key: min(found) for key, found in places.items() if len(found) == 1},
    ]


def shared_features(first: Cohort, second: Cohort) -> tuple[Indices, Indices]:
    """Their positions in each, in the first's order. A feature that could be either of two matches neither."""
    pairs = pd.DataFrame({"first": [], "second": []}, dtype=np.intp)
    for own, other in zip(_unambiguous(first), _unambiguous(second), strict=True):
        found = pd.DataFrame(list({(own[key], other[key]) for key in own.keys() & other.keys()}), columns=pairs.columns)
        found = found[~found["first"].isin(pairs["first"]) & ~found["second"].isin(pairs["second"])]
        clear = ~found["first"].duplicated(keep=False) & ~found["second"].duplicated(keep=False)
        pairs = pd.concat([pairs, found[clear].astype(np.intp)])
    if pairs.empty:
        raise InputError(
            f"The cohorts share no feature. The first has {listing(first.features, 3)}, and the second "
            f"{listing(second.features, 3)}. Give them the same names, or a column of the same identifiers with "
            f"{option('feature_names')}."
        )
    in_first, in_second = pairs.sort_values("first").to_numpy(np.intp).T
    return in_first, in_second


def near_shared(cohort: Cohort, shared: tuple[float, float]) -> Flags:
    """The samples within the shared ages. At an end where a cohort has none, its nearest age counts, if it is close.

    Mice of 3 and 24 months can then be compared with mice of 4 and 22.
    """
    ages, (low, high) = cohort.axis, np.log(shared) if cohort.age_scale == "log" else shared
    kept, near = (low <= ages) & (ages <= high), nearness(np.array([low, high]))
    for beyond in (low - ages, ages - high):
        if (beyond > 0).any() and not ((-near <= beyond) & (beyond <= 0)).any():
            nearest = beyond[beyond > 0].min()
            kept |= (nearest <= 2 * near) & (nearest <= beyond) & (beyond <= nearest + near)
    return np.asarray(kept)


def shared_ages(first: Cohort, second: Cohort) -> tuple[float, float]:
    units = {cohort.declared_age_unit for cohort in (first, second)} - {None}
    if len(units) > 1 or first.age_scale != second.age_scale:
        raise InputError("The cohorts' ages must have the same unit, and be fitted on the same scale.")
    low, high = float(max(first.age[0], second.age[0])), float(min(first.age[-1], second.age[-1]))
    if low >= high or any(len(np.unique(own.age[near_shared(own, (low, high))])) < 2 for own in (first, second)):
        spans = [f"{cohort.age[0]:g} to {cohort.age[-1]:g}" for cohort in (first, second)]
        raise InputError(
            f"The cohorts share too few ages: they run from {spans[0]}, and from {spans[1]}. Each needs at least two "
            "within the other's range, in the same unit."
        )
    return low, high


def check_no_shared_samples(first: Cohort, second: Cohort, features: tuple[Indices, Indices]) -> None:
    """Samples that are in both cohorts would replicate their own noise."""
    tables = [
        pd.DataFrame(cohort.chunk(own[:MOST_COMPARED])) for cohort, own in zip((first, second), features, strict=True)
    ]
    telling = tables[1].count(axis=1) >= min(FEWEST_TELLING, tables[1].shape[1])
    hashes = [
        pd.util.hash_pandas_object(table.astype(np.float32).assign(age=cohort.age), index=False)
        for table, cohort in zip(tables, (first, second), strict=True)
    ]
    copies = (hashes[1].isin(hashes[0]) & telling).to_numpy()
    if first.n_samples == second.n_samples and np.allclose(first.age, second.age):
        # Samples of one age may stand in another order.
        scores = [((table - table.mean()) / table.std()).fillna(0) for table in tables]
        one, two = (own.to_numpy()[np.lexsort((own.sum(axis=1), first.age))] for own in scores)
        copies = copies | bool(one.any() and np.median(np.abs(one - two).mean(axis=1)) < CLOSE)
    if copies.mean() > (LEVEL**2 if len(features[0]) >= FEWEST_TELLING else 1 - LEVEL):
        raise InputError(
            f"The second cohort has {counted(int(copies.sum()), 'sample')} of the first, with the same age and values: "
            f"{listing(second.samples[copies])}. A replication needs new samples, so take these out."
        )
