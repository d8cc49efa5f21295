"""Kernel-weighted slopes along one variable, as linear operators."""

from functools import cached_property

import numpy as np
from scipy.sparse import csr_array

from agesift.stats._arrays import Floats, Indices, ratio
from agesift.stats._linear import DEPENDENT, orthonormal

# The kernel is constant over steps this fine.
STEPS_PER_BANDWIDTH = 8


class Kernel:
    """A Gaussian kernel over sorted `x`, at `centres`."""

    def __init__(self, x: Floats, centres: Floats, bandwidth: float) -> None:
        self.x, self.bandwidth = x, bandwidth
        step = bandwidth / STEPS_PER_BANDWIDTH
        levels, step_of = np.unique(np.round((x - x[0]) / step), return_inverse=True)
        self.step_of: Indices = step_of
        self._step_ages, self._centres = x[0] + levels * step, centres

    @cached_property
    def steps(self) -> "csr_array[np.float64, tuple[int, int]]":
        """Adds up the samples of each step."""
        return csr_array((np.ones(len(self.x)), (self.step_of, np.arange(len(self.x)))))

    def _at(self, points: Floats) -> Floats:
        weights: Floats = np.exp(-0.5 * ((self._step_ages - points[:, None]) / self.bandwidth) ** 2)
        return weights

    @property
    def between_steps(self) -> Floats:
        return self._at(self._step_ages)

    def slopes(self, scales: Floats) -> tuple[Floats, Floats]:
        """Where each slope applies, and the matrix that gives the slopes from values that are multiplied by `scales`.

        Uneven density and the edges pull a slope away from its centre. One that applies no further on than the last is
        dropped.
        """
        x = self.x - self.x.mean()
        weights = self._at(self._centres)[:, self.step_of] * scales**2
        offsets = x - ratio(weights @ x, weights.sum(axis=1))[:, None]
        spreads = np.vecdot(weights, offsets**2)
        operator = weights * offsets * ratio(1.0, spreads)[:, None]
        positions = operator @ (x**2 / 2)
        kept = (spreads > DEPENDENT * (weights @ x**2)) & (positions > x[0]) & (positions < x[-1])
        reached = np.maximum.accumulate(np.where(kept, positions, x[0]))
        kept[1:] &= positions[1:] > reached[:-1] + 1e-6 * self.bandwidth
        return self.x.mean() + positions[kept], operator[kept] / scales


def adjusted(operator: Floats, line: Floats, nuisance: Floats, curvature: Floats) -> Floats:
    """The operator, applied once the effects of `nuisance` are taken out. They are fitted beside a line and a curve.

    `line` starts with the intercept. What could be either nuisance or curvature counts as nuisance.
    """
    if not nuisance.size:
        return operator
    straight = orthonormal(line)
    nuisance = orthonormal(nuisance, against=orthonormal(line[:, :1]))
    null = np.hstack([straight, nuisance])
    effects = np.linalg.pinv(null, rcond=DEPENDENT**0.5)[straight.shape[1] :]
    leak = (operator @ nuisance) @ effects
    curvature = orthonormal(curvature, against=straight) if curvature.size else curvature
    basis = orthonormal(null)
    left, singular, right = np.linalg.svd(curvature - basis @ (basis.T @ curvature), full_matrices=False)
    inverse = (right.T * ratio(singular**2 > DEPENDENT, singular)) @ left.T
    corrected: Floats = operator - leak + (leak @ curvature) @ inverse
    return corrected
