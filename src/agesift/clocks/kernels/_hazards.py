"""Survival models with many predictors and a ridge penalty: Cox's, and two on Gompertz's law.

A likelihood maps the linear predictor and its own further parameters to its logarithm and the gradients in both.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.optimize import minimize
from scipy.special import exp1, exprel

from agesift.clocks.kernels._risk_sets import RiskSets
from agesift.stats._arrays import Flags, Floats, Indices, column_squares

Likelihood = Callable[[Floats, Floats], tuple[float, Floats, Floats]]

# In units of about one standard error: the gradient at which to stop, roughly or precisely, and past which it failed.
ROUGH, PRECISE, FAILED = 1e-2, 1e-7, 1e-2
PENALTY_RATIO = 3.0
# The search ends after this many penalties without a gain.
PATIENCE = 2
# Keeps a wild trial step finite, so that the line search can turn back.
LARGEST_EXPONENT = 200.0


@dataclass(frozen=True)
class Maximum:
    coefficients: Floats
    further: Floats
    converged: bool


def maximise(
    likelihood: Likelihood,
    scores: Floats,
    n_events: int,
    penalty: float,
    further: Floats,
    start: Floats | None = None,
    tolerance: float = PRECISE,
) -> Maximum:
    """`scores` are uncorrelated, which makes the curvature nearly diagonal, and known."""
    width = scores.shape[1]
    curvature = np.append(n_events * column_squares(scores) / len(scores) + penalty, np.full(len(further), n_events))
    units = 1 / np.sqrt(curvature)

    def objective(position: Floats) -> tuple[float, Floats]:
        coefficients, others = np.split(position * units, [width])
        value, by_row, by_other = likelihood(scores @ coefficients, others)
        gradient = np.append(by_row @ scores - penalty * coefficients, by_other)
        return float(penalty * (coefficients @ coefficients) / 2 - value), -gradient * units

    position = np.append(np.zeros(width) if start is None else start, further) / units
    found = minimize(objective, position, jac=True, method="L-BFGS-B", options={"gtol": tolerance, "ftol": 1e-15})
    coefficients, others = np.split(found.x * units, [width])
    return Maximum(coefficients, others, bool(np.abs(found.jac).max() <= FAILED))


def cox_likelihood(sets: RiskSets) -> Likelihood:
    return lambda predictor, further: (*sets.log_likelihood(predictor), further)


def cox_penalty(scores: Floats, entry: Floats, exit: Floats, event: Flags, folds: Indices) -> float:
    """The ridge penalty with the best cross-validated partial likelihood (Verweij and van Houwelingen 1993)."""
    everyone, kept = RiskSets(entry, exit, event), [folds != fold for fold in range(folds.max() + 1)]
    # A held-out row is at risk for no time, which spares a copy of the scores.
    trained = [RiskSets(entry, np.where(rows, exit, entry), event) for rows in kept]
    n_events, fits = int(event.sum()), np.zeros((len(kept), scores.shape[1]))
    penalty = 30 * n_events * float(column_squares(scores).max()) / len(scores)
    best, stale = (-np.inf, penalty), 0
    while penalty > 1e-3 * n_events and stale < PATIENCE:
        value = 0.0
        for fold, sets in enumerate(trained):
            found = maximise(cox_likelihood(sets), scores, n_events, penalty, np.empty(0), fits[fold], ROUGH)
            fits[fold], predictor = found.coefficients, scores @ found.coefficients
            value += everyone.log_likelihood(predictor)[0] - sets.log_likelihood(predictor)[0]
        best, stale = ((value, penalty), 0) if value > best[0] else (best, stale + 1)
        penalty /= PENALTY_RATIO
    return best[1]


def _gompertz(log_start: Floats, shape: float, length: Floats, event: Flags) -> tuple[float, Floats, Floats, Floats]:
    """For a log hazard that rises from `log_start` at slope `shape`: the log likelihood, and each row's gradient in
    the start, the shape and the length."""
    rise = np.clip(shape * length, -LARGEST_EXPONENT, LARGEST_EXPONENT)
    start, mean_growth, growth = np.exp(np.minimum(log_start, LARGEST_EXPONENT)), exprel(rise), np.exp(rise)
    flat = np.abs(rise) < 1e-5
    slope = np.where(flat, 0.5 + rise / 3, (growth - mean_growth) / np.where(flat, 1.0, rise))
    hazard = start * length * mean_growth
    value = float((event * (log_start + rise) - hazard).sum())
    return value, event - hazard, length * (event - start * length * slope), event * shape - start * growth


def gompertz_likelihood(age: Floats, time: Floats, event: Flags) -> Likelihood:
    """Proportional hazards over follow-up. The further parameters are the log rate, the shape and age's effect."""

    def likelihood(predictor: Floats, further: Floats) -> tuple[float, Floats, Floats]:
        value, by_start, by_shape, _ = _gompertz(predictor + further[0] + further[2] * age, further[1], time, event)
        return value, by_start, np.array([by_start.sum(), by_shape.sum(), by_start @ age])

    return likelihood


def acceleration_scale(shape: float, pivot: float) -> float:
    """About how far the log hazard moves with the log of the speed. The penalty is then in Cox's units at any shape."""
    return float(np.hypot(1, shape * pivot))


def accelerated_likelihood(age: Floats, time: Floats, event: Flags, pivot: float) -> Likelihood:
    """Age runs exp(predictor / acceleration_scale) times as fast, with delayed entry.

    The further parameters are the baseline's log hazard at the age `pivot`, and its slope.
    """

    def likelihood(predictor: Floats, further: Floats) -> tuple[float, Floats, Floats]:
        level, shape = further
        scale = acceleration_scale(shape, pivot)
        log_speed = np.clip(predictor / scale, -20, 20)
        entry, length = np.exp(log_speed) * age, np.exp(log_speed) * time
        value, by_start, by_shape, by_length = _gompertz(level + shape * (entry - pivot), shape, length, event)
        by_speed = event + by_start * shape * entry + by_length * length
        through_scale = -(by_speed @ log_speed) * shape * (pivot / scale) ** 2
        by_further = np.array([by_start.sum(), by_shape.sum() + by_start @ (entry - pivot) + through_scale])
        return value + float(log_speed @ event), by_speed / scale, by_further

    return likelihood


def gompertz_life_expectancy(age: Floats, log_rate: float, shape: float) -> Floats:
    """The mean residual life under the hazard exp(log_rate + shape age)."""
    z = np.exp(np.clip(log_rate + shape * age - np.log(shape), -700, 700))
    moderate = np.minimum(z, 500.0)
    # Past that, exp(z) overflows, and the continued fraction's first terms are exact enough.
    expectancy: Floats = np.where(z < 500, np.exp(moderate) * exp1(moderate), 1 / (z + 1 - 1 / (z + 3))) / shape
    return expectancy
