"""The samples' noise covariance, Omega, estimated without bias from residuals that are pooled over features."""

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.sparse.linalg import LinearOperator, cg

from agesift.stats._arrays import Floats, Indices, ratio, row_products
from agesift.stats._subjects import Subjects

# A unit's samples are taken together in up to this many runs of ages, so that the cost grows with the samples alone.
MOST_SEGMENTS = 5
# Leaves the entries that residuals say nothing of at their starting values.
RIDGE = 1e-6
# From this many columns on, the last digits would take most of the time of an analysis.
WIDE_BASIS = 100


def _segments(x: Floats, units: Subjects, most: int) -> Indices:
    rank = pd.Series(x).groupby(units.codes).rank(method="dense").to_numpy(dtype=np.intp) - 1
    distinct = np.zeros(units.count, dtype=np.intp)
    np.maximum.at(distinct, units.codes, rank + 1)
    segments: Indices = np.unique(units.codes * most + rank * most // distinct[units.codes], return_inverse=True)[1]
    return segments


class Pattern:
    """The symmetric matrices that Omega may be: any variances, and any covariances between the segments of one unit.

    Such a matrix is held as its coordinates in an orthonormal basis: first the variances, then the pairs of segments.
    `scales` are the roots of the weights that the samples have been given. A `zoom` makes the segments shorter.
    """

    def __init__(self, x: Floats, units: Subjects, scales: Floats, zoom: int = 1) -> None:
        self.n = n = len(x)
        self._first = self._second = np.empty(0, dtype=np.intp)
        if not units.repeated:
            return
        segments = _segments(x, units, zoom * MOST_SEGMENTS)
        entries = scales / np.sqrt(np.bincount(segments, scales**2))[segments]
        self._sums = csr_array((entries, (segments, np.arange(n))))
        self._squares: csr_array = self._sums.power(2)
        owners = np.empty(segments.max() + 1, dtype=np.intp)
        owners[segments] = units.codes
        self._shared = shared = np.flatnonzero(np.bincount(segments) > 1)
        lags = [(lag, np.flatnonzero(owners[lag:] == owners[:-lag])) for lag in range(1, zoom * MOST_SEGMENTS)]
        self._first = np.concatenate([shared, *(first for _, first in lags)])
        self._second = np.concatenate([shared, *(first + lag for lag, first in lags)])
        self._lengths = np.full(len(self._first), np.sqrt(0.5))
        self._lengths[: len(shared)] = np.sqrt(1 - np.bincount(segments, entries**4)[shared])

    @property
    def identity(self) -> Floats:
        return np.concatenate([np.ones(self.n), np.zeros(len(self._first))])

    def read(self, left: Floats, right: Floats | None = None) -> Floats:
        """The coordinates of the symmetric part of left right', or of left left'."""
        variances = row_products(left, left if right is None else right)
        if not len(self._first):
            return variances
        sums = self._sums @ left
        others = sums if right is None else self._sums @ right
        pairs = row_products(sums[self._first], others[self._second])
        if right is not None:
            pairs = (pairs + row_products(sums[self._second], others[self._first])) / 2
        pairs[: len(self._shared)] -= (self._squares @ variances)[self._shared]
        return np.concatenate([variances, pairs / self._lengths])

    def times(self, coordinates: Floats, matrix: Floats) -> Floats:
        variances, pairs = coordinates[: self.n], coordinates[self.n :]
        if not len(pairs):
            return variances[:, None] * matrix
        halves, count = pairs / self._lengths / 2, self._sums.shape[0]
        upper, sums = csr_array((halves, (self._first, self._second)), (count, count)), self._sums @ matrix
        own = variances - self._squares.T @ (2 * upper.diagonal())
        product: Floats = own[:, None] * matrix + self._sums.T @ (upper @ sums + upper.T @ sums)
        return product

    def both_measured(self, shares: Floats) -> Floats:
        """From the share of the features that each sample has, that for each coordinate."""
        if not len(self._first):
            return shares
        means = self._squares @ shares
        return np.concatenate([shares, means[self._first] * means[self._second]])

    def unmixed(self, seen: Floats, basis: Floats) -> Floats:
        """The Omega whose residuals from the basis would show the coordinates `seen`. Its variances can be negative.

        A residual holds some of its neighbours' noise. With M the residual maker, this solves read(M Omega M) = seen.
        """

        def mixed(coordinates: Floats) -> Floats:
            spread = self.times(coordinates, basis)
            return (1 + RIDGE) * coordinates - self.read(basis, 2 * spread - basis @ (basis.T @ spread))

        start = self.identity * ratio(seen[: self.n].sum(), self.n - basis.shape[1])
        scaling = np.ones(len(seen))
        scaling[: self.n] = (1 - row_products(basis, basis)) ** 2 + RIDGE
        shape = len(seen), len(seen)
        solution: Floats = cg(
            LinearOperator(shape, mixed, dtype=float),
            seen + RIDGE * start,
            start,
            rtol=1e-9 if basis.shape[1] < WIDE_BASIS else 1e-4,
            maxiter=200,
            M=LinearOperator(shape, lambda residual: residual / scaling, dtype=float),
        )[0]
        return solution
