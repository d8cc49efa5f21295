"""Takes the covariates' effects out of the values, since a grid of ages has no covariates."""

import numpy as np

from agesift.stats._arrays import Floats, Mask
from agesift.stats._linear import Cholesky, pair_products, unpack
from agesift.stats._splines import natural_spline, spline_knots

SPLINE_DF = 5
SAMPLES_PER_DF = 6


class Adjustment:
    """Effects are fitted beside a spline of age, so that a covariate tied to age does not take aging with it."""

    def __init__(self, age: Floats, regressors: Floats) -> None:
        self.centred: Floats = regressors - regressors.mean(axis=0)
        df = int(np.clip(len(age) // SAMPLES_PER_DF, 1, SPLINE_DF))
        spline = natural_spline(age, spline_knots(age, df))
        self._age_columns = 1 + spline.shape[1]
        self._design = np.column_stack([np.ones(len(age)), spline - spline.mean(axis=0), self.centred])
        self._pairs = pair_products(self._design)
        self._complete = self._factor(np.ones((len(age), 1)))

    def _factor(self, mask: Floats) -> Cholesky:
        return Cholesky(unpack(self._pairs @ mask))

    def operator(self, measured: Floats) -> Floats:
        """The matrix from one feature's values to its effects."""
        return self._factor(measured[:, None]).solve(self._design.T * measured)[self._age_columns :]

    def apply(self, values: Floats, mask: Mask) -> Floats:
        """The values at average covariates."""
        factor = self._complete if mask is None else self._factor(mask)
        shifts = np.dot(self.centred, factor.solve(self._design.T @ values)[self._age_columns :])
        adjusted: Floats = values - (shifts if mask is None else shifts * mask)
        return adjusted
