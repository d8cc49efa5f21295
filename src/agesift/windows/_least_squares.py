"""Sliding windows over sorted samples, and least squares inside them for many features at once."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from agesift.stats._arrays import Flags, Floats, Indices, Mask, ratio
from agesift.stats._linear import ROUNDING, Cholesky, pair_products, unpack

FEWEST_IN_A_HALF = 2


class Windows:
    """`bounds` is windows x 4: where the lower half starts and stops among the samples, then the upper half."""

    def __init__(self, x: Floats, centers: Floats, half_width: float, *, center_is_upper: bool) -> None:
        side = "left" if center_is_upper else "right"
        edges = (centers - half_width, "left"), (centers, "left"), (centers, side), (centers + half_width, side)
        self.bounds: Indices = np.column_stack([np.searchsorted(x, *edge) for edge in edges])  # type: ignore[call-overload]
        self.n_lower: Indices = self.bounds[:, 1] - self.bounds[:, 0]
        self.n_upper: Indices = self.bounds[:, 3] - self.bounds[:, 2]
        # Overlapping windows share the sums over the stretches between their edges.
        self.edges = np.unique([0, *self.bounds.ravel(), len(x)])
        past = self.edges[:-1] >= self.bounds.T[:, :, None]
        self._upper = (past[2] & ~past[3]).astype(float)
        self._whole = (past[0] & ~past[1]) + self._upper

    def summer(self, weights: Floats) -> "Summer":
        """For weights of shape (k, samples)."""
        stretches = len(self.edges) - 1
        starts = np.arange(len(weights))[:, None] * weights.shape[1] + self.edges[:-1]
        columns = np.tile(np.arange(weights.shape[1]), len(weights))
        shape = len(weights) * stretches, weights.shape[1]
        matrix = csr_array((weights.ravel(), columns, np.append(starts, weights.size)), shape=shape)
        return Summer(matrix, self._whole, self._upper)


@dataclass(frozen=True)
class Summer:
    """Weighted sums of values over the stretches, and from those over the windows."""

    matrix: "csr_array[np.float64, tuple[int, int]]"
    whole: Floats
    upper: Floats

    def stretches(self, values: Floats) -> Floats:
        """k x stretches x features."""
        sums: Floats = (self.matrix @ values).reshape(-1, self.whole.shape[1], values.shape[1])
        return sums


@dataclass(frozen=True)
class WindowFit:
    """Arrays are windows x features. `moments` and `gram` lead with the columns, of which the step is last."""

    gram: Floats
    factor: Cholesky
    moments: Floats
    whitened: Floats
    rss: Floats
    df: Floats
    testable: Flags

    @cached_property
    def t(self) -> Floats:
        """NaN where there is no test."""
        return np.where(self.testable, self.whitened[-1] * np.sqrt(ratio(self.df, self.rss)), np.nan)

    def step(self) -> tuple[Floats, Floats]:
        """The upper half's excess over the lower, and its standard error."""
        length = np.where(self.testable, np.sqrt(self.factor.last_pivot), np.nan)
        return self.whitened[-1] / length, np.sqrt(ratio(np.maximum(self.rss, 0.0), self.df)) / length

    def without(self, columns: Sequence[int]) -> tuple[Floats, Floats]:
        """The F statistic for leaving some columns out, NaN if they add nothing, and its first df."""
        rest = np.setdiff1d(np.arange(len(self.gram)), columns)
        smaller = Cholesky(self.gram[np.ix_(rest, rest)])
        gain = np.square(self.whitened).sum(axis=0) - np.square(smaller.whiten(self.moments[rest])).sum(axis=0)
        df = np.broadcast_to(self.factor.rank - smaller.rank, gain.shape).astype(float)
        return np.where(self.testable & (df > 0), ratio(np.maximum(gain, 0) * self.df, df * self.rss), np.nan), df


class WindowModel:
    """In each window, fits a design whose first column is 1, plus a step between the halves."""

    def __init__(self, windows: Windows, design: Floats) -> None:
        self._width = design.shape[1]
        self._plain = windows.summer(np.ones((1, len(design))))
        self._columns = windows.summer(np.ascontiguousarray(design.T))
        self._pairs = windows.summer(pair_products(design))
        self._complete = self._grams(np.ones((len(design), 1)))

    def _grams(self, mask: Floats) -> tuple[Floats, Cholesky]:
        sums, q = self._pairs.stretches(mask), self._width
        gram = np.empty((q + 1, q + 1, len(self._pairs.whole), mask.shape[1]))
        gram[:q, :q] = unpack((self._pairs.whole @ sums).swapaxes(0, 1))
        # The first q pairs are the intercept's.
        gram[q, :q] = gram[:q, q] = self._pairs.upper @ sums[:q]
        gram[q, q] = gram[q, 0]
        return gram, Cholesky(gram)

    def grams(self, mask: Mask) -> tuple[Floats, Cholesky]:
        return self._complete if mask is None else self._grams(mask)

    def fit(self, values: Floats, mask: Mask, grams: tuple[Floats, Cholesky] | None = None) -> WindowFit:
        """`grams` are the `gram` and `factor` of an earlier fit with the same mask, if there is one."""
        squares = self._plain.stretches(np.square(values))[0]
        return self.of_sums(self._columns.stretches(values), squares, grams or self.grams(mask))

    def of_sums(self, sums: Floats, squares: Floats, grams: tuple[Floats, Cholesky]) -> WindowFit:
        """From each stretch's products of the values with the design's columns, and with themselves."""
        gram, factor = grams
        moments = np.concatenate([self._columns.whole @ sums, self._columns.upper @ sums[:1]])
        whitened = factor.whiten(moments)
        total = self._plain.whole @ squares
        rss = total - np.einsum("k...,k...->...", whitened, whitened)
        size, upper = gram[0, 0], gram[-1, -1]
        df = size - factor.rank
        designed = (np.minimum(upper, size - upper) >= FEWEST_IN_A_HALF) & (df > 0) & (factor.last_pivot > 0)
        return WindowFit(gram, factor, moments, whitened, rss, df, designed & (rss > ROUNDING * total))
