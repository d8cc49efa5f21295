"""Clocks that learn from who died when."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.special import exprel

from agesift._wording import counted
from agesift.clocks._method import Method
from agesift.clocks._rule import Rule, Survival
from agesift.clocks._training import Training, UntrainableError
from agesift.clocks.kernels import _hazards as hazards
from agesift.clocks.kernels._hazards import Likelihood, Maximum
from agesift.clocks.kernels._risk_sets import RiskSets
from agesift.stats._arrays import Floats

FEWEST_EVENTS = 10
# With fewer, the Gompertz models take the Cox clock's penalty.
EVENTS_PER_MARKER = 10
# PhenoAge equates the risks of death within this many years.
HORIZON_YEARS = 10
LIFE_TABLE_ROWS = 400
NOT_RISING = "Mortality does not rise with age in these samples, so risk cannot be put as an age."


@dataclass(frozen=True)
class _Fitted:
    weights: Floats
    further: Floats
    notes: tuple[str, ...]


class Learner:
    """What the three clocks share on one training set: the markers' components and the Cox penalty."""

    def __init__(self, training: Training) -> None:
        assert training.outcome is not None
        self._training, self._outcome = training, training.outcome
        self._n_events = int(self._outcome.event.sum())
        if self._n_events < FEWEST_EVENTS:
            raise UntrainableError(f"This clock needs {FEWEST_EVENTS} events to learn from, not {self._n_events}.")
        self._markers = training.screened if training.settings.tuning.preselect else np.arange(training.p)
        self._components = training.components_of(self._markers)
        self._scores = self._components.scores()
        self._sets = RiskSets(training.age, training.age + self._outcome.time, self._outcome.event)

    @cached_property
    def _penalty(self) -> float:
        return hazards.cox_penalty(self._scores, self._sets)

    def _maximum(self, likelihood: Likelihood, scores: Floats, penalty: float, further: Floats) -> Maximum:
        found = hazards.maximise(likelihood, scores, self._n_events, penalty, further)
        if not found.converged:
            raise UntrainableError("The survival model did not converge.")
        return found

    def _fit(self, likelihood: Likelihood, further: Floats, *, always_penalised: bool = False) -> _Fitted:
        scarce = self._n_events < EVENTS_PER_MARKER * len(self._markers)
        found = self._maximum(likelihood, self._scores, self._penalty if scarce or always_penalised else 0.0, further)
        note = f"With under {EVENTS_PER_MARKER} events per marker, the weights have a ridge penalty."
        notes = [note] * (scarce and not always_penalised)
        if self._training.settings.tuning.preselect:
            notes.append(f"The screen by age kept {counted(len(self._markers), 'marker')}.")
        weights = self._training.spread(self._markers, self._components.weights(found.coefficients))
        return _Fitted(weights, found.further, tuple(notes))

    def _without_markers(self, likelihood: Likelihood, start: list[float]) -> Floats:
        return self._maximum(likelihood, self._scores[:, :0], 0.0, np.array(start)).further

    def cox(self) -> Rule:
        fitted = self._fit(hazards.cox_likelihood(self._sets), np.empty(0), always_penalised=True)
        return Rule(fitted.weights, 0.0, notes=fitted.notes)

    def gompertz(self) -> Rule:
        """PhenoAge's recipe: the age at which the average person has this person's risk."""
        training, unit = self._training, self._outcome.time.max()
        time = self._outcome.time / unit
        likelihood = hazards.gompertz_likelihood(training.standard_age, time, self._outcome.event)
        by_age = self._without_markers(likelihood, [np.log(self._n_events / time.sum()), 0.0, 0.0])
        if by_age[2] <= 0:
            raise UntrainableError(NOT_RISING)
        fitted = self._fit(likelihood, by_age)
        horizon = min(HORIZON_YEARS * (training.settings.one_year or np.inf) / unit, 1.0)
        own, average = (level + np.log(exprel(shape * horizon)) for level, shape, _ in (fitted.further, by_age))
        per_log_hazard, age_weight = training.sd_age / by_age[2], fitted.further[2] / by_age[2]
        intercept = (1 - age_weight) * training.mean_age + per_log_hazard * (own - average)
        return Rule(per_log_hazard * fitted.weights, float(intercept), float(age_weight), notes=fitted.notes)

    def accelerage(self) -> Rule:
        age, outcome = self._training.age, self._outcome
        if age.min() < 0:
            raise UntrainableError("AccelerAge counts age from birth, and some ages are negative.")
        at_death = (age + outcome.time)[outcome.event]
        unit, pivot = float((age + outcome.time).std()), float(at_death.mean())
        likelihood = hazards.accelerated_likelihood(age / unit, outcome.time / unit, outcome.event, pivot / unit)
        average = self._without_markers(likelihood, [np.log(self._n_events * unit / outcome.time.sum()), 0.0])
        fitted = self._fit(likelihood, average)
        if min(average[1], fitted.further[1]) <= 0:
            raise UntrainableError(NOT_RISING)

        def from_birth(level: float, slope: float) -> tuple[float, float]:
            return float(level - np.log(unit) - slope * pivot / unit), float(slope / unit)

        table = self._training.settings.life_table
        notes = fitted.notes + ("The life table is this cohort's own, by Gompertz's law.",) * (table is None)
        if table is None:
            ages = np.linspace(-1, 2, LIFE_TABLE_ROWS) * at_death.max()
            table = ages, hazards.gompertz_life_expectancy(ages, *from_birth(*average))
        link = Survival(*from_birth(*fitted.further), *table)
        scale = hazards.acceleration_scale(fitted.further[1], pivot / unit)
        return Rule(fitted.weights / scale, 0.0, link=link, notes=notes)


METHODS = (
    Method(
        "gompertz", lambda rows: rows.once(Learner).gompertz(), ("preselect",), learns_from_outcome=True, takes_age=True
    ),
    Method("cox", lambda rows: rows.once(Learner).cox(), ("preselect",), learns_from_outcome=True, has_age_scale=False),
    Method(
        "accelerage",
        lambda rows: rows.once(Learner).accelerage(),
        ("preselect", "life_table"),
        learns_from_outcome=True,
        takes_age=True,
    ),
)
