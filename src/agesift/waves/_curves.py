"""Each feature's fitted curve, at average covariates."""

import numpy as np
from scipy.special import betainc

from agesift._level import LEVEL
from agesift.stats._arrays import Flags, Floats, first_true, ratio
from agesift.stats._linear import DEPENDENT
from agesift.stats._splines import natural_spline
from agesift.waves._designs import CURVE, RICH
from agesift.waves._model import Chunk, Model


class Curves:
    """The spline of one of the nested models."""

    def __init__(self, model: Model, level: int) -> None:
        self._study = study = model.study
        self.level = level
        self.knots = model.rich_knots if self.level == RICH else model.knots
        nuisance = np.hstack([study.flat, study.own_lines])
        self._average, self._beyond_average = nuisance.mean(axis=0), nuisance - nuisance.mean(axis=0)
        design = np.hstack([nuisance, natural_spline(study.age, self.knots)]) * model.scales[:, None]
        lengths = np.maximum(np.linalg.norm(design, axis=0), np.finfo(float).tiny)
        # Times a fit's coefficients, this gives those of the intercept, the covariates, the own lines and the spline.
        self.to_design: Floats = (
            np.linalg.pinv(model.models.of(self.level).T @ (design / lengths), rcond=DEPENDENT**0.5) / lengths[:, None]
        )

    def readers(self, ages: Floats) -> Floats:
        """Times a fit's coefficients, these give its curve at the ages."""
        design: Floats = np.hstack([np.tile(self._average, (len(ages), 1)), natural_spline(ages, self.knots)])
        return design @ self.to_design

    def fitted(self, chunk: Chunk, ages: Floats) -> Floats:
        """Ages x features, with NaN beyond the ages at which a feature was measured."""
        fitted: Floats = self.readers(ages) @ chunk.fit.coefficients(self.level) + chunk.values.origin
        if (mask := chunk.values.mask) is not None:
            youngest, oldest = self._study.age[first_true(mask)], self._study.age[::-1][first_true(mask[::-1])]
            fitted[(ages[:, None] < youngest) | (ages[:, None] > oldest)] = np.nan
        return fitted

    def adjusted(self, chunk: Chunk, rows: "np.ndarray | slice" = slice(None)) -> Floats:
        """The values of some rows at average covariates, with NaN for gaps."""
        values, effects = chunk.values, self.to_design[: len(self._average)] @ chunk.fit.coefficients(self.level)
        adjusted: Floats = values.shifted[rows] + values.origin - self._beyond_average[rows] @ effects
        return adjusted if values.mask is None else np.where(values.mask[rows] > 0, adjusted, np.nan)


class BestCurves:
    """The tested spline, or the rich one for a feature that clearly needs it, as a sharp wave does."""

    def __init__(self, model: Model) -> None:
        self.plain, self.rich = Curves(model, CURVE), Curves(model, RICH)

    def needs_rich(self, chunk: Chunk) -> Flags:
        fit = chunk.fit
        added, df = np.maximum(fit.df(CURVE) - fit.df(RICH), 1), np.maximum(fit.df(RICH), 1)
        needs: Flags = betainc(df / 2, added / 2, ratio(fit.rss(RICH), fit.rss(CURVE))) <= LEVEL**2
        return needs

    def fitted(self, chunk: Chunk, ages: Floats) -> Floats:
        return np.where(self.needs_rich(chunk), self.rich.fitted(chunk, ages), self.plain.fitted(chunk, ages))

    def adjusted(self, chunk: Chunk, rows: "np.ndarray | slice" = slice(None)) -> Floats:
        return np.where(self.needs_rich(chunk), self.rich.adjusted(chunk, rows), self.plain.adjusted(chunk, rows))
