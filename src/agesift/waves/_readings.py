"""Linear readings of each feature, such as its local slopes, and each unit's part in their errors."""

from dataclasses import dataclass

import numpy as np

from agesift.stats._arrays import Floats, ratio
from agesift.waves._model import RICH, Chunk, Model


@dataclass(frozen=True)
class Read:
    """In residual SDs, features first. `residuals` and `influences` end in the samples, and `scores` in the units.

    A reading's variance is the sum of its squared scores, or by the model `variances` times that of its squared
    influences. Features without gaps share one matrix of influences.
    """

    estimates: Floats
    residuals: Floats
    influences: Floats
    scores: Floats
    variances: Floats
    df: Floats


class Readings:
    """The rows of `operator` times the weighted values. A gap takes the value of the feature's own rich spline."""

    def __init__(self, model: Model, operator: Floats) -> None:
        self._model, self._operator = model, operator
        self._on_basis, self._prior = operator @ model.models.basis, model.prior(model.models, RICH)
        self.most_df = float(np.median(model.unit_df(operator))) if model.study.units.repeated else np.inf
        # Related samples lose more to the fit than their own leverages say, so they get HC3 in place of HC2.
        self._stretch = ratio(1.0, model.models.freedom(RICH)) ** (1.0 if model.study.units.repeated else 0.5)

    def _influences(self, chunk: Chunk) -> Floats:
        fit, basis = chunk.fit, self._model.models.basis
        if fit.factor is None or fit.mask is None:
            return self._operator[None]
        gaps = 1 - fit.mask
        through_gaps = np.stack([fit.factor.solve((basis.T * row) @ gaps).T for row in self._operator], axis=1)
        influences: Floats = (through_gaps.reshape(-1, basis.shape[1]) @ basis.T).reshape(*through_gaps.shape[:2], -1)
        influences += self._operator
        influences *= fit.mask.T[:, None]
        return influences

    def of(self, chunk: Chunk) -> Read:
        fit, units = chunk.fit, self._model.study.units
        rss, df, inverse_sd = fit.rss(RICH), fit.df(RICH), chunk.usable * fit.inverse_sd(RICH)
        prior_rss, prior_df = self._prior.of_features(rss, df, chunk.means)
        estimates = self._on_basis @ fit.coefficients(RICH) + self._operator @ fit.residuals(RICH)
        influences, residuals = self._influences(chunk), (fit.residuals(RICH) * inverse_sd).T
        scores: Floats = influences * (residuals * self._stretch)[:, None]
        if units.repeated:
            scores = units.totals(scores.reshape(-1, len(units.codes)).T).T.reshape(*scores.shape[:2], -1)
        variances = ratio(rss + prior_rss, df + prior_df) * inverse_sd**2
        return Read(
            (estimates * inverse_sd).T,
            residuals,
            influences,
            scores,
            variances,
            np.minimum(df + prior_df, self.most_df),
        )


def guarded(plain: Floats, sandwich: Floats, model: Model) -> Floats:
    """The variance that (8) judges a reading by, from the model's and the sandwich's."""
    if model.study.units.repeated:
        return sandwich
    return np.maximum(plain, (1 - model.share) * plain + model.share * sandwich)
