"""The rows that a clock learns from, and what its methods share: scaling, the screen by age, components, folds."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
from scipy.special import stdtr

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import counted
from agesift.clocks._standardised import Standardised
from agesift.clocks._tuning import Tuning
from agesift.clocks.kernels._components import Components, least_squares, short_gram
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Design, Flags, Floats, Indices

FEWEST_ROWS = 10


class UntrainableError(InputError):
    """These rows cannot give this clock. An audit notes that and goes on."""


@dataclass(frozen=True, kw_only=True)
class Settings:
    """`one_year` is a year in the unit of age, if that is known. `life_table` holds ages and expectancies."""

    seed: int = 0
    jobs: int = 1
    one_year: float | None = None
    tuning: Tuning = field(default_factory=Tuning)
    life_table: tuple[Floats, Floats] | None = None
    # The clocks paper's protocol, with glmnet's range of penalties.
    in_sample: bool = False


@dataclass(frozen=True)
class Outcome:
    time: Floats
    event: Flags

    def __getitem__(self, rows: Flags | Indices) -> "Outcome":
        return Outcome(self.time[rows], self.event[rows])


class Training:
    """Of some `rows` of the values; `age` and `outcome` are theirs.

    `design` holds the markers with mean 0 and SD 1, a constant one as zeros, and any gaps filled with medians.
    """

    def __init__(
        self,
        values: Floats,
        age: Floats,
        outcome: Outcome | None,
        settings: Settings,
        *,
        rows: Flags | None = None,
        with_medians: bool = False,
    ) -> None:
        if len(age) < FEWEST_ROWS or not np.ptp(age):
            have = f"{counted(len(age), 'sample')} at {counted(len(np.unique(age)), 'age')}"
            raise UntrainableError(
                f"A clock needs at least {FEWEST_ROWS} samples and two ages to learn from, not {have}."
            )
        self.age, self.outcome, self.settings = age, outcome, settings
        self.n, self.p = len(age), values.shape[1]
        self.runner = Runner(self.p, self.n, settings.jobs)
        places = np.arange(self.n) if rows is None else np.flatnonzero(rows)
        self.standardised = Standardised.of(values, places, settings.jobs, with_medians=with_medians)
        self.scaling, self.design = self.standardised.scaling, self.standardised.among(np.arange(self.p))
        if not self.scaling.sds.any():
            raise UntrainableError("No marker varies.")
        self.mean_age, self.sd_age = float(age.mean()), float(age.std(ddof=1))
        self.standard_age = (age - self.mean_age) / self.sd_age
        self.correlations: Floats = self.standard_age @ self.design / (self.n - 1)
        self._shared: dict[object, Any] = {}

    def once[Shared](self, work: Callable[[Training], Shared]) -> Shared:
        """Work that several methods share."""
        if work not in self._shared:
            # Through a proxy, so that no cycle keeps a large training set in memory.
            self._shared[work] = work(weakref.proxy(self))
        found: Shared = self._shared[work]
        return found

    @property
    def z(self) -> Floats:
        """The design as an array."""
        return self.standardised.whole

    @cached_property
    def gram(self) -> Floats:
        return short_gram(self.design, self.runner)

    def _gram_of(self, markers: Indices, values: Design) -> Floats:
        if "gram" in vars(self) and self.n >= self.p:
            return self.gram.take(markers, axis=0).take(markers, axis=1)
        return short_gram(values, self.runner)

    @cached_property
    def components(self) -> Components:
        return Components.of(self.design, self.gram)

    def components_of(self, markers: Indices) -> Components:
        if len(markers) == self.p:
            return self.components
        values = self.standardised.among(markers)
        return Components.of(values, self._gram_of(markers, values))

    @cached_property
    def screened(self) -> Indices:
        """The markers whose correlation with age passes a Bonferroni test."""
        t = np.abs(self.correlations) * np.sqrt((self.n - 2) / np.maximum(1 - self.correlations**2, 1e-15))
        passed = np.flatnonzero(2 * stdtr(self.n - 2, -t) < LEVEL / self.p)
        if not len(passed):
            raise UntrainableError("No marker passes the Bonferroni screen for correlation with age.")
        return passed

    @cached_property
    def regression(self) -> tuple[Indices, Floats]:
        """The screened markers, at most one to two rows, and their least-squares weights for age."""
        markers = np.sort(self.screened[np.argsort(-np.abs(self.correlations[self.screened]))[: self.n // 2]])
        gram = self._gram_of(markers, self.standardised.among(markers))
        return markers, least_squares(gram, self.correlations[markers] * (self.n - 1) * self.sd_age)

    def folds(self, count: int) -> Indices:
        return np.random.default_rng([self.settings.seed, count]).permutation(self.n) % count

    def spread(self, markers: Indices, weights: Floats) -> Floats:
        """Weights for all markers, 0 for those not named."""
        full = np.zeros((self.p, *weights.shape[1:]))
        full[markers] = weights
        return full
