"""Fitted curves of the leading features, kept with the result so that it can be drawn without the cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from agesift._level import LEVEL
from agesift.cohort._cohort import Cohort
from agesift.stats._arrays import Floats, Indices, column_squares, ratio
from agesift.waves._curves import BestCurves
from agesift.waves._designs import CURVE
from agesift.waves._model import Model

MOST_CURVES = 60
MOST_WITH_DATA = 6
GRID_POINTS = 80


@dataclass(frozen=True)
class Trajectory:
    """One feature's values at average covariates, and its spline with a simultaneous 95% band."""

    feature: str
    ages: Floats
    values: Floats
    low: Floats
    high: Floats
    fit: Floats


@dataclass(frozen=True)
class Trajectories:
    """`curves` is features x `grid`, in residual SDs from each feature's mean. `positions` are their columns.

    The first `n_findings` are discoveries of the claim that the verdict makes.
    """

    grid: Floats
    positions: Indices
    curves: pd.DataFrame
    leading: list[Trajectory]
    n_findings: int


def fit_trajectories(cohort: Cohort, model: Model, ranked: Indices, n_findings: int) -> Trajectories:
    study, ranked = model.study, ranked[:MOST_CURVES]
    youngest, oldest = np.quantile(study.age, [0.005, 0.995])
    grid = np.linspace(youngest, oldest, GRID_POINTS)
    best, chunk = BestCurves(model), model.chunk(ranked)
    fit, fitted, values, is_rich = chunk.fit, best.fitted(chunk, grid), best.adjusted(chunk), best.needs_rich(chunk)

    leading = []
    for k in range(min(MOST_WITH_DATA, len(ranked))):
        spline, rows = best.rich if is_rich[k] else best.plain, ~np.isnan(values[:, k])
        basis, residuals, inverse_sd = (
            model.models.of(spline.level),
            fit.residuals(spline.level),
            fit.inverse_sd(spline.level),
        )
        solver = basis.T if rows.all() else np.linalg.pinv(basis * rows[:, None])
        leverage = np.einsum("ij,ji->i", basis, solver)
        errors = ratio(residuals[:, k], np.where(leverage < 1 - 1e-8, 1 - leverage, 0.0))
        # The larger of the sandwich variance and the model's.
        roots = study.units.totals((solver * errors).T), solver.T * ratio(1.0, inverse_sd[k])
        variance = np.max([column_squares(part @ spline.readers(grid).T) for part in roots], axis=0)
        size, df = len(spline.knots), np.clip(fit.df(spline.level)[k], 1, study.units.count - 1)
        reach = np.sqrt(variance * size * fdtri(size, df, 1 - LEVEL))
        curve, name = fitted[:, k], cohort.features[ranked[k]]
        own_ages = cohort.age[study.samples[rows]]
        leading.append(Trajectory(name, own_ages, values[rows, k], curve - reach, curve + reach, curve))
    curves = pd.DataFrame(fitted.T, index=cohort.features[ranked])
    centred = curves.sub(curves.mean(axis=1), axis=0).mul(fit.inverse_sd(CURVE), axis=0)
    return Trajectories(cohort.from_axis(grid), ranked, centred, leading, min(n_findings, len(ranked)))
