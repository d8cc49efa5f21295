"""Cohorts with repeated visits, in which people age at different paces."""

from dataclasses import dataclass

import numpy as np

from agesift.cohort._cohort import Cohort
from agesift.parallel._settings import Seed
from agesift.simulate._mortality import gompertz_survival
from agesift.simulate._scenarios import check_size
from agesift.stats._arrays import Floats

# One more year of aging per year carries the risk of being this much older.
YEARS_PER_PACE = 15


@dataclass(frozen=True)
class SimulatedPaces:
    """A cohort whose subjects are numbered from 0, their true paces, and the markers' mean slopes."""

    cohort: Cohort
    paces: Floats
    slopes: Floats


@dataclass(frozen=True, kw_only=True)
class PaceScenario:
    """A marker's slope in a subject is its mean slope times the subject's pace, plus a part of its own.

    Attributes
    ----------
    n_samples : int
        The subjects.
    pace_sd, own_sd : float
        The SDs of the paces around 1, and of a marker's own slope per year.
    slope : float
        The markers' typical mean slope, in SDs of a visit's noise per year. Signs and sizes vary.
    birth_cohort : float
        A slope of that kind on the age at the first visit, which is no aging.
    visit_factor : float
        The share of a visit's noise that the markers have in common.
    dropout : float
        The chance that a visit is a subject's last. Follow-up for deaths runs on after it.
    """

    n_samples: int = 500
    n_features: int = 20
    visits: int = 4
    interval: float = 3.0
    pace_sd: float = 0.3
    own_sd: float = 0.04
    slope: float = 0.15
    birth_cohort: float = 0.0
    visit_factor: float = 0.0
    dropout: float = 0.0
    gaps: float = 0.0

    def __post_init__(self) -> None:
        check_size(self.n_samples, self.n_features * self.visits)

    def draw(self, seed: Seed = 0) -> SimulatedPaces:
        """Draw one cohort.

        Parameters
        ----------
        seed : int, Generator or None, default 0
            Fixes the draw.

        Returns
        -------
        SimulatedPaces
            The `cohort`, and its truth.
        """
        rng, n, p = np.random.default_rng(seed), self.n_samples, self.n_features
        start, paces = rng.uniform(45, 70, n), rng.normal(1, self.pace_sd, n)
        pattern = rng.choice([-1, 1], p) * rng.uniform(0.5, 1.5, p)
        counts = np.minimum(rng.geometric(self.dropout, n), self.visits) if self.dropout else np.full(n, self.visits)
        subject = np.repeat(np.arange(n), counts)
        years = self.interval * (np.arange(len(subject)) - np.searchsorted(subject, subject))
        levels = np.outer(start - 57.5, (self.slope + self.birth_cohort) * pattern) + 1.5 * rng.standard_normal((n, p))
        slopes = np.outer(paces, self.slope * pattern) + rng.normal(0, self.own_sd, (n, p))
        noise = np.sqrt(1 - self.visit_factor) * rng.standard_normal((len(subject), p))
        noise += np.sqrt(self.visit_factor) * np.outer(rng.standard_normal(len(subject)), np.sign(pattern))
        values = levels[subject] + slopes[subject] * years[:, None] + noise
        values[rng.random(values.shape) < self.gaps] = np.nan
        last = self.interval * (counts - 1)
        lived, died = gompertz_survival(rng, start + last + YEARS_PER_PACE * (paces - 1), np.full(n, 15.0))
        cohort = Cohort(
            values,
            start[subject] + years,
            subject=subject,
            time=(last + lived)[subject],
            event=died[subject],
            age_unit="years",
        )
        return SimulatedPaces(cohort, paces, self.slope * pattern)
