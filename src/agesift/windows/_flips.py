"""The windows' fits to flipped residuals, from sums over the stretches, without making the resampled cohorts.

With A the null's basis, b a feature's fit on it and u its flipped residuals, a resample is A (b - c beta) + c u. Here
beta is the fit of u, and c restores the residual sum of squares. Only the products of A and u change with the signs,
and one matrix product gives those of many resamples.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np

from agesift.stats._arrays import Floats, Indices, Mask, ratio
from agesift.stats._linear import ROUNDING, Projector, orthonormal, pair_products, unpack
from agesift.windows._least_squares import WindowFit, WindowModel, Windows

# With fewer samples to a stretch, making the resamples is quicker.
FEWEST_IN_A_STRETCH = 40
# The products of a stretch are made for so many samples at a time, which stay in the processor's cache.
BLOCK = 512
# Each resample costs a chunk as many calls, however few its features.
FEWEST_FEATURES = 48


class FlippedWindows:
    """`null` must span the `design` of the windows' model. `scales` are the roots of the samples' weights."""

    def __init__(self, windows: Windows, model: WindowModel, design: Floats, null: Floats, scales: Floats) -> None:
        self._model, self._edges, self._scales = model, windows.edges, scales[:, None]
        self._projector = Projector(orthonormal(null * self._scales))
        basis = self._projector.basis / self._scales
        self._to_design = (design * self._scales).T @ self._projector.basis
        self._columns = np.hstack([basis, basis * self._scales**2])
        self._pairs = pair_products(basis)

    def _by_stretch(self, weights: Floats, values: Floats) -> Floats:
        """Stretches x the rows of the weights x features."""
        return np.array([weights[:, start:stop] @ values[start:stop] for start, stop in pairwise(self._edges)])

    def _signed_sums(self, residuals: Floats, signs: Floats) -> Floats:
        """Resamples x columns x stretches x features."""
        sums = np.zeros((len(signs), self._columns.shape[1], len(self._edges) - 1, residuals.shape[1]))
        for stretch, (first, stop) in enumerate(pairwise(self._edges)):
            for rows in (slice(start, min(start + BLOCK, stop)) for start in range(first, stop, BLOCK)):
                products = self._columns[rows, :, None] * residuals[rows, None]
                found = signs[:, rows].astype(float) @ products.reshape(len(products), -1)
                sums[:, :, stretch] += found.reshape(len(signs), *products.shape[1:])
        return sums

    def fits(self, values: Floats, mask: Mask, draws: Sequence[Indices]) -> Iterator[WindowFit]:
        fit, ones = self._projector.fit(values * self._scales, mask), np.ones((len(values), 1))
        # What a perfect fit leaves is rounding error, which must not pass for data.
        residuals = fit.residuals() * (fit.rss > 0) / self._scales
        grams = unpack(self._by_stretch(self._pairs, ones if mask is None else mask))
        squares, of_windows = self._by_stretch(ones.T, np.square(residuals))[:, 0], self._model.grams(mask)
        for sums in self._signed_sums(residuals, np.array(draws, dtype=np.int8)):
            products, weighted = np.split(sums, 2)
            moments = weighted.sum(axis=1)
            flipped = moments if fit.gram is None else fit.gram.solve(moments)
            left = fit.rss - np.einsum("kj,kj->j", moments, flipped)
            factors = np.sqrt(ratio(fit.rss, np.where(left > ROUNDING * fit.rss, left, 0.0)))
            coefficients, noise = fit.coefficients - factors * flipped, factors * products
            on_basis = np.einsum("absj,bj->asj", grams, coefficients) + noise
            totals = np.einsum("asj,aj->sj", on_basis + noise, coefficients) + factors**2 * squares
            yield self._model.of_sums(np.tensordot(self._to_design, on_basis, 1), totals, of_windows)
