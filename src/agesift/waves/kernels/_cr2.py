"""Least squares with errors that are correlated within subjects: CR2, and Satterthwaite's degrees of freedom.

Bell and McCaffrey (2002), with the numbers of R's clubSandwich.
"""

import numpy as np
from scipy.sparse import csr_array

from agesift.stats._arrays import Floats, Indices, column_squares, ratio
from agesift.stats._linear import DEPENDENT, orthonormal


class ClusteredContrasts:
    """For contrasts x columns of a design. One that the design cannot estimate gives NaN."""

    def __init__(self, design: Floats, contrasts: Floats, subjects: Indices) -> None:
        n = len(design)
        self._basis = basis = orthonormal(design)
        self._totals = csr_array((np.ones(n), (subjects, np.arange(n))))
        lengths = np.sqrt(column_squares(design))
        in_basis, wanted = basis.T @ ratio(design, lengths), ratio(contrasts, lengths).T
        directions = np.linalg.lstsq(in_basis.T, wanted)[0]
        missed = column_squares(in_basis.T @ directions - wanted) > DEPENDENT * column_squares(wanted)
        self._estimable = ~missed & ~(contrasts[:, lengths == 0] != 0).any(axis=1)
        self._operator = basis @ directions

        # Each subject's (I - H)^(-1/2), by way of its small Gram matrix.
        grams = np.stack([self._totals @ (basis * column[:, None]) for column in basis.T], axis=1)
        leverages, vectors = np.linalg.eigh(grams)
        stretch = np.sqrt(ratio(1.0, np.where(leverages < 1 - 1e-8, 1 - leverages, 0.0)))
        own = (vectors * stretch[:, None, :]) @ (vectors.swapaxes(1, 2) @ directions)
        self._adjusted = np.einsum("nq,nqc->cn", basis, own[subjects])
        overlap = (grams @ own).transpose(2, 0, 1)
        sizes, shared = (self._totals @ self._adjusted.T**2).T, np.square(overlap).sum(axis=2)
        squares = (sizes**2 - 2 * sizes * shared).sum(axis=1) + np.square(overlap.swapaxes(1, 2) @ overlap).sum(
            axis=(1, 2)
        )
        self.df: Floats = ratio((sizes - shared).sum(axis=1) ** 2, squares)

    def fit(self, values: Floats) -> Floats:
        """The estimates, their standard errors and their df: 3 x contrasts x features."""
        residuals = values - self._basis @ (self._basis.T @ values)
        variances = np.array([column_squares(self._totals @ (row[:, None] * residuals)) for row in self._adjusted])
        found = np.array(
            [self._operator.T @ values, np.sqrt(variances), np.broadcast_to(self.df[:, None], variances.shape)]
        )
        noisy = variances > 1e-20 * column_squares(self._operator)[:, None] * column_squares(values)
        return np.where(noisy & (self._estimable & (self.df > 0))[:, None], found, np.nan)
