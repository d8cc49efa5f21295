"""Least squares for many features at once, under models that each hold the one before."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field

import numpy as np

from agesift.stats._arrays import Flags, Floats, Indices, Mask, column_squares, column_sums, product, ratio
from agesift.stats._linear import ROUNDING, Cholesky, Projector, in_general_position, orthonormal
from agesift.waves import _tuning as tuning

FITTED_EXACTLY = 1e-8
# Up to this width, all of a null's columns are worth following through a feature's gaps.
WIDEST_OVERLAP = 6


class Nested:
    """Model k spans the blocks up to k, which are the first `widths[k]` columns of the orthonormal `basis`."""

    def __init__(self, blocks: Sequence[Floats]) -> None:
        basis, self.widths = blocks[0][:, :0], []
        for block in blocks:
            if block.size:
                basis = np.hstack([basis, in_general_position(orthonormal(block, against=basis))])
            self.widths.append(basis.shape[1])
        self.basis = basis
        self._projector = Projector(basis)

    def of(self, model: int) -> Floats:
        return self.basis[:, : self.widths[model]]

    def between(self, null: int, model: int) -> Floats:
        return self.basis[:, self.widths[null] : self.widths[model]]

    def overlapping(self, null: int) -> Indices:
        """The null's columns that later ones overlap once there are gaps: of a wide null, its intercept and line."""
        if self.widths[null] <= WIDEST_OVERLAP:
            return np.arange(self.widths[null])
        return np.unique([0, *range(self.widths[min(null, 1)], self.widths[min(null, 2)])])

    def freedom(self, model: int) -> Floats:
        """One minus each sample's leverage; 0 for a sample that the model fits exactly."""
        freedom = 1 - np.square(self.of(model)).sum(axis=1)
        return np.where(freedom > FITTED_EXACTLY, freedom, 0.0)

    def fit(self, values: Floats, mask: Mask) -> "NestedFit":
        moments, total = self.basis.T @ values, column_squares(values)
        if mask is None:
            return NestedFit(self, values, None, moments, total, np.full(len(total), float(len(values))), None, None)
        gram = self._projector.gram(mask)
        factor = Cholesky(gram, scale=1.0)
        return NestedFit(self, values, mask, factor.whiten(moments), total, column_sums(mask), gram, factor)


@dataclass(frozen=True)
class NestedFit:
    """Each feature on its own samples. The squares of `scores` are what each column adds to those before it."""

    models: Nested
    values: Floats
    mask: Mask
    scores: Floats
    total: Floats
    counts: Floats
    # With gaps, the basis's Gram matrix on each feature's samples, and its factor.
    gram: Floats | None
    factor: Cholesky | None
    _shared: dict[Hashable, Floats] = field(default_factory=dict)

    def once(self, make: Callable[["NestedFit", int], Floats], model: int) -> Floats:
        """What several tests would each make of one model. It is read-only."""
        if (key := (make, self.models.widths[model])) not in self._shared:
            self._shared[key] = make(self, model)
            self._shared[key].flags.writeable = False
        return self._shared[key]

    def under(self, models: Nested) -> "NestedFit":
        """The same values' fit."""
        return self if models is self.models else models.fit(self.values, self.mask)

    def among(self, kept: Flags) -> "NestedFit":
        """That of some features."""
        if kept.all():
            return self
        mask = None if self.mask is None else self.mask.compress(kept, axis=1)
        return self.models.fit(self.values.compress(kept, axis=1), mask)

    def rss(self, model: int) -> Floats:
        """0 where the fit is perfect."""
        return self.once(NestedFit._rss, model)

    def _rss(self, model: int) -> Floats:
        rss = self.total - column_squares(self.scores[: self.models.widths[model]])
        return np.where(rss > ROUNDING * self.total, rss, 0.0)

    def df(self, model: int) -> Floats:
        width = self.models.widths[model]
        rank = width if self.factor is None else (~self.factor.dependent[:width]).sum(axis=0)
        # Rounding can let more columns pass for independent than a feature has values.
        df: Floats = np.maximum(self.counts - rank, 0.0)
        return df

    def freedom(self, model: int) -> Floats:
        """That of `Nested`, on each feature's own samples and 0 at its gaps. Without gaps, one column serves all."""
        return self.once(NestedFit._freedom, model)

    def _freedom(self, model: int) -> Floats:
        if self.factor is None or self.mask is None:
            return self.models.freedom(model)[:, None]
        basis = self.models.of(model)
        pairs = (basis[:, :, None] * basis[:, None]).reshape(len(basis), -1)
        freedom = 1 - pairs @ self.factor.inverse(basis.shape[1]).reshape(-1, pairs.shape[1]).T
        return np.where(freedom > FITTED_EXACTLY, freedom, 0.0) * self.mask

    def has_lone_value(self, model: int) -> Flags:
        """Whether gaps leave a value that the model fits all but exactly, so that nothing shows how noisy it is."""
        if self.mask is None:
            return np.zeros(len(self.total), dtype=bool)
        least = tuning.LEAST_SHARE * self.models.freedom(model)[:, None] * self.mask
        found: Flags = (self.freedom(model) < least).any(axis=0)
        return found

    def inverse_sd(self, model: int) -> Floats:
        return np.sqrt(ratio(self.df(model), self.rss(model)))

    def coefficients(self, model: int) -> Floats:
        return self.once(NestedFit._coefficients, model)

    def _coefficients(self, model: int) -> Floats:
        scores = self.scores[: self.models.widths[model]]
        return scores if self.factor is None else self.factor.unwhiten(scores)

    def residuals(self, model: int) -> Floats:
        """With 0 at the gaps."""
        return self.once(NestedFit._residuals, model)

    def squares(self, model: int) -> Floats:
        """Of the residuals."""
        return self.once(NestedFit._squares, model)

    def _squares(self, model: int) -> Floats:
        return np.square(self.residuals(model))

    def _residuals(self, model: int, rows: Indices | slice = slice(None)) -> Floats:
        residuals = product(self.models.of(model)[rows], self.coefficients(model))
        np.subtract(self.values[rows], residuals, out=residuals)
        if self.mask is not None:
            residuals *= self.mask[rows]
        return residuals

    def standardised(self, model: int, rows: Indices | slice = slice(None)) -> Floats:
        """The residuals in units of each feature's residual SD, as a fresh array."""
        residuals = self._residuals(model, rows)
        residuals *= self.inverse_sd(model)
        return residuals
