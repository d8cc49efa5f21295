"""Fitted curves of the leading features, kept with the result so that it can be drawn without the cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from agesift._level import LEVEL
from agesift.cohort._cohort import Cohort
from agesift.stats._arrays import Floats, Indices, column_squares, ratio
from agesift.stats._splines import natural_spline
from agesift.waves._model import CURVE, Model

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
    nuisance = np.hstack([study.flat, study.own_lines])
    design, average = np.hstack([nuisance, natural_spline(study.age, model.knots)]), nuisance.mean(axis=0)
    on_grid = np.hstack([np.tile(average, (len(grid), 1)), natural_spline(grid, model.knots)])

    chunk, basis = model.chunk(ranked), model.models.of(CURVE)
    fit, values = chunk.fit, chunk.values
    to_design = np.linalg.pinv(basis.T @ (design * model.scales[:, None]))
    coefficients = to_design @ fit.coefficients(CURVE)
    fitted = on_grid @ coefficients
    measured = np.ones(values.shifted.shape, dtype=bool) if values.mask is None else values.mask > 0
    ages = np.where(measured, study.age[:, None], np.nan)
    fitted[(grid[:, None] < np.nanmin(ages, axis=0)) | (grid[:, None] > np.nanmax(ages, axis=0))] = np.nan

    leading, residuals, inverse_sd = [], fit.residuals(CURVE), fit.inverse_sd(CURVE)
    for k in range(min(MOST_WITH_DATA, len(ranked))):
        rows = measured[:, k]
        solver = basis.T if rows.all() else np.linalg.pinv(basis * rows[:, None])
        leverage = np.einsum("ij,ji->i", basis, solver)
        errors = ratio(residuals[:, k], np.where(leverage < 1 - 1e-8, 1 - leverage, 0.0))
        # The larger of the sandwich variance and the model's.
        roots = study.units.totals((solver * errors).T), solver.T * ratio(1.0, inverse_sd[k])
        variance = np.max([column_squares(part @ (on_grid @ to_design).T) for part in roots], axis=0)
        size, df = len(model.knots), np.clip(fit.df(CURVE)[k], 1, study.units.count - 1)
        reach = np.sqrt(variance * size * fdtri(size, df, 1 - LEVEL))
        adjusted = values.shifted[:, k] + values.origin[k] - (nuisance - average) @ coefficients[: len(average), k]
        curve, name = fitted[:, k] + values.origin[k], cohort.features[ranked[k]]
        own_ages = cohort.age[study.samples[rows]]
        leading.append(Trajectory(name, own_ages, adjusted[rows], curve - reach, curve + reach, curve))
    curves = pd.DataFrame(fitted.T, index=cohort.features[ranked])
    centred = curves.sub(curves.mean(axis=1), axis=0).mul(inverse_sd, axis=0)
    return Trajectories(cohort.from_axis(grid), ranked, centred, leading, min(n_findings, len(ranked)))
