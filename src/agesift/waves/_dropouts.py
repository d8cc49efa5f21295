"""Features that drop to one low value in some samples. In a few animals, chance can put all of those at one age.

Such a split looks like a switch to any test of means. The features with scattered dropouts tell how often it is luck.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from agesift._level import LEVEL
from agesift.cohort._design import split
from agesift.stats._arrays import Flags, Floats
from agesift.waves._model import Model
from agesift.waves.kernels._feature_tests import FeatureTest
from agesift.waves.kernels._nested import Nested

# The features are shuffled until they make so many, or so many values.
DRAWS, MOST_CELLS = 20_000, 2_000_000


def has_dropouts(values: Floats) -> Flags:
    """Whether several values are tied at the lowest, further under the others than those are apart."""
    lowest, highest = np.fmin.reduce(values), np.fmax.reduce(values)
    nearest = np.fmin.reduce(np.where(values > lowest, values, np.nan))
    found: Flags = (np.count_nonzero(values == lowest, axis=0) > 1) & (nearest - lowest > highest - nearest)
    return found


def pilot_with_dropouts(model: Model) -> Floats:
    """The values of those features. None count without a small group, where luck makes no split worth a claim."""
    if not model.feature_noise.is_tiny:
        return np.empty((len(model.scales), 0))
    values = model.study.values(model.pilot_features)
    return values[:, has_dropouts(values)]


def _p_values(model: Model, models: Nested, test: FeatureTest, values: Floats) -> Floats:
    loaded = split(values.copy(), may_have_gaps=True)
    return test.p_values(model.fit(loaded, models), model.means(loaded))


@dataclass(frozen=True)
class LuckySplits:
    """The sorted `p_values` of shuffled features with dropouts, each of which stands for a `share` of all features.

    A p-value under `convincing` makes a claim alone.
    """

    p_values: Floats
    share: float
    convincing: float

    @classmethod
    def of(cls, values: Floats, model: Model, models: Nested, test: FeatureTest) -> Self:
        """From the pilot's `values` with dropouts. Switches are left out, or each would count against the others."""
        values = values[:, _p_values(model, models, test, values) > LEVEL]
        count = max(min(DRAWS, MOST_CELLS // len(values)) // max(values.shape[1], 1), 1)
        orders = np.random.default_rng(0).random((len(values), count)).argsort(axis=0)
        p = _p_values(model, models, test, values[orders].reshape(len(values), -1))
        return cls(np.sort(p), 1 / (count * len(model.pilot_features)), LEVEL / model.study.n_features)

    def raised(self, p: Floats) -> Floats:
        """Among perfect splits, how small a p-value is says nothing more."""
        as_small = np.searchsorted(self.p_values, np.maximum(p, self.convincing), "right")
        raised: Floats = np.maximum(p, self.share * as_small)
        return raised
