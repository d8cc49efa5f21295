"""The noise that a study would have on the scale on which its features are straight."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache, partial

import numpy as np
import pandas as pd
from scipy.special import chdtrc, ndtri

from agesift._level import LEVEL
from agesift.cohort._design import split
from agesift.stats._arrays import Floats
from agesift.waves import _tuning as tuning
from agesift.waves._model import Model
from agesift.waves._study import Study
from agesift.waves.kernels._nested import Nested
from agesift.waves.kernels._straighten import SD_RATIO, Straightener

# The skews that are tried, which reach a skewness of 4.
SKEWS = np.array([0.25, 0.4, 0.55, 0.7, 0.85])
# Likewise how far a detection limit varies from value to value, in noise SDs.
SOFTNESSES = np.array([0.01, 0.3, 0.6, 1.0, 1.5, 2.2])


def _sds(study: Study, trial: Floats, skew: float, softness: float | None) -> Floats:
    """Straightening pulls the samples' SDs towards those that it is given, so two steps are extrapolated (Aitken)."""
    even, everything = np.zeros(len(study.age)), np.arange(trial.shape[1])

    def step(logs: Floats) -> Floats:
        straight = Straightener(study.null, np.exp(logs), skew, softness)(trial)
        own = replace(study, values=partial(np.take, straight, axis=1), pilot=everything, n_features=len(everything))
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


def _shared_bends(straight: Floats, design: Floats) -> Floats:
    """z-values of the parabola and the cubic in their fitted values that weak, middling and strong features share."""
    loaded, models = split(straight, may_have_gaps=True), Nested([design])
    fit = models.fit(loaded.shifted, loaded.mask)
    fitted, noise = models.basis @ (fit.coefficients(0) * fit.inverse_sd(0)), fit.standardised(0)
    fitted -= fitted.mean(axis=0)
    thirds, z = np.array_split(np.argsort(fitted.std(axis=0)), 3), []
    for power in (fitted * fitted, fitted * fitted * fitted):
        bends = power - models.basis @ (models.basis.T @ power)
        scores = np.einsum("ij,ij->j", bends, noise) / np.sqrt(np.square(bends).sum(axis=0) + np.finfo(float).tiny)
        z += [scores[third].sum() / np.sqrt(len(third)) for third in thirds]
    return np.array(z)


def _misfit(straighten: Callable[[Floats], Floats], study: Study, trial: Floats) -> float:
    """The p-value of the bends that a straightening leaves."""
    bends = _shared_bends(straighten(trial), study.null)
    return float(chdtrc(len(bends), bends @ bends))


def _skew(study: Study, trial: Floats, sds: Floats, softness: float | None) -> tuple[float, float]:
    """The wrong skew bends all features alike. This is the one that bends them least, if Gaussian noise does.

    With the p-value of the bends that are left.
    """
    best, fit = 0.0, _misfit(Straightener(study.null, sds, 0.0, softness), study, trial)
    if fit > LEVEL:
        return best, fit
    for side in (SKEWS, -SKEWS):
        for skew in side[: 0 if best else None]:
            if (own := _misfit(Straightener(study.null, sds, skew, softness), study, trial)) <= fit:
                break
            best, fit = float(skew), own
    return best, fit


def _softness(study: Study, trial: Floats, sds: Floats) -> float:
    """The one that leaves the features the least bend in common, by a walk from the middle."""

    @cache
    def bend(k: int) -> float:
        bends = _shared_bends(Straightener(study.null, sds, 0.0, SOFTNESSES[k])(trial), study.null)
        return float(bends @ bends)

    best = (len(SOFTNESSES) - 1) // 2
    for step in (1, -1):
        while 0 <= best + step < len(SOFTNESSES) and bend(best + step) < bend(best):
            best += step
    return float(SOFTNESSES[best])


def _above_background(straighten: Straightener, values: Floats) -> Floats:
    return straighten(np.maximum(values, pd.DataFrame(values).median().to_numpy()))


def _leans_on_a_floor(trial: Floats) -> bool:
    """Whether most features' values are skewed to the right."""
    skews = pd.DataFrame(trial).skew().dropna()
    return bool(np.sign(skews).sum() > -ndtri(LEVEL**2) * np.sqrt(len(skews)))


def fitted_straightener(study: Study, trial: Floats, *, gaps_are_low: bool) -> Callable[[Floats], Floats]:
    """From the values of some features."""
    softness = float(SOFTNESSES[(len(SOFTNESSES) - 1) // 2]) if gaps_are_low else None
    sds = _sds(study, trial, 0.0, softness)
    if trial.shape[1] < tuning.MANY_FEATURES:
        return Straightener(study.null, sds, 0.0, softness)
    if gaps_are_low and (found := _softness(study, trial, sds)) != softness:
        softness, sds = found, _sds(study, trial, 0.0, found)
    skew, fit = _skew(study, trial, sds, softness)
    if skew < 0 and fit <= LEVEL and _leans_on_a_floor(trial):
        # Low values may be an assay's background, whose ranks say nothing.
        censoring = partial(_above_background, Straightener(study.null, sds, 0.0, softness))
        if _misfit(censoring, study, trial) > fit:
            return censoring
    return Straightener(study.null, _sds(study, trial, skew, softness) if skew else sds, skew, softness)
