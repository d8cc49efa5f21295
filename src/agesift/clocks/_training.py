"""The rows that a clock learns from, and what its methods share: scaling, the screen by age, components, folds."""

import weakref
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
from scipy.special import stdtr

from agesift._errors import InputError
from agesift._level import LEVEL
from agesift._wording import counted
from agesift.clocks._rule import Scaling
from agesift.clocks._tuning import Tuning
from agesift.clocks.kernels._components import Components, short_gram
from agesift.parallel._chunks import Runner
from agesift.stats._arrays import Flags, Floats, Indices, column_squares, ratio
from agesift.stats._linear import ROUNDING

FEWEST_ROWS = 10

Shared = TypeVar("Shared")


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


def medians(values: Floats, runner: Runner) -> Floats:
    """Of each column's measured values, or 0 if it has none."""

    def of(columns: slice) -> Floats:
        ascending = np.sort(np.ascontiguousarray(values[:, columns].T))
        counts = np.count_nonzero(~np.isnan(ascending), axis=1)
        middles: Floats = ascending[np.arange(len(counts)), [(counts - 1) // 2, counts // 2]].mean(axis=0)
        return np.nan_to_num(middles)

    return np.concatenate(list(runner.each(of, runner.chunks())))


class Training:
    """`z` holds the markers with mean 0 and SD 1, a constant one as zeros, and any gaps filled with medians."""

    def __init__(
        self, values: Floats, age: Floats, outcome: Outcome | None, settings: Settings, *, with_medians: bool = False
    ) -> None:
        if len(age) < FEWEST_ROWS or not np.ptp(age):
            have = f"{counted(len(age), 'sample')} at {counted(len(np.unique(age)), 'age')}"
            raise UntrainableError(
                f"A clock needs at least {FEWEST_ROWS} samples and two ages to learn from, not {have}."
            )
        self.age, self.outcome, self.settings = age, outcome, settings
        self.n, self.p = values.shape
        self.runner = Runner(self.p, self.n, settings.jobs)
        middles = medians(values, self.runner) if with_medians else None
        self.z = np.array(values, order="C") if middles is None else np.where(np.isnan(values), middles, values)
        means = self.z.mean(axis=0)
        self.z -= means
        variances = column_squares(self.z) / (self.n - 1)
        self.scaling = Scaling(means, np.sqrt(variances * (variances > (ROUNDING * means) ** 2)), middles)
        self.z *= ratio(1.0, self.scaling.sds)
        if not self.scaling.sds.any():
            raise UntrainableError("No marker varies.")
        self.mean_age, self.sd_age = float(age.mean()), float(age.std(ddof=1))
        self.standard_age = (age - self.mean_age) / self.sd_age
        self.correlations: Floats = self.standard_age @ self.z / (self.n - 1)
        self._shared: dict[object, Any] = {}

    def once(self, work: Callable[["Training"], Shared]) -> Shared:
        """Work that several methods have in common."""
        if work not in self._shared:
            # Through a proxy, so that no cycle keeps a large training set in memory.
            self._shared[work] = work(weakref.proxy(self))
        found: Shared = self._shared[work]
        return found

    @cached_property
    def gram(self) -> Floats:
        return short_gram(self.z, self.runner)

    @cached_property
    def components(self) -> Components:
        return Components.of(self.z, self.gram)

    def components_of(self, markers: Indices) -> Components:
        if len(markers) == self.p:
            return self.components
        values = self.z.take(markers, axis=1)
        return Components.of(values, short_gram(values, self.runner))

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
        components = self.components_of(markers)
        return markers, components.weights(components.moments(self.age - self.mean_age) / components.squares)

    def folds(self, count: int) -> Indices:
        return np.random.default_rng([self.settings.seed, count]).permutation(self.n) % count

    def spread(self, markers: Indices, weights: Floats) -> Floats:
        """Weights for all markers, 0 for those not named."""
        full = np.zeros((self.p, *weights.shape[1:]))
        full[markers] = weights
        return full
