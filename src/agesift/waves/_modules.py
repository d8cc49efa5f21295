"""Co-regulated modules: how many features each one stands for, and what that leaves of a crest."""

import numpy as np
import pandas as pd
from scipy.special import stdtrit

from agesift._level import LEVEL
from agesift.cohort._matrix import Columns
from agesift.stats._arrays import Flags, Floats, column_squares, ratio
from agesift.waves._designs import RICH
from agesift.waves._model import Model

# Two features are in one module if their residuals correlate this much, and more than chance does in so many pairs.
CORRELATION, CHANCE = 0.5, 1e-4
MOST_REFERENCES = 400
FEWEST_FOR_A_MODULE = 10
MOST_MODULES_IN_A_NARROW_CREST = 3


def _unit(residuals: Floats) -> Floats:
    return (residuals * np.sqrt(ratio(1.0, column_squares(residuals)))).astype(np.float32)


class Modules:
    """Counts each feature's close correlates among some references, so that no matrix is features x features."""

    def __init__(self, model: Model) -> None:
        study, self._probes = model.study, model.probes
        references = study.pilot[np.isin(study.pilot, model.pilot_features)][:MOST_REFERENCES]
        residuals = model.noise(self._probes)[:, np.searchsorted(model.pilot_features, references)]
        self._references, self._n_features = np.ascontiguousarray(_unit(residuals).T), study.n_features
        self._is_reference: Flags = np.isin(np.arange(study.n_features), references)
        df = max(min(len(self._probes), len(study.age) - model.models.widths[RICH]) - 1, 1)
        t = stdtrit(df, 1 - CHANCE / 2)
        self._threshold = np.float32(max(CORRELATION, t / np.sqrt(t**2 + df)))

    def sizes(self, residuals: Floats, features: Columns) -> Floats:
        """The size of each feature's module, itself included."""
        correlations = self._references @ _unit(residuals[self._probes])
        close = (np.abs(correlations, out=correlations) > self._threshold).sum(axis=0, dtype=np.int16)
        itself = self._is_reference[features]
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
