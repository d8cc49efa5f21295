"""How strongly divergences predict death, on one set of people."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agesift.clocks._training import Outcome
from agesift.clocks.kernels._concordance import concordance
from agesift.clocks.kernels._cox import CoxModel
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.stats._linear import Projector, orthonormal

# A Cox fit holds about this many arrays of people x exposures, which should stay in the cache.
ARRAYS_IN_A_FIT = 3


class Divergence:
    """Residuals on age, with a line and an SD of 1 in each stratum. A column that age determines becomes zeros."""

    def __init__(self, age: Floats, strata: Indices) -> None:
        self._members = [np.flatnonzero(strata == stratum) for stratum in range(strata.max() + 1)]
        designs = (np.column_stack([np.ones(len(rows)), age[rows] - age[rows].mean()]) for rows in self._members)
        self._lines = [Projector(orthonormal(design)) for design in designs]

    def __call__(self, values: Floats) -> Floats:
        divergences = np.empty(values.shape)
        for rows, line in zip(self._members, self._lines, strict=True):
            fit = line.fit(values[rows] - values[rows[0]])
            divergences[rows] = fit.residuals() * np.sqrt(ratio(len(rows) - 1, fit.rss))
        return divergences


@dataclass(frozen=True)
class Single:
    """One divergence's fit, with each person's first-order effect on the log hazard ratio."""

    coefficients: Floats
    se: float
    influence: Floats

    @property
    def log_hr(self) -> float:
        return float(self.coefficients[-1, 0])


class Mortality:
    """Cox models with age as the time scale and delayed entry."""

    def __init__(self, age: Floats, outcome: Outcome, covariates: Floats, strata: Indices, jobs: int) -> None:
        self._age, self._outcome, self._covariates, self._strata, self._jobs = age, outcome, covariates, strata, jobs
        self.divergence = Divergence(age, strata)
        self.model = CoxModel(age, age + outcome.time, outcome.event, covariates, strata)

    def single(self, divergence: Floats) -> Single:
        fits = self.model.fit(divergence)
        influence = np.full(len(divergence), np.nan)
        if np.isfinite(fits.se[0]):
            # The ratio is per SD, and the SD is estimated too.
            scaling = fits.log_hr[0] * (divergence[:, 0] ** 2 - 1) / (2 * len(divergence))
            influence = self.model.influence(divergence, fits.coefficients) + scaling
        return Single(fits.coefficients, float(fits.se[0]), influence)

    def many(self, values: Floats, rows: Indices | slice = slice(None), start: Floats | None = None) -> Floats:
        """The log hazard ratio and its standard error, 2 x columns, for each column's divergence."""

        def fit(columns: slice) -> Floats:
            fits = self.model.fit(self.divergence(values[rows, columns]), start)
            return np.array([fits.log_hr, fits.se])

        runner = Runner(values.shape[1], ARRAYS_IN_A_FIT * len(self._age), self._jobs)
        return np.hstack([np.empty((2, 0)), *runner.each(fit, runner.chunks())])

    @cached_property
    def _over_follow_up(self) -> tuple[CoxModel, float]:
        """Concordance needs a common origin, so here age is a covariate. So are the strata."""
        levels = np.eye(self._strata.max() + 1)[self._strata]
        design = np.column_stack([self._age - self._age.mean(), self._covariates, levels])
        model = CoxModel(0 * self._age, self._outcome.time, self._outcome.event, design)
        # Equal ages and covariates must tie, whatever the rounding.
        return model, concordance(self._outcome.time, self._outcome.event, model.baseline_predictor().round(9))

    def concordance_gain(self, divergence: Floats) -> tuple[float, float]:
        """Harrell's C with the divergence, and its gain over age and the covariates alone."""
        model, without = self._over_follow_up
        risk = model.predictor(divergence, model.fit(divergence).coefficients)[:, 0]
        found = concordance(self._outcome.time, self._outcome.event, risk) if np.isfinite(risk).all() else np.nan
        return found, found - without
