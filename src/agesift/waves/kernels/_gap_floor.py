"""The noise in local slopes that comes from features being noisier, or quieter, at the ages where they have gaps.

Gaps inflate a slope's variance. The mean inflation times the mean variance misses what the two have in common.
"""

from dataclasses import dataclass

import numpy as np

from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Floats, ratio, row_products
from agesift.stats._linear import DEPENDENT
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._local_slopes import Kernel
from agesift.waves.kernels._nested import Nested, NestedFit
from agesift.waves.kernels._weights import expected_squares

# From this many samples on, leverages hardly depend on just which others a feature lacks, which is costly to find.
OWN_LEVERAGES_BELOW = 150


@dataclass(frozen=True)
class GapSums(Additive):
    """Sums over features. `reliance` is slopes x steps of age, and the `squares` near each step have these `df`."""

    noise: Floats
    reliance: Floats
    squares: Floats
    df: Floats

    @property
    def excess(self) -> Floats:
        """The share by which each slope's noise exceeds what the features' common variances would give."""
        common = self.reliance @ ratio(self.squares, self.df)
        return ratio(self.noise - common, common)


class GapFloor:
    """For the rows of an `operator`, from the residuals of one of the nested `models`."""

    def __init__(self, kernel: Kernel, operator: Floats, models: Nested, model: int) -> None:
        # Half the slopes' bandwidth, or a noisy stretch of ages would be blurred away.
        self._steps, self._nearness = kernel.steps, kernel.between_steps**4
        self._weights, self._model = (self._steps @ operator.T**2).T, model
        self._sizes = self._near(np.ones((operator.shape[1], 1)))
        self._freedom = self._near(models.freedom(model)[:, None]) / self._sizes

    def _near(self, values: Floats) -> Floats:
        sums: Floats = self._nearness @ (self._steps @ values)
        return sums

    def sums(self, fit: NestedFit, residuals: Floats, inflation: Floats) -> GapSums:
        """From residuals in each feature's SDs. Those that are not used have zeros, and an `inflation` of 0."""
        counts = self._sizes if fit.mask is None else self._near(fit.mask)
        if len(residuals) < OWN_LEVERAGES_BELOW:
            df = self._near(fit.freedom(self._model))
        else:
            df = expected_squares(self._freedom, counts, self._sizes)
        squares, df = self._near(np.square(residuals)), df * inflation.any(axis=0)
        # A slope rests on the values at each age in inverse proportion to how many are left.
        scarcity = 1 / np.maximum(counts / self._sizes, 1 / tuning.MOST_INFLATION)
        parts = ratio(inflation, self._weights @ scarcity)
        noise = row_products(parts, self._weights @ (scarcity * squares / (df + DEPENDENT)))
        scarcity = np.broadcast_to(scarcity, squares.shape)
        return GapSums(noise, self._weights * (parts @ scarcity.T), squares.sum(axis=1), df.sum(axis=1))
