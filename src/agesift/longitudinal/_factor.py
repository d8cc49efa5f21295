"""One factor behind the markers' slopes: slope = mean + loading x factor + the marker's own part + noise."""

from dataclasses import dataclass

import numpy as np

from agesift.stats._arrays import Floats, ratio
from agesift.stats._own_slopes import OwnSlopes
from agesift.stats._subjects import Subjects

ITERATIONS = 200
# No marker's slope is taken to be explained further than this share of its variance.
MOST_EXPLAINED = 0.98
# Residuals must have this many degrees of freedom before a visit's noise can be told from a slope.
FEWEST_RESIDUAL_DF = 15
# A loading's sampling variance against that for plain correlations: the noise that is subtracted is estimated too.
LOADING_NOISE = 2.0
SOLVED_CELLS = 4_000_000


@dataclass(frozen=True)
class PaceModel:
    """`noise` is the covariance of one visit's errors, and `own` the variance of each marker's own slope.

    `sd` is the factor's SD in years per year: how far it moves a person along the mean slopes. `aligned` is an
    unbiased estimate of its square if the loadings follow the mean slopes.
    """

    means: Floats
    loadings: Floats
    own: Floats
    noise: Floats
    sd: float
    aligned: float
    separates_noise: bool

    @classmethod
    def fit(cls, data: OwnSlopes, subjects: Subjects, counts: Floats) -> "PaceModel":
        """`counts` says how often each subject is in the resample."""
        typical = np.median(data.spreads[data.spreads > 0])
        # A short follow-up gives a wild slope, which must not swamp the moments.
        weights, counts = data.spreads / (data.spreads + typical), counts[:, None]

        def mean_products(values: Floats) -> Floats:
            return ratio((counts * weights * values).T @ (weights * values), (counts * weights).T @ weights)

        means = ratio((counts * weights * data.slopes).sum(axis=0), (counts * weights).sum(axis=0))
        total, exposure = mean_products(data.slopes - means), mean_products(np.sqrt(ratio(1.0, data.spreads)))
        roots, df = np.sqrt(data.df), (counts * data.df).sum(axis=0)
        separates = bool(np.median(data.df.sum(axis=0)) >= FEWEST_RESIDUAL_DF)
        noise = (
            ratio((counts[subjects.codes] * data.residuals).T @ data.residuals, (counts * roots).T @ roots) * separates
        )
        lasting, sds = total - noise * exposure, np.sqrt(np.diag(total))
        shared = ratio(lasting - np.diag(np.diag(lasting)), np.outer(sds, sds))
        direction = ratio(means, sds)
        aligned = float(ratio(direction @ shared @ direction, (direction @ direction) ** 2 - (direction**4).sum()))
        n_effective = float(np.mean((counts * weights).sum(axis=0) ** 2 / ((counts * weights**2).sum(axis=0) + 1e-300)))
        # An estimate under its own standard error says nothing of the direction, which the mean slopes still give.
        least = float(ratio(np.sqrt(2 / n_effective), direction @ direction))
        loadings = _shrunken(_one_factor(shared, direction), np.sqrt(max(aligned, least)) * direction, n_effective)
        unexplained = (1 - loadings**2) * sds**2
        along = float(ratio((direction / (1 - loadings**2)) @ loadings, (direction / (1 - loadings**2)) @ direction))

        # What is not the factor's is noise, as far as the residuals say so, and otherwise the marker's own.
        visit = np.where(separates & (df > 0), np.diag(noise), ratio(unexplained, np.diag(exposure)))
        own = np.maximum(unexplained - visit * np.diag(exposure), 1e-3 * unexplained)
        correlations = ratio(noise, np.sqrt(np.outer(np.diag(noise), np.diag(noise))))
        values, vectors = np.linalg.eigh(correlations * (df.min() / (df.min() + 2 * len(means))))
        positive = (vectors * np.maximum(values, 0)) @ vectors.T
        np.fill_diagonal(positive, np.maximum(np.diag(positive), 1.0))
        return cls(
            means=means,
            loadings=np.copysign(1, along) * loadings * sds,
            own=own + (sds == 0),
            noise=positive * np.sqrt(np.outer(visit, visit)),
            sd=abs(along),
            aligned=aligned,
            separates_noise=separates,
        )

    def predict(self, data: OwnSlopes) -> tuple[Floats, Floats]:
        """Each subject's best linear prediction of the factor, and the share of its variance that this explains."""
        p, scales = len(self.means), np.sqrt(ratio(1.0, data.spreads))
        loadings, weights = self.loadings * (scales > 0), np.empty(scales.shape)
        step = max(SOLVED_CELLS // p**2, 1)
        for rows in (slice(start, start + step) for start in range(0, len(scales), step)):
            errors = scales[rows, :, None] * self.noise * scales[rows, None, :] + np.diag(self.own)
            weights[rows] = np.linalg.solve(errors, loadings[rows, :, None])[..., 0]
        information = (weights * loadings).sum(axis=1)
        return (weights * (data.slopes - self.means)).sum(axis=1) / (1 + information), information / (1 + information)


def _one_factor(shared: Floats, start: Floats) -> Floats:
    """Loadings whose products best match the correlations off the diagonal, by damped least squares."""
    loadings = 0.5 * ratio(start, np.abs(start).max())
    for _ in range(ITERATIONS):
        fitted = ratio(shared @ loadings, loadings @ loadings - loadings**2 + 1e-12)
        loadings = np.clip((loadings + fitted) / 2, -(MOST_EXPLAINED**0.5), MOST_EXPLAINED**0.5)
    return loadings


def _shrunken(loadings: Floats, expected: Floats, n_subjects: float) -> Floats:
    """Towards loadings that follow the mean slopes, as far as noise explains the distance (James and Stein)."""
    away = np.copysign(1, loadings @ expected) * loadings - expected
    noise = LOADING_NOISE * len(loadings) / (n_subjects * max(float(loadings @ loadings), 1e-12))
    shrunken: Floats = expected + away * max(1 - float(ratio(noise, away @ away)), 0.0)
    return np.clip(shrunken, -(MOST_EXPLAINED**0.5), MOST_EXPLAINED**0.5)
