"""Fuzzy c-means (Bezdek 1981)."""

import math

import numpy as np

from agesift.stats._arrays import Floats, row_products

MOST_ITERATIONS = 500
# The relative gain in the objective at which the iteration stops.
TOLERANCE = 1e-8
# Points and centres have about unit size. A smaller squared distance is rounding error.
TINY = 1e-14


def usual_fuzzifier(n_points: int, n_dimensions: int) -> float:
    """The estimate of Schwämmle and Jensen (2010), which Mfuzz uses."""
    exponent = -0.0406 * math.log(n_points) - 0.1134
    return float(1 + (1418 / n_points + 22.05) / n_dimensions**2 + (12.33 / n_points + 0.243) * n_dimensions**exponent)


def _squared_distances(centres: Floats, points: Floats, norms: Floats) -> Floats:
    distances = -2 * centres @ points.T
    distances += norms
    distances += row_products(centres, centres)[:, None]
    return np.maximum(distances, TINY, out=distances)


def spread_centres(points: Floats, k: int, rng: np.random.Generator) -> Floats:
    """Starting points, each drawn by its squared distance from those before (k-means++)."""
    norms, nearest, chosen = row_products(points, points), np.ones(len(points)), []
    for number in range(k):
        chosen.append(rng.choice(len(points), p=nearest / nearest.sum()))
        distances = _squared_distances(points[chosen[-1:]], points, norms)[0]
        nearest = np.minimum(nearest, distances) if number else distances
    return points[chosen]


def c_means(points: Floats, centres: Floats, fuzzifier: float) -> tuple[Floats, float]:
    """The memberships, clusters x points, and the objective that they reach from these centres."""
    norms, objective = row_products(points, points), math.inf
    for _ in range(MOST_ITERATIONS):
        distances = _squared_distances(centres, points, norms)
        # Against the nearest centre, so that a high power can only underflow.
        nearest = distances.min(axis=0)
        closeness = np.divide(nearest, distances, out=distances)
        memberships = closeness ** (1 / (fuzzifier - 1))
        totals = memberships.sum(axis=0)
        memberships /= totals
        # membership^m, without a second power of the whole array.
        damping = totals ** (1 - fuzzifier)
        weights = memberships * closeness * damping
        previous, objective = objective, float(nearest @ damping)
        if previous - objective <= TOLERANCE * objective:
            break
        centres = weights @ points / np.maximum(weights.sum(axis=1, keepdims=True), 1e-300)
    return memberships, objective
