"""Many Cox models at once: each has its own exposure, and all share the risk sets and the covariates."""

from dataclasses import dataclass

import numpy as np
from scipy.special import chdtrc

from agesift.clocks.kernels._risk_sets import RiskSets
from agesift.stats._arrays import Flags, Floats, Indices, ratio
from agesift.stats._linear import Cholesky, orthonormal, pair_products, unpack

MOST_ITERATIONS = 30
# Newton's last step must gain less likelihood than the first, and move the log hazard per SD less than the second.
LEAST_GAIN = 1e-9
LEAST_STEP = 1e-6
# A running sum cannot resolve a risk set with a smaller share of all the risk.
LEAST_SHARE = 1e-10


@dataclass(frozen=True)
class CoxFits:
    """`coefficients` is (covariates + 1) x exposures, the exposure's own last. A fit that failed is NaN throughout."""

    coefficients: Floats
    se: Floats

    @property
    def log_hr(self) -> Floats:
        log_hr: Floats = self.coefficients[-1]
        return log_hr


@dataclass(frozen=True)
class _State:
    """Rows or events x exposures. `means` leads with the columns: their risk-weighted means at each event."""

    risks: Floats
    at_risk: Floats
    means: Floats


class CoxModel:
    """Exposures should have mean 0 and SD 1. The covariates may be dependent, also on the strata.

    `weights` count as in R's coxph. The standard errors of `fit` then mean nothing: use `influence`.
    """

    def __init__(
        self,
        entry: Floats,
        exit: Floats,
        event: Flags,
        covariates: Floats,
        strata: Indices | None = None,
        weights: Floats | None = None,
    ) -> None:
        self._sets = RiskSets(entry, exit, event, strata)
        self._times = exit[self._sets.events]
        self._weights = None if weights is None else weights[:, None] / weights.mean()
        self._event_weights = np.ones((self.n_events, 1)) if self._weights is None else self._weights[self._sets.events]
        # In Efron's rule, tied events share their weights.
        self._tie_weights = self._sets.tie_means(self._event_weights)
        levels = np.ones((len(entry), 1)) if strata is None else np.eye(strata.max() + 1)[strata]
        basis = orthonormal(covariates, against=orthonormal(levels)) if covariates.size else covariates
        self._covariates = np.sqrt(len(entry)) * basis
        self._pairs = pair_products(self._covariates)
        self._without_exposure = self._newton(np.zeros((len(entry), 1)), np.zeros((basis.shape[1] + 1, 1)))[0]

    @property
    def n_events(self) -> int:
        return len(self._sets.events)

    def predictor(self, exposures: Floats, coefficients: Floats) -> Floats:
        predictor: Floats = exposures * coefficients[-1]
        predictor += np.dot(self._covariates, coefficients[:-1])
        return predictor

    def baseline_predictor(self) -> Floats:
        """That of the covariates alone."""
        predictor: Floats = self._covariates @ self._without_exposure[:-1, 0]
        return predictor

    def _state(self, exposures: Floats, predictor: Floats) -> _State:
        risks = np.exp(predictor)
        if self._weights is not None:
            risks *= self._weights
        at_risk = self._sets.sums(risks)
        columns = [*self._covariates.T[:, :, None], exposures]
        return _State(risks, at_risk, np.array([self._sets.sums(risks * column) for column in columns]) / at_risk)

    def _information(self, exposures: Floats, state: _State, weights: Floats | float = 1.0) -> Floats:
        """The columns' covariances in the risk sets, summed over the events with these weights."""
        weights = weights * self._tie_weights
        expected = self._sets.exposures(weights / state.at_risk)
        expected *= state.risks
        q = self._covariates.shape[1]
        information = np.empty((q + 1, q + 1, exposures.shape[1]))
        information[:q, :q] = unpack(self._pairs @ expected)
        expected *= exposures
        information[q, :q] = information[:q, q] = self._covariates.T @ expected
        information[q, q] = np.einsum("ib,ib->b", expected, exposures)
        information -= np.einsum("jeb,keb->jkb", state.means * weights, state.means)
        return information

    def _at_events(self, exposures: Floats) -> Floats:
        """Columns x events x exposures."""
        events = self._sets.events
        shared = np.repeat(self._covariates[events].T[:, :, None], exposures.shape[1], axis=2)
        return np.concatenate([shared, exposures[None, events]])

    def _newton(self, exposures: Floats, start: Floats) -> tuple[Floats, Floats]:
        """The coefficients, and the exposure's information: 0 unless the fit converged."""
        count = exposures.shape[1]
        coefficients, steps = np.array(start), np.zeros_like(start)
        best, information = np.full(count, -np.inf), np.zeros(count)
        observed, live = self._event_weights[:, 0] @ self._at_events(exposures), np.arange(count)
        for _ in range(MOST_ITERATIONS):
            with np.errstate(all="ignore"):
                state = self._state(exposures, self.predictor(exposures, coefficients[:, live]))
                likelihood = (coefficients * observed).sum(axis=0)[live] - self._tie_weights[:, 0] @ np.log(
                    state.at_risk
                )
                resolved = state.at_risk.min(axis=0) > LEAST_SHARE * state.risks.sum(axis=0)
                improved = resolved & (likelihood >= best[live] - 1e-8 * self.n_events)
                score = observed[:, live] - self._tie_weights[:, 0] @ state.means
                factor = Cholesky(self._information(exposures, state), scale=self.n_events)
                step = factor.solve(score)
                done = improved & ((score * step).sum(axis=0) < LEAST_GAIN) & (np.abs(step[-1]) < LEAST_STEP)
            # A step that did harm is taken back by half.
            steps[:, live] = np.where(improved, step, steps[:, live] / 2)
            coefficients[:, live] += np.where(improved, 1, -1) * steps[:, live]
            best[live] = np.where(improved, likelihood, best[live])
            information[live[done]] = factor.last_pivot[done]
            if done.all():
                break
            if done.any():
                live, exposures = live[~done], exposures.compress(~done, axis=1)
        return coefficients, information

    def fit(self, exposures: Floats, start: Floats | None = None) -> CoxFits:
        """`start` is one column of coefficients from a similar exposure."""
        start = self._without_exposure if start is None or np.isnan(start).any() else start
        coefficients, information = self._newton(np.ascontiguousarray(exposures), start.repeat(exposures.shape[1], 1))
        converged = information > 0
        return CoxFits(np.where(converged, coefficients, np.nan), 1 / np.sqrt(np.where(converged, information, np.nan)))

    def influence(self, exposure: Floats, coefficients: Floats) -> Floats:
        """Each row's first-order effect on the log hazard ratio (dfbeta), for one exposure as a column."""
        state = self._state(exposure, self.predictor(exposure, coefficients))
        columns, means = np.hstack([self._covariates, exposure]), state.means[:, :, 0].T
        steps = self._tie_weights / state.at_risk
        scores = state.risks * (self._sets.exposures(means * steps) - columns * self._sets.exposures(steps))
        scores[self._sets.events] += self._event_weights * (columns[self._sets.events] - self._sets.tie_means(means))
        influence: Floats = Cholesky(self._information(exposure, state), scale=self.n_events).solve(scores.T)[-1]
        return influence

    def trend_test(self, exposure: Floats, coefficients: Floats) -> float:
        """The score test that the exposure's log hazard ratio changes linearly with time."""
        state = self._state(exposure, self.predictor(exposure, coefficients))
        times = ratio(self._times - self._times.mean(), self._times.std())[:, None]
        plain, cross, square = (self._information(exposure, state, times**power) for power in range(3))
        explained = np.square(Cholesky(plain, scale=self.n_events).whiten(cross[-1])).sum()
        score = (times * (exposure[self._sets.events] - state.means[-1])).sum()
        variance = square[-1, -1, 0] - explained
        return float(chdtrc(1, score**2 / variance)) if variance > 1e-9 else np.nan
