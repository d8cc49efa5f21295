"""How strongly divergences predict death, on one set of people."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agesift.clocks._training import Outcome
from agesift.clocks.kernels._concordance import concordance
from agesift.clocks.kernels._cox import CoxModel
from agesift.cohort._sampling import Sampling
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Floats, Indices, ratio
from agesift.stats._linear import Projector, orthonormal

# A Cox fit holds about this many arrays of people x exposures, which should stay in the cache.
ARRAYS_IN_A_FIT = 3


class Divergence:
    """Residuals on age, with a line and an SD of 1 in each stratum. A column that age determines becomes zeros."""

    def __init__(self, age: Floats, strata: Indices, weights: Floats | None = None) -> None:
        self._members = [np.flatnonzero(strata == stratum) for stratum in np.unique(strata)]
        self._roots = [
            None if weights is None else np.sqrt(weights[rows, None] / weights[rows].mean()) for rows in self._members
        ]
        designs = (np.column_stack([np.ones(len(rows)), age[rows] - age[rows].mean()]) for rows in self._members)
        self._lines = [
            Projector(orthonormal(design if roots is None else design * roots))
            for design, roots in zip(designs, self._roots, strict=True)
        ]

    def with_sds(self, values: Floats) -> tuple[Floats, Floats]:
        """And for each column, the pooled SD of the residuals."""
        divergences, squares = np.empty(values.shape), np.zeros(values.shape[1])
        for rows, roots, line in zip(self._members, self._roots, self._lines, strict=True):
            shifted = values[rows] - values[rows[0]]
            fit = line.fit(shifted if roots is None else shifted * roots)
            scaled = fit.residuals() * np.sqrt(ratio(len(rows) - 1, fit.rss))
            divergences[rows] = scaled if roots is None else scaled / roots
            squares += fit.rss
        return divergences, np.sqrt(squares / max(len(values) - len(self._members), 1))

    def __call__(self, values: Floats) -> Floats:
        return self.with_sds(values)[0]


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

    def __init__(
        self,
        age: Floats,
        outcome: Outcome,
        covariates: Floats,
        strata: Indices,
        jobs: int,
        sampling: Sampling | None = None,
    ) -> None:
        self._age, self._outcome, self._covariates, self._strata, self._jobs = age, outcome, covariates, strata, jobs
        self.sampling, self._weights = sampling, sampling.weights if sampling else None
        self.divergence = Divergence(age, strata, self._weights)
        self.model = CoxModel(age, age + outcome.time, outcome.event, covariates, strata, self._weights)

    def error(self, influence: Floats) -> float:
        """Of an estimate on which each person has this effect."""
        return float(np.linalg.norm(self.sampling.scores(influence[:, None]) if self.sampling else influence))

    def df(self, influence: Floats | None = None) -> float:
        """A survey's, or fewer if a few of its units carry the error (Satterthwaite)."""
        if not self.sampling:
            return np.inf
        squares = (
            np.square(self.sampling.scores(np.nan_to_num(influence)[:, None])) if influence is not None else np.zeros(1)
        )
        effective = 2 * squares.sum() ** 2 / (len(squares) * squares.var()) if squares.var() else np.inf
        return max(min(self.sampling.df, float(effective)), 1.0)

    def single(self, divergence: Floats) -> Single:
        fits = self.model.fit(divergence)
        if np.isnan(fits.se[0]):
            return Single(fits.coefficients, np.nan, np.full(len(divergence), np.nan))
        influence = self.model.influence(divergence, fits.coefficients)
        shares = 1 / len(divergence) if self._weights is None else self._weights / self._weights.sum()
        # The ratio is per SD, and the SD is estimated too.
        scaling = fits.log_hr[0] * (divergence[:, 0] ** 2 - 1) * shares / 2
        return Single(
            fits.coefficients, self.error(influence) if self.sampling else float(fits.se[0]), influence + scaling
        )

    def each(self, read: Callable[[slice], Floats], count: int) -> Floats:
        """As `many`, with errors that hold in a survey too."""
        if not self.sampling:
            return self.many(read, count)
        fits = (self.single(self.divergence(read(slice(k, k + 1)))) for k in range(count))
        return np.array([(fit.log_hr, fit.se) for fit in fits]).reshape(-1, 2).T

    def many(self, read: Callable[[slice], Floats], count: int, start: Floats | None = None) -> Floats:
        """The log hazard ratio and its standard error, 2 x `count`, for the divergence of each column that is read."""

        def fit(columns: slice) -> Floats:
            fits = self.model.fit(self.divergence(read(columns)), start)
            return np.array([fits.log_hr, fits.se])

        runner = Runner(count, ARRAYS_IN_A_FIT * len(self._age), self._jobs)
        return np.hstack([np.empty((2, 0)), *runner.each(fit, runner.chunks())])

    @cached_property
    def _over_follow_up(self) -> tuple[CoxModel, float]:
        """Concordance needs a common origin, so here age is a covariate. So are the strata."""
        levels = np.eye(self._strata.max() + 1)[self._strata]
        design = np.column_stack([self._age - self._age.mean(), self._covariates, levels])
        model = CoxModel(0 * self._age, self._outcome.time, self._outcome.event, design, weights=self._weights)
        # Equal ages and covariates must tie, whatever the rounding.
        return model, concordance(
            self._outcome.time, self._outcome.event, model.baseline_predictor().round(9), self._weights
        )

    def concordance_gain(self, divergence: Floats) -> tuple[float, float]:
        """Harrell's C with the divergence, and its gain over age and the covariates alone."""
        model, without = self._over_follow_up
        risk = model.predictor(divergence, model.fit(divergence).coefficients)[:, 0]
        found = (
            concordance(self._outcome.time, self._outcome.event, risk, self._weights)
            if np.isfinite(risk).all()
            else np.nan
        )
        return found, found - without
