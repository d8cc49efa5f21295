"""Fitted curves of the leading features, kept with the result so that it can be drawn without the cohort."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy.special import fdtri

from agesift.cohort._design import load
from agesift.stats._arrays import Floats, Indices, column_squares, ratio
from agesift.stats._splines import natural_spline
from agesift.waves._model import Model

MOST_CURVES = 60
MOST_WITH_DATA = 6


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
    """`curves` is features x `grid`, in residual SDs from each feature's mean. `positions` are their columns."""

    grid: Floats
    positions: Indices
    curves: pd.DataFrame
    leading: list[Trajectory]


def fit_trajectories(model: Model, ranked: Indices) -> Trajectories:
    cohort, ranked = model.cohort, ranked[:MOST_CURVES]
    youngest, oldest = np.quantile(cohort.age, [0.005, 0.995])
    grid = np.linspace(youngest, oldest, 80)
    design = np.hstack([model.covariates, model.spline])
    n_covariates = model.covariates.shape[1]
    average = np.tile(model.covariates.mean(axis=0), (len(grid), 1))
    on_grid = np.hstack([average, natural_spline(grid, model.knots)])

    values = load(cohort, ranked)
    chunk = model.screen(values)
    smooth = model.weighted(design)
    to_design = np.linalg.pinv(smooth.basis.T @ (design * model.scales[:, None]))
    fit = smooth.fit(chunk.weighted, chunk.mask)
    coefficients = to_design @ fit.coefficients
    fitted = on_grid @ coefficients
    measured = np.ones(chunk.weighted.shape, dtype=bool) if chunk.mask is None else chunk.mask > 0
    ages = np.where(measured, cohort.age[:, None], np.nan)
    fitted[(grid[:, None] < np.nanmin(ages, axis=0)) | (grid[:, None] > np.nanmax(ages, axis=0))] = np.nan

    leading, residuals = [], fit.residuals()
    for k in range(min(MOST_WITH_DATA, len(ranked))):
        rows = measured[:, k]
        solver = np.linalg.pinv(smooth.basis * rows[:, None])
        leverage = np.einsum("ij,ji->i", smooth.basis, solver)
        errors = ratio(residuals[:, k], np.where(leverage < 1 - 1e-8, 1 - leverage, 0.0))
        influence = cohort.subjects.totals((solver * errors).T)
        # The larger of the sandwich variance and the model's.
        roots = influence, solver.T * np.sqrt(ratio(fit.rss[k], fit.df[k]))
        reader = on_grid @ to_design
        variance = np.max([column_squares(part @ reader.T) for part in roots], axis=0)
        size = len(model.knots)
        reach = np.sqrt(variance * size * fdtri(size, np.clip(fit.df[k], 1, cohort.subjects.count - 1), 0.95))
        shift = (model.covariates - average[0]) @ coefficients[:n_covariates, k]
        adjusted = chunk.weighted[:, k] / model.scales - shift + values.origin[k]
        curve = fitted[:, k] + values.origin[k]
        name = cohort.features[ranked[k]]
        leading.append(Trajectory(name, cohort.age[rows], adjusted[rows], curve - reach, curve + reach, curve))
    curves = pd.DataFrame(fitted.T, index=cohort.features[ranked])
    return Trajectories(grid, ranked, curves.sub(curves.mean(axis=1), axis=0).mul(fit.inverse_sd, axis=0), leading)
