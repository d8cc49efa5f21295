"""The samples' scores on the noise factors, which must not bring a curve of their own into every feature."""

import numpy as np

from agesift.stats._arrays import Floats, ratio
from agesift.waves import _tuning as tuning
from agesift.waves.kernels._nested import NestedFit


def _line_precisions(fit: NestedFit, null: int, lines: int) -> Floats:
    """That of each feature's slopes, over what it would be without gaps."""
    assert fit.factor is not None
    first, width = fit.models.widths[null], fit.models.widths[lines]
    return fit.factor.remaining(first, width).prod(axis=0) * ~fit.factor.dependent[first:width].any(axis=0)


def spanning_alike(fit: NestedFit, null: int, line: int) -> NestedFit:
    """That of the features whose values span the ages about as well as any.

    A line through part of the ages takes another share of a factor, which would put a kink into its scores.
    """
    if fit.mask is None:
        return fit
    spans = _line_precisions(fit, null, line) * len(fit.values) / fit.counts
    return fit.among(spans >= tuning.ALIKE_SPAN * min(spans.max(initial=0.0), 1.0))


def _scores_with_gaps(fit: NestedFit, null: int, lines: int, inverse_sd: Floats, loadings: Floats) -> Floats:
    """Each sample's scores come from the features that it has, beyond their lines; the lines' part is common to all.

    A whole spline of each feature would not do. Gaps can make it wild, and alike in all that lack the same samples.
    """
    assert fit.mask is not None
    # Gaps shrink a loading by their share.
    whole = loadings * (len(fit.values) / fit.counts)[:, None]
    weighted, overlaps = whole * _line_precisions(fit, null, lines)[:, None], whole.T @ loadings
    own = ratio(
        fit.standardised(lines) @ (whole * ratio(inverse_sd, fit.inverse_sd(lines))[:, None]), fit.mask @ whole**2
    )
    # With the same mixture of the factors in both parts.
    mixing = np.linalg.pinv(whole.T @ weighted, hermitian=True) @ (overlaps / np.diag(overlaps))
    scores: Floats = own + fit.models.of(lines) @ ((fit.coefficients(lines) * inverse_sd) @ weighted @ mixing)
    return scores


def factor_scores(fit: NestedFit, null: int, lines: int, model: int, loadings: Floats, reliabilities: Floats) -> Floats:
    """The values times the loadings of the factors in the noise that the last model leaves: (samples, factors)."""
    if not loadings.size:
        return np.empty((len(fit.values), 0))
    inverse_sd, basis = fit.inverse_sd(model), fit.models.of(model)
    scores: Floats
    if fit.mask is None:
        scores = fit.values @ (loadings * inverse_sd[:, None])
    else:
        # A spline through a few values can leave next to nothing by chance.
        inverse_sd = np.where(fit.df(model) >= tuning.PRIOR_RESIDUALS, inverse_sd, fit.inverse_sd(lines))
        scores = _scores_with_gaps(fit, null, lines, inverse_sd, loadings)
    corrected: Floats = scores + basis @ (basis.T @ scores) * (1 / reliabilities - 1)
    return corrected
