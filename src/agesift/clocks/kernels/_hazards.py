"""Survival models with many predictors and a ridge penalty: Cox's, and two on Gompertz's law.

A likelihood maps the linear predictor and its own further parameters to its logarithm and the gradients in both.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import exp1, exprel

from agesift.clocks.kernels._risk_sets import RiskSets
from agesift.stats._arrays import Flags, Floats, column_squares

Likelihood = Callable[[Floats, Floats], tuple[float, Floats, Floats]]

# In units of about one standard error: the gradient at which to stop, and past which it failed.
PRECISE, FAILED = 1e-6, 1e-2
# The penalties that are tried run from the first per event to the second times the largest curvature.
LEAST_PENALTY, MOST_PENALTY, PENALTIES = 1e-3, 30.0, 100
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
) -> Maximum:
    """`scores` are uncorrelated, which makes the curvature nearly diagonal, and known."""
    from scipy.optimize import minimize

    width = scores.shape[1]
    curvature = np.append(n_events * column_squares(scores) / len(scores) + penalty, np.full(len(further), n_events))
    units = 1 / np.sqrt(curvature)

    def objective(position: Floats) -> tuple[float, Floats]:
        coefficients, others = np.split(position * units, [width])
        value, by_row, by_other = likelihood(scores @ coefficients, others)
        gradient = np.append(by_row @ scores - penalty * coefficients, by_other)
        return float(penalty * (coefficients @ coefficients) / 2 - value), -gradient * units

    position = np.append(np.zeros(width), further) / units
    found = minimize(objective, position, jac=True, method="L-BFGS-B", options={"gtol": PRECISE, "ftol": 1e-15})
    coefficients, others = np.split(found.x * units, [width])
    return Maximum(coefficients, others, bool(np.abs(np.asarray(found.jac)).max() <= FAILED))


def cox_likelihood(sets: RiskSets) -> Likelihood:
    return lambda predictor, further: (*sets.log_likelihood(predictor), further)


def cox_penalty(scores: Floats, sets: RiskSets) -> float:
    """The ridge penalty with the least AIC, on the likelihood's quadratic approximation at zero weights."""
    at_risk = sets.sums(np.ones(len(scores)))
    expected = sets.exposures(1 / at_risk)
    gradient = scores[sets.events].sum(axis=0) - expected @ scores
    information = np.einsum("i,ij,ij->j", expected, scores, scores) - column_squares(
        sets.sums(scores) / at_risk[:, None]
    )
    information = np.maximum(information, 0.0)
    penalties = np.geomspace(LEAST_PENALTY * len(sets.events), MOST_PENALTY * max(information.max(), 1.0), PENALTIES)[
        :, None
    ]
    kept = information / (information + penalties)
    criterion = (2 * kept - (2 - kept) * gradient**2 / (information + penalties)).sum(axis=1)
    return float(penalties[criterion.argmin(), 0])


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
