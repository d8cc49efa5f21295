"""Least squares with errors that are correlated within subjects: CR2, and Satterthwaite's degrees of freedom.

Bell and McCaffrey (2002), with the numbers of R's clubSandwich.
"""

import numpy as np
from scipy.sparse import csr_array

from agesift.stats._arrays import Floats, Indices, column_squares, ratio
from agesift.stats._linear import DEPENDENT, orthonormal
from agesift.stats._subjects import Subjects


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
        self.operator = basis @ directions

        self._adjusted = _unshrunk(basis, self.operator, Subjects(subjects)).T
        overlap = np.array([self._totals @ (basis * row[:, None]) for row in self._adjusted])
        sizes, shared = (self._totals @ self._adjusted.T**2).T, np.square(overlap).sum(axis=2)
        squares = (sizes**2 - 2 * sizes * shared).sum(axis=1) + np.square(overlap.swapaxes(1, 2) @ overlap).sum(
            axis=(1, 2)
        )
        self.df: Floats = ratio((sizes - shared).sum(axis=1) ** 2, squares)

    def residuals(self, values: Floats) -> Floats:
        residuals: Floats = values - self._basis @ (self._basis.T @ values)
        return residuals

    def scores(self, values: Floats) -> Floats:
        """Contrasts x subjects x features. Their products, summed over the subjects, are the estimates' covariances."""
        residuals = self.residuals(values)
        return np.array([self._totals @ (row[:, None] * residuals) for row in self._adjusted])

    def fit(self, values: Floats) -> Floats:
        """The estimates, their standard errors and their df: 3 x contrasts x features."""
        variances = column_squares(self.scores(values))
        found = np.array(
            [self.operator.T @ values, np.sqrt(variances), np.broadcast_to(self.df[:, None], variances.shape)]
        )
        noisy = variances > 1e-20 * column_squares(self.operator)[:, None] * column_squares(values)
        return np.where(noisy & (self._estimable & (self.df > 0))[:, None], found, np.nan)


def _unshrunk(basis: Floats, operator: Floats, subjects: Subjects) -> Floats:
    """Each subject's rows of an operator in the basis's span, times its (I - H)^(-1/2)."""
    adjusted, order = np.empty(operator.shape), np.argsort(subjects.codes, kind="stable")
    for size in np.unique(subjects.sizes):
        rows = order[subjects.sizes[subjects.codes[order]] == size].reshape(-1, size)
        vectors, singular, _ = np.linalg.svd(basis[rows], full_matrices=False)
        stretch = np.sqrt(ratio(1.0, np.where(singular**2 < 1 - 1e-8, 1 - singular**2, 0.0)))
        adjusted[rows] = (vectors * stretch[:, None]) @ (vectors.swapaxes(1, 2) @ operator[rows])
    return adjusted
