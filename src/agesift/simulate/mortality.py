"""Cohorts for clocks: markers of age and of a hidden divergence from it, and deaths that follow the divergence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift.cohort import Cohort
from agesift.options import check_choice
from agesift.stats.arrays import Flags, Floats

# The correlation, over the markers, between their slopes on age and on the divergence.
ASSOCIATIONS = {"identical": 1.0, "inverse": -1.0, "unrelated": 0.0, "partial": 0.6}
# Gompertz's law for adults: the hazard at 60 per year, and a doubling about every seven years.
HAZARD_AT_60, SHAPE = 0.003, 0.1


def gompertz_survival(rng: np.random.Generator, age: Floats, follow_up: Floats) -> tuple[Floats, Flags]:
    """The years lived within follow-up by people of these biological ages, and whether they ended in death."""
    hazard = HAZARD_AT_60 * np.exp(SHAPE * (age - 60))
    lived = np.log1p(SHAPE * rng.standard_exponential(len(age)) / hazard) / SHAPE
    return np.minimum(lived, follow_up), lived < follow_up


@dataclass(frozen=True)
class SimulatedClocks:
    """A cohort, and in the order drawn each person's true divergence and each marker's true slopes."""

    cohort: Cohort
    divergence: Floats
    slopes: pd.DataFrame


@dataclass(frozen=True, kw_only=True)
class ClockScenario:
    """By default about the size of the Leiden Longevity Study, with about 309 deaths.

    Attributes
    ----------
    association : How the markers' slopes on the divergence follow those on age: the clocks paper's scenarios A to D.
    divergence_sd : In years. It is all that the markers know of death; with 0 they know nothing.
    slope_sd : Of the markers' slopes, in noise SDs per year.
    nuisance_factors : Further factors that the markers share, as strong as a divergence of five years.
    follow_up : The mean, in years.
    """

    n_samples: int = 2267
    n_features: int = 59
    association: str = "partial"
    mean_age: float = 59.2
    age_sd: float = 6.7
    divergence_sd: float = 5.0
    slope_sd: float = 0.02
    nuisance_factors: int = 3
    follow_up: float = 15.0

    def __post_init__(self) -> None:
        check_choice("association", self.association, ASSOCIATIONS)

    def draw(self, seed: int | np.random.Generator = 0) -> SimulatedClocks:
        rng, n, p = np.random.default_rng(seed), self.n_samples, self.n_features
        age, divergence = rng.normal(self.mean_age, self.age_sd, n), self.divergence_sd * rng.standard_normal(n)
        on_age, other, *nuisance = rng.normal(0, self.slope_sd, (2 + self.nuisance_factors, p))
        shared = ASSOCIATIONS[self.association]
        on_divergence = shared * on_age + np.sqrt(1 - shared**2) * other
        causes = np.column_stack([age, divergence, rng.normal(0, 5, (n, self.nuisance_factors))])
        values = rng.standard_normal((n, p)) + causes @ np.array([on_age, on_divergence, *nuisance])
        time, died = gompertz_survival(rng, age + divergence, self.follow_up * rng.uniform(0.9, 1.1, n))
        cohort = Cohort(values, age, time=time, event=died, age_unit="years")
        slopes = pd.DataFrame({"feature": cohort.features, "on_age": on_age, "on_divergence": on_divergence})
        return SimulatedClocks(cohort, divergence, slopes)
