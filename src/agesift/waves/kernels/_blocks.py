"""Groups of samples whose residuals are alike over many features."""

from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import linkage
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import ndtri

from agesift._level import LEVEL
from agesift.stats._arrays import Flags, Floats, Indices, ratio, row_products
from agesift.stats._linear import DEPENDENT
from agesift.stats._subjects import Subjects, numbered

MOST_ROUNDS = 10
# Each sample is compared with this many of the next older ones, at least.
NEIGHBOURS = 500


def _unit_rows(residuals: Floats) -> Floats:
    lengths = row_products(residuals, residuals)
    return residuals * np.sqrt(ratio(lengths > DEPENDENT * lengths.mean(), lengths))[:, None]


def _z_values(first: Floats, second: Floats, induced: Floats) -> Floats:
    """Each pair's correlation over its own error, which is larger where the same features are noisy in both."""
    squares = np.square(first)
    errors = np.sqrt(squares @ (squares if second is first else np.square(second)).T + DEPENDENT)
    z: Floats = (first @ second.T + induced) / errors
    return z


def close_pairs(residuals: Floats, basis: Floats, near: Indices) -> Indices:
    """Labels that join each sample to those, before its entry of `near`, that correlate with it beyond all chance."""
    rows, n = _unit_rows(residuals).astype(np.float32), len(residuals)
    # The fit alone makes neighbours' residuals correlate negatively.
    leverage = (basis * np.sqrt(ratio(1.0, 1 - row_products(basis, basis) - DEPENDENT))[:, None]).astype(np.float32)
    threshold, links = None, []
    for start in range(0, n, NEIGHBOURS):
        own, others = slice(start, start + NEIGHBOURS), slice(start, start + 2 * NEIGHBOURS)
        block = rows[own]
        z = _z_values(block, block if start + NEIGHBOURS >= n else rows[others], leverage[own] @ leverage[others].T)
        if threshold is None:
            usual = np.abs(z[np.triu_indices(len(z), 1)][:: 1 + len(z) // 100])
            threshold = -ndtri(LEVEL / n**2) * max(np.median(usual) / ndtri(0.75), 1.0)
        first, second = start + np.array(np.nonzero(z > threshold))
        links.append(np.array([first, second])[:, (first < second) & (second < near[first])])
    first, second = np.hstack(links)
    labels: Indices = connected_components(coo_array((np.ones(len(first)), (first, second)), (n, n)), directed=False)[1]
    return labels


@dataclass(frozen=True)
class Blocks:
    """`clarity` is the z-value of one correlation within all blocks, over the root of the samples.

    `fit` is the share that it explains of what is not chance in the correlations.
    """

    labels: Indices
    clarity: float
    fit: float


class Similarity:
    """The correlations, as z-values, of some samples' residuals from a basis, less what the fit alone puts there."""

    def __init__(self, residuals: Floats, basis: Floats) -> None:
        rows, self._basis = _unit_rows(residuals).astype(np.float32), basis
        self._stretch = np.sqrt(ratio(rows.any(axis=1), 1 - row_products(basis, basis)))[:, None]
        self._induced = (basis * self._stretch) @ (basis * self._stretch).T
        self._excess = _z_values(rows, rows, self._induced)
        np.fill_diagonal(self._excess, 0.0)

    def _cut(self, allowed: Flags | bool) -> Indices:
        """Average linkage, stopped where one correlation within all blocks fits best."""
        n = len(self._excess)
        highest = self._excess.max()
        distances = highest - np.where(allowed, self._excess, -n * highest)
        merges = linkage(distances[np.triu_indices(n, 1)], "average")
        children = merges[:, :2].astype(np.intp)
        pairs = np.append(np.ones(n), merges[:, 3])[children].prod(axis=1)
        count = int(np.argmax(np.cumsum(pairs * (highest - merges[:, 2])) / np.sqrt(np.cumsum(pairs)))) + 1
        links = coo_array(
            (np.ones(2 * count), (children[:count].ravel(), n + np.arange(count).repeat(2))), (2 * n,) * 2
        )
        return numbered(connected_components(links, directed=False)[1][:n])

    def _settled(self, labels: Indices, allowed: Flags | bool) -> Indices:
        """Each sample moves to the block that it is most like, if it is at least half as like it as members are."""
        excess, everyone = np.where(allowed, self._excess, -self._excess.max()), np.arange(len(labels))
        np.fill_diagonal(excess, 0.0)
        for _ in range(MOST_ROUNDS):
            groups = Subjects(labels)
            totals, others = groups.totals(excess).T, groups.sizes - np.eye(groups.count)[labels]
            usual = ratio(totals[everyone, labels].sum(), others[everyone, labels].sum())
            gains = (totals - others * usual / 2) * (groups.sizes > 1)
            moved = numbered(np.where(gains.max(axis=1) > 0, gains.argmax(axis=1), groups.count + everyone))
            if (moved == labels).all():
                break
            labels = moved
        return labels

    def blocks(self, allowed: Flags | bool = True) -> Blocks:
        """With only the `allowed` pairs of samples in one block."""
        labels = self._settled(self._cut(allowed), allowed)
        members = np.eye(labels.max() + 1)[labels]
        members = (members - self._basis @ (self._basis.T @ members)) * self._stretch
        expected = members @ members.T
        expected += self._induced * np.trace(expected) / len(labels)
        np.fill_diagonal(expected, 0.0)
        n_pairs, total = len(labels) * (len(labels) - 1), np.vdot(self._excess, self._excess)
        explained = ratio(
            np.maximum(np.vdot(expected, self._excess), 0.0) ** 2, np.vdot(expected, expected) - DEPENDENT
        )
        left = max(float(total - explained) / n_pairs, 1.0)
        return Blocks(
            labels,
            float(np.sqrt(explained / 2 / left / len(labels))),
            float(ratio(explained, explained + n_pairs * (left - 1))),
        )


def reassigned(values: Floats, design: Floats, labels: Indices) -> Indices:
    """Each sample in the group whose effect, fitted beside the design without it, predicts it best.

    One whose label is -1 has no part in the first fit.
    """
    everyone = np.arange(len(labels))
    for _ in range(MOST_ROUNDS):
        members = 1.0 * (labels[:, None] == np.unique(labels[labels >= 0]))
        count, own, known = members.shape[1], members.argmax(axis=1), labels >= 0
        rows = np.hstack([np.eye(count)[own], design])
        inverse = np.linalg.pinv(rows[known].T @ rows[known], rcond=DEPENDENT, hermitian=True)
        coefficients, pulls = inverse @ (rows * known[:, None]).T @ values, rows @ inverse
        residuals, effects = values - rows @ coefficients, coefficients[:count]
        leverage = row_products(pulls, rows)[:, None]
        # What changes if a sample trades its own group's indicator for another's.
        traded = leverage + pulls[:, :count] - pulls[everyone, own, None]
        variances = 1 + 2 * traded - leverage + _distances(inverse[:count, :count])[own]
        left_out = known[:, None] * ratio(traded, 1 - leverage - DEPENDENT)
        along = residuals @ effects.T
        misses = (1 + left_out) ** 2 * row_products(residuals, residuals)[:, None]
        misses += 2 * (1 + left_out) * (along[everyone, own, None] - along) + _distances(effects @ effects.T)[own]
        moved = (misses / (variances + left_out * traded)).argmin(axis=1)
        if known.all() and (moved == own).all():
            break
        labels = moved
    return numbered(labels)


def _distances(gram: Floats) -> Floats:
    squares: Floats = np.diag(gram)[:, None] + np.diag(gram) - 2 * gram
    return squares
