"""What gaps add to the mean of the pooled statistic, whose form is made for features without any."""

import numpy as np

from agesift.stats._arrays import Floats, column_sums, ratio
from agesift.stats._linear import Cholesky
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._nested import Nested, NestedFit


class GapBias:
    """For the columns after a `null`, with these `weights`. `diagonal` is that of D in (5) of docs/method.md."""

    def __init__(self, models: Nested, null: int, weights: Floats, diagonal: Floats) -> None:
        self._null, self._weights, self._diagonal = null, weights, diagonal
        self._overlapping, self._tested = models.overlapping(null), models.widths[null] + np.arange(len(weights))
        self._whole_freedom = models.freedom(null)

    def _if_even(self, fit: NestedFit, freedom: Floats | None) -> Floats:
        """The form's trace on each feature's own residuals."""
        assert fit.factor is not None and fit.mask is not None
        first = fit.models.widths[self._null]
        kept = self._weights @ (fit.factor.remaining(first, first + len(self._weights)) - 1)
        whole, own = (np.ones(len(fit.mask)), fit.mask) if freedom is None else (self._whole_freedom, freedom)
        traces: Floats = kept + self._diagonal @ whole - self._diagonal @ own
        return traces

    def _from_uneven(self, fit: NestedFit, excesses: Floats) -> float:
        """Gaps shift the tested columns along the null's. That counts where a sample's variance has an excess."""
        assert fit.gram is not None
        overlapping, basis = self._overlapping, fit.models.basis
        columns = np.concatenate([overlapping, self._tested])
        factor = Cholesky(fit.gram[np.ix_(overlapping, overlapping)], scale=1.0)
        shifts = factor.solve(fit.gram[np.ix_(overlapping, self._tested)])
        weighted = shifts * self._weights[:, None]
        changes = np.concatenate([np.einsum("atp,btp->abp", shifts, weighted), -2 * weighted], axis=1)
        products = (basis[:, overlapping, None] * basis[:, None, columns]).reshape(len(basis), -1)
        return float(np.vdot(changes, products.T @ excesses))

    def of(self, fit: NestedFit, z: Floats) -> float:
        """Summed over the features, from their studentised residuals."""
        assert fit.mask is not None
        squares, df = np.square(z), fit.df(self._null)
        variances = ratio(column_sums(squares), df)
        # In a larger study, a feature's samples have about the same leverage.
        freedom = fit.freedom(self._null) if len(z) < tuning.FEW_UNITS else None
        kept = ratio(df, fit.counts) if freedom is None else freedom
        squares -= fit.mask * (kept * variances)
        # A residual's square holds the square of its freedom of its own sample's excess.
        squares *= ratio(1.0, np.maximum(kept**2, tuning.LEAST_SHARE))
        return float(self._if_even(fit, freedom) @ variances) + self._from_uneven(fit, squares)
