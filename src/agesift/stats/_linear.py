"""Least squares for many features at once, each on the samples where it was measured."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import betainc

from agesift.stats._arrays import Flags, Floats, Indices, Mask, column_squares, column_sums, product, ratio

# A direction that keeps less than this share of its squared length counts as linearly dependent.
DEPENDENT = 1e-10
# A fit that leaves less than this share of the sum of squares counts as perfect.
ROUNDING = 1e-13
# So few columns cannot become dependent gradually.
NARROW = 5
# From this many rows on, a matrix is quicker to work on through its Gram matrix, and not worth copying.
TALL = 4000
# From this many products of a basis's entries on, visiting each feature's gaps is quicker than using its whole mask.
WORTH_A_VISIT = 300_000
# Features are taken in batches of about this many cells, which stay in the cache.
BATCH_CELLS = 100_000


def orthonormal(design: Floats, against: Floats | None = None) -> Floats:
    """An orthonormal basis of `design`, after the orthonormal columns of `against` are projected out."""
    lengths = np.sqrt(column_squares(design))
    design = design / np.where(lengths > 0, lengths, 1.0)
    if against is not None:
        design = design - against @ (against.T @ design)
    if len(design) < TALL or not design.size:
        return spanning_columns(design)
    # Two rounds on the Gram matrix are as exact as the SVD of a tall one, and several times faster.
    squares, vectors = np.linalg.eigh(design.T @ design)
    kept = squares > DEPENDENT
    design = design @ (vectors[:, kept] / np.sqrt(squares[kept]))
    # These eigenvalues are all about 1, so rounding alone sets their vectors. Turning back keeps the columns in place.
    squares, vectors = np.linalg.eigh(design.T @ design)
    basis: Floats = design @ ((vectors / np.sqrt(squares)) @ vectors.T)
    return basis


def spanning_columns(design: Floats) -> Floats:
    """Orthonormal bases of designs, (..., samples, q), of about unit size. Narrower ones end in zeros."""
    vectors, singular, _ = np.linalg.svd(design, full_matrices=False)
    kept = singular**2 > DEPENDENT
    bases: Floats = (vectors * kept[..., None, :])[..., : kept.sum(axis=-1).max()]
    return bases


def in_general_position(basis: Floats) -> Floats:
    """An orthonormal basis of the same span, which is another if it is wide.

    In the order of their singular values, columns that gaps make dependent become so gradually. A feature's Cholesky
    factor is then lost to rounding, and noise can seem fully explained.
    """
    return basis if basis.shape[1] <= NARROW else basis @ _rotation(basis.shape[1])


@cache
def _rotation(width: int) -> Floats:
    return np.linalg.qr(np.random.default_rng(0).standard_normal((width, width)))[0]


def pair_products(design: Floats) -> Floats:
    """Products of all pairs of columns, (..., pairs, samples): times a mask, they give Gram matrices."""
    first, second = np.triu_indices(design.shape[-1])
    columns = np.ascontiguousarray(design.swapaxes(-1, -2))
    products = columns.take(first, axis=-2)
    products *= columns.take(second, axis=-2)
    return products


@cache
def _pair_positions(n_pairs: int) -> Indices:
    size = int(np.sqrt(2 * n_pairs))
    positions = np.zeros((size, size), dtype=np.intp)
    first, second = np.triu_indices(size)
    positions[first, second] = positions[second, first] = np.arange(n_pairs)
    return positions


def unpack(packed: Floats) -> Floats:
    """Sums of `pair_products`, (..., pairs, features), as symmetric matrices, (q, q, ..., features)."""
    return np.moveaxis(packed, -2, 0)[_pair_positions(packed.shape[-2])]


def rows_at_gaps(table: Floats, gaps: Flags) -> Iterator[tuple[Indices, Floats]]:
    """Batches of features, with the table's rows at each one's gaps and then zeros: features x rows x columns.

    Features with about as many gaps go together, and a batch fits the processor's cache.
    """
    n, n_features = gaps.shape
    places = np.flatnonzero(np.ascontiguousarray(gaps.T))
    bounds = np.searchsorted(places, n * np.arange(n_features + 1))
    counts = np.diff(bounds)
    left = np.argsort(-counts, kind="stable")
    while len(left):
        steps = np.arange(counts[left[0]])
        size = 1 + BATCH_CELLS // max(len(steps) * table.shape[1], 1)
        batch, left = left[:size], left[size:]
        own = places.take(bounds[batch, None] + steps, mode="clip") - n * batch[:, None]
        rows = table.take(own, axis=0, mode="clip")
        rows[steps >= counts[batch, None]] = 0.0
        yield batch, rows


class Cholesky:
    """Factors many small Gram matrices, (q, q, ...), at once. Dependent columns get a zero coefficient.

    Gaps can empty a covariate's level for one feature and not the next, which LAPACK's solvers refuse.
    `scale` is the size that a pivot is judged against: the matrix's own diagonal unless given.
    """

    def __init__(self, gram: Floats, scale: float | None = None) -> None:
        self._lower = np.zeros_like(gram)
        self._inverse_pivots = np.zeros(gram.shape[1:])
        for k in range(len(gram)):
            column = gram[k:, k] - np.einsum("ij...,j...->i...", self._lower[k:, :k], self._lower[k, :k])
            kept = column[0] > DEPENDENT * (gram[k, k] if scale is None else scale)
            self._inverse_pivots[k] = kept / np.sqrt(np.where(kept, column[0], 1.0))
            self._lower[k:, k] = column * self._inverse_pivots[k]

    @property
    def rank(self) -> Indices:
        rank: Indices = np.count_nonzero(self._inverse_pivots, axis=0)
        return rank

    @property
    def dependent(self) -> Flags:
        """Which columns, (q, ...), were dropped."""
        dependent: Flags = self._inverse_pivots == 0
        return dependent

    def remaining(self, leading: int, stop: int) -> Floats:
        """The squared lengths of the columns from `leading` to `stop`, once the leading ones are projected out."""
        lengths: Floats = np.square(self._lower[leading:stop, leading:stop]).sum(axis=1)
        return lengths

    @property
    def last_pivot(self) -> Floats:
        """The squared length of the last column once the others are projected out; 0 if it is dependent."""
        pivot: Floats = np.square(self._lower[-1, -1])
        return pivot

    def whiten(self, right: Floats) -> Floats:
        """L^-1 right, whose squares add up to right' gram^-1 right."""
        whitened = np.empty(right.shape)
        for k in range(len(right)):
            known = np.einsum("j...,j...->...", self._lower[k, :k], whitened[:k])
            whitened[k] = (right[k] - known) * self._inverse_pivots[k]
        return whitened

    def solve(self, right: Floats) -> Floats:
        """gram^-1 right."""
        return self.unwhiten(self.whiten(right))

    def inverse(self, width: int) -> Floats:
        """Of the leading columns' matrix, (..., width, width), with zeros for those that were dropped."""
        half = np.zeros_like(self._lower[:width, :width])
        for k, inverse_pivot in enumerate(self._inverse_pivots[:width]):
            half[k, :k] = np.einsum("j...,ji...->i...", self._lower[k, :k], half[:k, :k]) * -inverse_pivot
            half[k, k] = inverse_pivot
        half = np.ascontiguousarray(np.moveaxis(half, (0, 1), (-2, -1)))
        inverse: Floats = half.swapaxes(-1, -2) @ half
        return inverse

    def unwhiten(self, whitened: Floats) -> Floats:
        """L'^-1 whitened. Fewer rows than the matrix has give the solution for its leading columns."""
        solution = np.array(whitened)
        for k in reversed(range(len(solution))):
            known = np.einsum("j...,j...->...", self._lower[k + 1 : len(solution), k], solution[k + 1 :])
            solution[k] = (solution[k] - known) * self._inverse_pivots[k]
        return solution


@dataclass(frozen=True)
class Fit:
    """Every feature's least-squares fit. `df` counts what is left for the residuals."""

    basis: Floats
    values: Floats
    mask: Mask
    coefficients: Floats
    total: Floats
    rss: Floats
    df: Floats
    # With gaps, the basis's Gram matrix on each feature's samples.
    gram: Cholesky | None

    @property
    def inverse_sd(self) -> Floats:
        """0 where the fit is perfect."""
        return np.sqrt(ratio(self.df, self.rss))

    def residuals(self) -> Floats:
        """A fresh array, with 0 at the gaps."""
        residuals = product(self.basis, self.coefficients)
        np.subtract(self.values, residuals, out=residuals)
        if self.mask is not None:
            residuals *= self.mask
        return residuals


class Projector:
    """Fits orthonormal columns, (..., samples, q). Leading axes hold separate fits, padded with zeros."""

    def __init__(self, basis: Floats) -> None:
        self.basis = basis
        self._transposed = basis.swapaxes(-1, -2)
        if basis.shape[-2] < TALL:
            self._transposed = np.ascontiguousarray(self._transposed)
        self.leverage: Floats = column_squares(self._transposed)
        self._df = (np.count_nonzero(self.leverage, axis=-1) - self.leverage.sum(axis=-1)).round()

    @cached_property
    def _pairs(self) -> Floats:
        return pair_products(self.basis)

    def gram(self, mask: Floats) -> Floats:
        """The basis's Gram matrix on each feature's measured samples, (q, q, ..., features)."""
        width = self.basis.shape[-1]
        if self.basis.ndim > 2 or self.basis.size * width < WORTH_A_VISIT:
            return unpack(self._pairs @ mask)
        # Taking most rows away from the whole would leave little but rounding error. Those features add theirs up.
        mostly_gaps = 2 * column_sums(mask) < len(mask)
        grams = np.empty((mask.shape[1], width, width))
        for features, rows in rows_at_gaps(self._rows, mask == mostly_gaps.astype(float)):
            grams[features] = rows.swapaxes(1, 2) @ rows
        np.subtract(self._whole_gram, grams, out=grams, where=~mostly_gaps[:, None, None])
        return np.ascontiguousarray(np.moveaxis(grams, 0, -1))

    @cached_property
    def _rows(self) -> Floats:
        return np.ascontiguousarray(self.basis)

    @cached_property
    def _whole_gram(self) -> Floats:
        return self._transposed @ self.basis

    def fit(self, values: Floats, mask: Mask = None, gram: Cholesky | None = None) -> Fit:
        """`gram` is that of an earlier fit with the same mask, if there is one."""
        return self._solve(values, mask, self._transposed @ values, column_squares(values), gram)

    def refit(self, richer: Fit) -> Fit:
        """The fit, given one of a basis that starts with this one's columns."""
        if richer.mask is not None:
            return self.fit(richer.values, richer.mask)
        return self._solve(richer.values, None, richer.coefficients[: self.basis.shape[1]], richer.total)

    def score(self, values: Floats, mask: Mask, columns: Floats) -> tuple[Fit, Floats]:
        """The fit, and its residuals' products with further columns that are orthogonal to the basis."""
        rows = columns.swapaxes(-1, -2)
        if mask is not None:
            fit = self.fit(values, mask)
            return fit, rows @ fit.residuals()
        # Without gaps the values give the same products, and one pass over them serves both.
        moments = np.concatenate([self._transposed, rows], axis=-2) @ values
        width = self.basis.shape[-1]
        return self._solve(values, None, moments[..., :width, :], column_squares(values)), moments[..., width:, :]

    def _solve(self, values: Floats, mask: Mask, moments: Floats, total: Floats, gram: Cholesky | None = None) -> Fit:
        coefficients = moments
        if mask is None:
            df = np.repeat(self._df[..., None], values.shape[-1], axis=-1)
        else:
            gram = gram or Cholesky(self.gram(mask), scale=1.0)
            coefficients = np.moveaxis(gram.solve(np.moveaxis(moments, -2, 0)), 0, -2)
            df = np.maximum(column_sums(mask) - gram.rank, 0.0)
        rss = total - np.einsum("...ij,...ij->...j", moments, coefficients)
        return Fit(self.basis, values, mask, coefficients, total, np.where(rss > ROUNDING * total, rss, 0.0), df, gram)


def positive_root(symmetric: Floats) -> Floats:
    """The symmetric square root of a matrix's positive part."""
    eigenvalues, vectors = np.linalg.eigh(symmetric)
    positive = np.maximum(eigenvalues, 0.0)
    # A plain root would blow rounding errors of 1e-16 in the smallest eigenvalues up to 1e-8.
    root: Floats = (vectors * ratio(positive, np.sqrt(positive + 1e-6 * positive.max()))) @ vectors.T
    return root


def overlap_p(null: Floats, columns: Floats, others: Floats) -> float:
    """For two sets of columns that are unrelated beyond the null, by Pillai's trace."""
    basis = orthonormal(null)
    first, second = orthonormal(columns, against=basis), orthonormal(others, against=basis)
    pairs, fewer, df = (
        first.shape[1] * second.shape[1],
        min(first.shape[1], second.shape[1]),
        len(null) - basis.shape[1],
    )
    if not pairs or fewer * df <= pairs:
        return 1.0 - bool(pairs)
    return float(betainc((fewer * df - pairs) / 2, pairs / 2, max(1 - np.sum((first.T @ second) ** 2) / fewer, 0.0)))
