"""The one pass over a cohort's values before any analysis: what they hold, and what is wrong with them."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift.cohort._inputs import LARGEST_VALUE
from agesift.cohort._matrix import Matrix
from agesift.stats._arrays import Flags, Floats, Indices

# Most columns show within this many rows that they hold measurements, and need no further look.
FIRST_ROWS = 32
FEWEST_FEATURES_FOR_COUNTS = 50
LEAST_SHARE_OF_COUNTS = 0.9
# Genotypes and scores are whole numbers too, but small ones.
LEAST_LARGEST_COUNT = 50
# Values with one decimal are whole a tenth of the time.
LEAST_SHARE_WHOLE, SAMPLED_COLUMNS = 0.25, 1000


def like_counts(natural: Flags, highest: Floats) -> bool:
    """From whether each column holds only whole numbers from 0 up, and its highest value."""
    enough = np.count_nonzero(natural & (highest > 1)) >= FEWEST_FEATURES_FOR_COUNTS
    return bool(enough and natural.mean() > LEAST_SHARE_OF_COUNTS and highest[natural].max() >= LEAST_LARGEST_COUNT)


@dataclass(frozen=True)
class Scan:
    """A hash of each row, or 0 if no ages are tied; a hash of each column; and how many values each row has."""

    fingerprints: Indices
    feature_keys: Indices
    measured: Indices
    like_counts: bool
    # Each column's lowest and highest value.
    extremes: Floats


def scan(values: Matrix, age: Floats, samples: np.ndarray, features: "pd.Index[str]") -> Scan:
    n, p = values.shape
    tied, youngest = len(np.unique(age)) < n, ~(age > np.sort(age)[:FIRST_ROWS].max(initial=-np.inf))
    keys = np.zeros(p, dtype=np.uint64)
    multipliers = np.random.PCG64(0).random_raw(p) | np.uint64(1)
    fingerprints, measured = np.zeros(n, dtype=np.uint64), np.full(n, p)
    natural, highest = np.ones(p, dtype=bool), np.zeros(p)
    extremes = np.full((2, p), np.nan)
    for rows, columns, tile in values.tiles():
        for bound, extreme in zip((np.fmin, np.fmax), extremes, strict=True):
            extreme[columns] = bound(extreme[columns], bound.reduce(tile))
        # One quick pass tells whether a tile needs a closer look.
        has_gaps = not float(np.einsum("ij,ij->", tile, tile)) < LARGEST_VALUE
        if has_gaps:
            _refuse_infinite(tile, samples[rows], features[columns])
            measured[rows] -= np.count_nonzero(np.isnan(tile), axis=1)
        if np.count_nonzero(natural) > LEAST_SHARE_OF_COUNTS * p:
            _note_counts(tile, natural[columns], highest[columns])
        keys[columns] += _bits(tile[youngest[rows]], has_gaps).sum(axis=0, dtype=np.uint64)
        if tied:
            fingerprints[rows] += np.einsum("ij,j->i", _bits(tile, has_gaps), multipliers[columns])
    complete = bool((measured == p).all() and (extremes[0] >= 0).all())
    counts = like_counts(natural, highest) or (complete and _like_estimated_counts(values, extremes[1]))
    return Scan(fingerprints, keys * multipliers[:1], measured, counts, extremes)


def _like_estimated_counts(values: Matrix, highest: Floats) -> bool:
    """Salmon and RSEM share out only the reads that fit several genes, so many of their small values are whole."""
    if len(highest) < 2 * FEWEST_FEATURES_FOR_COUNTS or highest.max() < LEAST_LARGEST_COUNT:
        return False
    some = values.read(slice(0, SAMPLED_COLUMNS))[:FIRST_ROWS]
    small = some[(some > 0) & (some < 2 * LEAST_LARGEST_COUNT)]
    whole = small[small % 1 == 0]
    return bool(len(whole) > LEAST_SHARE_WHOLE * len(small) and len(np.unique(whole)) >= LEAST_LARGEST_COUNT / 2)


def row_hashes(values: Floats) -> Indices:
    multipliers = np.random.PCG64(0).random_raw(values.shape[1]) | np.uint64(1)
    hashes: Indices = np.einsum("ij,j->i", _bits(values, has_gaps=True), multipliers)
    return hashes


def _bits(tile: Floats, has_gaps: bool) -> Indices:
    """In single precision, so that a last digit lost in a text file cannot change a hash."""
    # Adding 0 and taking the minimum leave one bit pattern each for zero and for a gap.
    single = np.add(tile, 0.0, dtype=np.float32, casting="same_kind")
    bits: Indices = (np.fmin(single, np.inf) if has_gaps else single).view(np.uint32)
    return bits


def _note_counts(tile: Floats, natural: Flags, highest: Floats) -> None:
    """Updates the last two in place."""
    for part in (tile[:FIRST_ROWS], tile[FIRST_ROWS:]):
        own = part[:, natural]
        highest[natural] = np.maximum(highest[natural], np.fmax.reduce(own, axis=0, initial=0))
        natural[natural.copy()] = ~((np.floor(own) < own) | (own < 0)).any(axis=0)


def _refuse_infinite(tile: Floats, samples: np.ndarray, features: "pd.Index[str]") -> None:
    too_large = np.abs(tile) >= LARGEST_VALUE
    if too_large.any():
        row, column = np.argwhere(too_large)[0]
        raise InputError(
            f"Feature '{features[column]}' is {'infinite' if np.isinf(tile[row, column]) else tile[row, column]} in "
            f"sample {samples[row]}. Correct the value, or read it as a gap with {option('missing', 'Inf,-Inf')}."
        )
