"""The effect at which a test has a given power, from few trials, each placed at the best guess so far.

Power is taken to be a probit curve in the log of the effect (Watson and Pelli 1983).
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtr, ndtri

from agesift.stats._arrays import Floats

SLOPES = np.geomspace(1, 12, 25)
# A prior on the log of the slope, as steep as most tests' power is.
USUAL_SLOPE, SLOPE_SPREAD = 4.0, 0.5
# The chance of a miss or a hit whatever the effect, so that one odd trial cannot decide.
LAPSE = 0.01


@dataclass(frozen=True)
class Threshold:
    """The estimate and its 95% interval, infinite past the largest effect, and the power at each of `effects`."""

    effect: float
    low: float
    high: float
    effects: Floats
    powers: Floats


def find_threshold(detects: Callable[[float], bool], power: float, least: float, most: float, trials: int) -> Threshold:
    # The grid runs on past the largest effect, to have a place for a threshold that no effect reaches.
    grid = np.geomspace(least, 3 * most, 400)
    posterior = np.tile(np.exp(-0.5 * (np.log(SLOPES / USUAL_SLOPE) / SLOPE_SPREAD) ** 2), (len(grid), 1))

    def chances(effect: float) -> Floats:
        curve: Floats = LAPSE + (1 - 2 * LAPSE) * ndtr(
            ndtri((power - LAPSE) / (1 - 2 * LAPSE)) + np.log(effect / grid)[:, None] * SLOPES
        )
        return curve

    def quantile(share: float) -> float:
        below = posterior.sum(axis=1).cumsum()
        return float(grid[np.searchsorted(below, share * below[-1])])

    for _ in range(trials):
        effect = min(quantile(0.5), most)
        posterior *= chances(effect) if detects(effect) else 1 - chances(effect)
        posterior /= posterior.sum()
        if quantile(0.005) > most:
            break
    effect, low, high = (found if (found := quantile(share)) <= most else np.inf for share in (0.5, 0.025, 0.975))
    effects = effect * np.geomspace(0.5, 2, 13) if np.isfinite(effect) else np.empty(0)
    return Threshold(effect, low, high, effects, np.array([np.vdot(posterior, chances(size)) for size in effects]))
