"""Co-regulated modules: how many features each one stands for, and what that leaves of a crest."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from agesift._level import LEVEL
from agesift.stats._arrays import Flags, Floats, Indices, column_squares, ratio

# Two features are in one module if their residuals correlate this much, and more than chance does in so many pairs.
CORRELATION, CHANCE = 0.5, 1e-4
MOST_REFERENCES = 400
FEWEST_FOR_A_MODULE = 10
MOST_MODULES_IN_A_NARROW_CREST = 3


def _unit(residuals: Floats) -> Floats:
    return (residuals * np.sqrt(ratio(1.0, column_squares(residuals)))).astype(np.float32)


class Modules:
    """Counts each feature's close correlates among some references, so that no matrix is features x features.

    Residuals are those of the probes, and `positions` say which of the cohort's features the references are.
    """

    def __init__(
        self, residuals: Floats, positions: Indices, n_features: int, df: int, rng: np.random.Generator
    ) -> None:
        chosen = rng.permutation(len(positions))[:MOST_REFERENCES]
        self._references, self._n_features = np.ascontiguousarray(_unit(residuals[:, chosen]).T), n_features
        self._is_reference: Flags = np.isin(np.arange(n_features), positions[chosen])
        t = stdtrit(max(df - 1, 1), 1 - CHANCE / 2)
        self._threshold = np.float32(max(CORRELATION, t / np.sqrt(t**2 + max(df - 1, 1))))

    def sizes(self, residuals: Floats, features: slice) -> Floats:
        """The size of each feature's module, itself included."""
        correlations = self._references @ _unit(residuals)
        close, itself = (
            (np.abs(correlations, out=correlations) > self._threshold).sum(axis=0, dtype=np.int16),
            self._is_reference[features],
        )
        return 1 + ratio(np.maximum(close - itself, 0), len(self._references) - itself) * (self._n_features - 1)


def breadth(drivers: pd.DataFrame, module_sizes: Floats) -> tuple[float, str]:
    """The number of independent features behind one crest, and whether it is 'broad', a 'module' or 'few features'.

    Without enough drivers, the features that make up half of the crest stand in for them.
    """
    leading = drivers.index[drivers["q"] <= LEVEL]
    if len(leading) < FEWEST_FOR_A_MODULE:
        squares = (drivers["effect"] ** 2).sort_values(ascending=False)
        leading = squares.index[squares.cumsum() - squares <= squares.sum() / 2]
    independent = max(len(leading) / float(module_sizes[leading].mean()), 1.0)
    if len(leading) < FEWEST_FOR_A_MODULE:
        return independent, "few features"
    return independent, "module" if independent <= MOST_MODULES_IN_A_NARROW_CREST else "broad"
