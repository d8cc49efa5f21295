"""What is told of each feature once the verdict stands. It takes one more pass."""

from dataclasses import dataclass

import numpy as np

from agesift.cohort._matrix import Columns
from agesift.parallel._chunks import Additive
from agesift.stats._arrays import Floats
from agesift.waves._assessment import Assessment
from agesift.waves._modules import Modules


@dataclass(frozen=True)
class _ByModule(Additive):
    """The squared slopes at each age, weighted by one over their modules' sizes; and those weights."""

    squares: Floats
    weights: float


class Description:
    def __init__(self, frame: Assessment) -> None:
        self._frame, self._modules = frame, Modules(frame.model)
        sizes, self._by_module = frame.runner.gather("Describing features", self._work)
        self.module_sizes = np.concatenate(sizes)

    def _work(self, features: Columns) -> tuple[Floats, _ByModule]:
        chunk, estimator = self._frame.model.chunk(features), self._frame.rates[0]
        slopes = estimator.slopes(chunk.fit, chunk.usable)
        sizes = self._modules.sizes(slopes.residuals, features)
        weights = slopes.used / sizes
        return sizes, _ByModule(np.square(estimator.mixing @ slopes.coordinates) @ weights, float(weights.sum()))

    def rate_by_module(self) -> Floats:
        """The rate curve if each module counted once. The noise floor is the same however features are weighted."""
        frame, sums = self._frame, self._by_module
        shift = sums.squares / sums.weights - frame.rates[0].mean_squares(frame.totals.rates[0])
        return np.sqrt(np.maximum(frame.curves[0].squared + shift / frame.curves[0].mean_variance, 0))
