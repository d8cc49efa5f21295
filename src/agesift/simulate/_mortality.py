"""Cohorts for clocks: markers of age and of a hidden divergence from it, and deaths that follow the divergence."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from agesift._options import check_choice
from agesift.cohort._cohort import Cohort
from agesift.parallel._settings import Seed
from agesift.simulate._scenarios import check_size
from agesift.stats._arrays import Flags, Floats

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
    association : str
        How the markers' slopes on the divergence follow those on age: the clocks paper's scenarios A to D.
    divergence_sd : float
        In years. It is all that the markers know of death; with 0 they know nothing.
    slope_sd : float
        Of the markers' slopes, in noise SDs per year.
    nuisance_factors : int
        Further factors that the markers share, as strong as a divergence of five years.
    follow_up : float
        The mean, in years.
    """

    n_samples: int = 2267
    n_features: int = 59
    association: str = "partial"
    mean_age: float = 59.2
    age_sd: float = 6.7
    divergence_sd: float = 5.0
    slope_sd: float = 0.012
    nuisance_factors: int = 3
    follow_up: float = 16.0

    def __post_init__(self) -> None:
        check_choice("association", self.association, ASSOCIATIONS)
        check_size(self.n_samples, self.n_features)

    def draw(self, seed: Seed = 0) -> SimulatedClocks:
        """Draw one cohort.

        Parameters
        ----------
        seed : int, Generator or None, default 0
            Fixes the draw.

        Returns
        -------
        SimulatedClocks
            The `cohort`, and its truth.
        """
        rng, n, p = np.random.default_rng(seed), self.n_samples, self.n_features
        age, divergence = rng.normal(self.mean_age, self.age_sd, n), self.divergence_sd * rng.standard_normal(n)
        on_age, other, *nuisance = rng.normal(0, self.slope_sd, (2 + self.nuisance_factors, p))
        shared = ASSOCIATIONS[self.association]
        on_divergence = shared * on_age + np.sqrt(1 - shared**2) * other
        causes = np.column_stack([age, divergence, rng.normal(0, 5, (n, self.nuisance_factors))])
        values = rng.standard_normal((n, p)) + causes @ np.array([on_age, on_divergence, *nuisance])
        return _followed_up(rng, values, age, divergence, np.array([on_age, on_divergence]), self.follow_up)


# The clocks paper's examples: the SDs of the divergence, of a nuisance like it and of the noise; then each marker's
# slopes on age, on the divergence and on the nuisance.
EXAMPLES: dict[str, tuple[tuple[float, float, float], list[list[float]]]] = {
    "true-false": ((3, 3, 2), [[1, 1], [1, 0], [0, 1]]),
    "a": ((5, 5, 5), [[10, 3, 5], [10, 3, 5], [0, 10, 0]]),
    "b": ((5, 5, 5), [[10, 3, 5], [-10, -3, -5], [0, 10, 0]]),
    "c": ((5, 5, 5), [[10, 3, 5], [0, 10, -1], [10, 3, 24**0.5]]),
    "d": ((5, 5, 5), [[10, 3, 5], [9, 5, 5], [19**0.5, 84**0.5, 0]]),
}


@dataclass(frozen=True, kw_only=True)
class ClockExample:
    """A synthetic example of the clocks paper: "true-false", or its scenarios "a" to "d" with three markers."""

    name: str
    n_samples: int = 1000

    def __post_init__(self) -> None:
        check_choice("name", self.name, EXAMPLES)
        check_size(self.n_samples, 3)

    def draw(self, seed: Seed = 0) -> SimulatedClocks:
        """Draw one cohort.

        Parameters
        ----------
        seed : int, Generator or None, default 0
            Fixes the draw.

        Returns
        -------
        SimulatedClocks
            The `cohort`, and its truth.
        """
        rng, n = np.random.default_rng(seed), self.n_samples
        (divergence_sd, nuisance_sd, noise_sd), listed = EXAMPLES[self.name]
        age, divergence, slopes = rng.normal(50, 10, n), rng.normal(0, divergence_sd, n), np.array(listed, dtype=float)
        causes = np.column_stack([age, divergence, rng.normal(0, nuisance_sd, n)])
        values = causes @ slopes + rng.normal(0, noise_sd, (n, slopes.shape[1]))
        return _followed_up(rng, values, age, divergence, slopes[:2], 20.0)


def _followed_up(
    rng: np.random.Generator, values: Floats, age: Floats, divergence: Floats, slopes: Floats, years: float
) -> SimulatedClocks:
    time, died = gompertz_survival(rng, age + divergence, years * rng.uniform(0.9, 1.1, len(age)))
    cohort = Cohort(values, age, time=time, event=died, age_unit="years")
    table = pd.DataFrame({"feature": cohort.features, "on_age": slopes[0], "on_divergence": slopes[1]})
    return SimulatedClocks(cohort, divergence, table)
