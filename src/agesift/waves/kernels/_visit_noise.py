"""The noise that samples of one subject share."""

from dataclasses import dataclass

import numpy as np

from agesift.stats._arrays import Floats, ratio, row_products
from agesift.stats._linear import Projector
from agesift.stats._subjects import Subjects


@dataclass(frozen=True)
class VisitCovariance:
    """The noise covariance of samples: their variances, and one entry for each pair from the same subject."""

    variances: Floats
    entries: Floats
    subjects: Subjects

    def times(self, matrix: Floats) -> Floats:
        """The entries off the diagonal, times a matrix."""
        product = np.zeros_like(matrix)
        start = 0
        for first, second in self.subjects.pairs:
            entries = self.entries[start : start + len(first), None]
            product[first] += entries * matrix[second]
            product[second] += entries * matrix[first]
            start += len(first)
        return product


def within_subject_covariance(
    products: Floats, counts: Floats, variances: Floats, model: Projector, subjects: Subjects
) -> VisitCovariance:
    """From the residuals' products over `subjects.pairs`, corrected for what fitting `model` took out."""
    if not subjects.repeated:
        return VisitCovariance(variances, products, subjects)
    everyone = np.arange(len(counts))
    first, second = (np.concatenate([everyone, *side]) for side in zip(*subjects.pairs, strict=True))
    both_measured = counts[first] * counts[second] / counts.max()
    seen = np.concatenate([variances * (1 - model.leverage), ratio(products, both_measured[len(counts) :])])
    basis, entries = model.basis, seen
    for _ in range(4):
        estimate = VisitCovariance(entries[: len(counts)], entries[len(counts) :], subjects)
        spread = estimate.variances[:, None] * basis + estimate.times(basis)
        half = spread - basis @ (basis.T @ spread) / 2
        entries = seen + row_products(basis[first], half[second]) + row_products(half[first], basis[second])
    return VisitCovariance(entries[: len(counts)], entries[len(counts) :], subjects)


def visit_floor_error(weights: Floats, relative_error: Floats, model: Projector, subjects: Subjects) -> Floats:
    """How uncertain the estimated variances of weighted sums of samples are, as a covariance.

    The more leverage a subject has, the less its residuals say of its own noise.
    """
    shares = subjects.totals(np.abs(weights).T) ** 2
    leverage = np.minimum(subjects.totals(model.leverage), 0.9)
    errors = shares * (np.hypot(relative_error[subjects.first_samples], leverage) / (1 - leverage))[:, None]
    covariance: Floats = errors.T @ errors
    return covariance
