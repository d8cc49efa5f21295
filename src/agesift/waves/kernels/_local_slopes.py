"""Kernel-weighted slopes along one variable, with other regressors adjusted for locally."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from agesift.stats._arrays import Floats, ratio
from agesift.stats._linear import Cholesky, pair_products, unpack

# The kernel is constant over steps this fine, so gaps cost one pass over the data and not one per centre.
STEPS_PER_BANDWIDTH = 8


@dataclass(frozen=True)
class GapSlopes:
    """Each feature's own local regressions: `contrast` is (regressors, centres, features).

    `inflation` is its slope's variance over that of a feature without gaps; infinite if it has no slope.
    """

    contrast: Floats
    inflation: Floats


class LocalSlopes:
    """The slope along sorted `x` at each centre, under a Gaussian kernel.

    `others` and the values come multiplied by `scale`, the root of each sample's weight. Centres where
    `others` leave no variation in `x`, or whose slope applies no further on than the last, are dropped.
    """

    def __init__(self, x: Floats, others: Floats, scale: Floats, centres: Floats, bandwidth: float) -> None:
        self.bandwidth = bandwidth
        step = bandwidth / STEPS_PER_BANDWIDTH
        levels, starts, step_of = np.unique(np.round((x - x[0]) / step), return_index=True, return_inverse=True)
        self._steps = [slice(start, stop) for start, stop in pairwise([*starts, len(x)])]
        self._design = np.column_stack([others, scale * (x - x.mean())])
        self._kernel = np.exp(-0.5 * ((x[0] + levels * step - centres[:, None]) / bandwidth) ** 2)

        by_step = np.stack([self._design[rows].T @ self._design[rows] for rows in self._steps])
        contrast = self._contrast(np.tensordot(by_step, self._kernel, (0, 1)))
        operator = self._kernel[:, step_of] * (self._design @ contrast).T
        # Where each slope really applies: uneven density and the edges pull it away from the centre.
        positions = x.mean() + operator @ (scale * (x - x.mean()) ** 2 / 2)
        kept = (contrast[-1] > 0) & (positions > x[0]) & (positions < x[-1])
        reached = np.maximum.accumulate(np.where(kept, positions, x[0]))
        kept[1:] &= positions[1:] > reached[:-1] + 1e-6 * bandwidth

        self.positions: Floats = positions[kept]
        # Times the values, these rows give the slopes of features without gaps.
        self.operator: Floats = operator[kept]
        self._kernel = self._kernel[kept]
        self.cells_per_feature = (len(levels) + len(centres)) * self._design.shape[1] ** 2 // 2

    @cached_property
    def _pairs(self) -> Floats:
        return pair_products(self._design)

    def _by_step(self, columns: Floats, values: Floats) -> Floats:
        return np.stack([columns[:, rows] @ values[rows] for rows in self._steps])

    @staticmethod
    def _contrast(gram: Floats) -> Floats:
        last = np.zeros(gram.shape[1:])
        last[-1] = 1.0
        return Cholesky(gram).solve(last)

    def with_gaps(self, mask: Floats) -> GapSlopes:
        moments = self._by_step(self._pairs, mask)
        contrast = self._contrast(unpack(np.tensordot(self._kernel, moments, 1)))
        meat = unpack(np.tensordot(self._kernel**2, moments, 1))
        variance = np.einsum("a...,a...->...", contrast, np.einsum("ab...,b...->a...", meat, contrast))
        inflation = ratio(variance, (self.operator**2).sum(axis=1, keepdims=True))
        return GapSlopes(contrast, np.where(inflation > 0, inflation, np.inf))

    def slopes(self, values: Floats, gaps: GapSlopes | None) -> Floats:
        """(centres, features)"""
        if gaps is None:
            return self.operator @ values
        moments = np.tensordot(self._kernel, self._by_step(self._design.T, values), 1)
        slopes: Floats = np.einsum("atp,tap->tp", gaps.contrast, moments)
        return slopes
