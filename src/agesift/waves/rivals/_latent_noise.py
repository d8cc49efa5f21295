"""The noise that a study would have on the scale on which its features are straight."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from agesift._level import LEVEL
from agesift.cohort._design import split
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Floats, column_squares
from agesift.waves import _tuning as tuning
from agesift.waves._model import Model
from agesift.waves._study import Study
from agesift.waves.kernels._nested import Nested
from agesift.waves.kernels._straighten import SD_RATIO, Straightener

# The skews that are tried, which reach a skewness of 4.
SKEWS = np.array([0.25, 0.4, 0.55, 0.7, 0.85])
# Likewise how far a detection limit varies from value to value, in noise SDs.
SOFTNESSES = np.array([0.01, 0.3, 0.6, 1.0, 1.5, 2.2])


def _bends(straight: Floats, models: Nested) -> Floats:
    """For each feature: the SD of its fitted values, and z-values of a parabola and a cubic in them."""
    loaded = split(straight, may_have_gaps=True)
    fit = models.fit(loaded.shifted, loaded.mask)
    fitted, noise = models.basis @ (fit.coefficients(0) * fit.inverse_sd(0)), fit.standardised(0)
    fitted -= fitted.mean(axis=0)
    found = [fitted.std(axis=0)]
    for power in (fitted * fitted, fitted * fitted * fitted):
        bends = power - models.basis @ (models.basis.T @ power)
        found.append(np.einsum("ij,ij->j", bends, noise) / np.sqrt(column_squares(bends) + np.finfo(float).tiny))
    return np.array(found)


@dataclass(frozen=True)
class _Trial:
    """The `values` of some of a study's features, on which the settings are tried."""

    study: Study
    values: Floats
    runner: Runner

    def sds(self, skew: float, softness: float | None) -> Floats:
        """Straightening pulls the samples' SDs towards those it is given, so two steps are extrapolated (Aitken)."""
        study, everything = self.study, np.arange(self.values.shape[1])
        even = np.zeros(len(study.age))

        def step(logs: Floats) -> Floats:
            straight = self.runner.over_columns(Straightener(study.null, np.exp(logs), skew, softness), self.values)
            own = replace(
                study, values=partial(np.take, straight, axis=1), pilot=everything, n_features=len(everything)
            )
            moves: Floats = -np.log(Model(replace(own, weights=None)).scales) - logs
            centred: Floats = moves - moves.mean()
            return centred

        first = even if study.is_averaged else step(even)
        # These would nearly all fall into one of the straightener's classes.
        if first.std() < np.log(SD_RATIO) / 4:
            return np.exp(first)
        second = step(first)
        logs: Floats = first + second / max(1 - float(second @ first / (first @ first)), tuning.LEAST_SHARE)
        return np.exp(logs)

    def shared_bends(self, straighten: Callable[[Floats], Floats]) -> Floats:
        """z-values of the parabola and the cubic that weak, middling and strong features share."""
        models = Nested([self.study.null])
        strengths, *powers = self.runner.over_columns(lambda some: _bends(straighten(some), models), self.values)
        thirds = np.array_split(np.argsort(strengths), 3)
        return np.array([z[third].sum() / np.sqrt(len(third)) for z in powers for third in thirds])

    def misfit(self, straighten: Callable[[Floats], Floats]) -> float:
        """The p-value of the bends that a straightening leaves."""
        bends = self.shared_bends(straighten)
        return float(chdtrc(len(bends), bends @ bends))

    def skew(self, sds: Floats, softness: float | None) -> tuple[float, float]:
        """The wrong skew bends all features alike. This is the one that bends them least, if Gaussian noise does.

        With the p-value of the bends that are left.
        """
        best, fit = 0.0, self.misfit(Straightener(self.study.null, sds, 0.0, softness))
        if fit > LEVEL:
            return best, fit
        for side in (SKEWS, -SKEWS):
            for skew in side[: 0 if best else None]:
                if (own := self.misfit(Straightener(self.study.null, sds, skew, softness))) <= fit:
                    break
                best, fit = float(skew), own
        return best, fit

    def softness(self, sds: Floats) -> float:
        """The one that leaves the features the least bend in common, by a walk from the middle."""

        @cache
        def bend(k: int) -> float:
            bends = self.shared_bends(Straightener(self.study.null, sds, 0.0, SOFTNESSES[k]))
            return float(bends @ bends)

        best = (len(SOFTNESSES) - 1) // 2
        for step in (1, -1):
            while 0 <= best + step < len(SOFTNESSES) and bend(best + step) < bend(best):
                best += step
        return float(SOFTNESSES[best])

    @property
    def leans_on_a_floor(self) -> bool:
        """Whether most features' values are skewed to the right."""
        skews = pd.DataFrame(self.values).skew().dropna()
        return bool(np.sign(skews).sum() > -ndtri(LEVEL**2) * np.sqrt(len(skews)))


def _above_background(straighten: Straightener, values: Floats) -> Floats:
    return straighten(np.maximum(values, pd.DataFrame(values).median().to_numpy()))


def fitted_straightener(
    study: Study, values: Floats, runner: Runner, *, gaps_are_low: bool
) -> Callable[[Floats], Floats]:
    """From the values of some features."""
    trial = _Trial(study, values, runner)
    softness = float(SOFTNESSES[(len(SOFTNESSES) - 1) // 2]) if gaps_are_low else None
    sds = trial.sds(0.0, softness)
    if values.shape[1] < tuning.MANY_FEATURES:
        return Straightener(study.null, sds, 0.0, softness)
    if gaps_are_low and (found := trial.softness(sds)) != softness:
        softness, sds = found, trial.sds(0.0, found)
    skew, fit = trial.skew(sds, softness)
    if skew < 0 and fit <= LEVEL and trial.leans_on_a_floor:
        # Low values may be an assay's background, whose ranks say nothing.
        censoring = partial(_above_background, Straightener(study.null, sds, 0.0, softness))
        if trial.misfit(censoring) > fit:
            return censoring
    return Straightener(study.null, trial.sds(skew, softness) if skew else sds, skew, softness)
