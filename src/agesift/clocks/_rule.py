"""A clock once it is trained: arithmetic on standardised markers."""

from dataclasses import dataclass, field
from typing import Literal

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import expit

from agesift.clocks.kernels._hazards import gompertz_life_expectancy
from agesift.stats._arrays import Design, Floats, ratio

HORVATH_ADULT_AGE = 20
# Ages on Horvath's scale end here, at 125 years.
HIGHEST_TRANSFORMED = 5.0
Link = Literal["none", "distance", "horvath", "logistic"]


@dataclass(frozen=True)
class Scaling:
    """Each marker's training mean and SD, and its median if gaps may need it."""

    means: Floats
    sds: Floats
    medians: Floats | None = None

    def standardised(self, values: Floats) -> Floats:
        """A fresh array, with the medians in the gaps if there are medians."""
        centred = values - self.means
        if self.medians is not None:
            np.copyto(centred, self.medians - self.means, where=np.isnan(values))
        centred *= ratio(1.0, self.sds)
        return centred

    def __getitem__(self, markers: slice) -> "Scaling":
        return Scaling(self.means[markers], self.sds[markers], None if self.medians is None else self.medians[markers])


@dataclass(frozen=True)
class Survival:
    """AccelerAge's baseline hazard, exp(log_rate + shape age), and the life table that turns expectancy into age."""

    log_rate: float
    shape: float
    table_ages: Floats
    table_expectancies: Floats

    def biological_age(self, log_speed: Floats, age: Floats) -> Floats:
        from scipy.interpolate import make_interp_spline

        log_speed = np.clip(log_speed, -20, 20)
        expectancy = gompertz_life_expectancy(age * np.exp(log_speed), self.log_rate, self.shape)
        # Straight on past the table's ends, so that the healthiest and the frailest keep their order.
        to_age = make_interp_spline(-np.log(self.table_expectancies), self.table_ages, k=1)
        ages: Floats = to_age(log_speed - np.log(expectancy))
        return ages


@dataclass(frozen=True)
class Rule:
    """The sum `z @ weights + intercept + age_weight * age`, through a link.

    For a distance, `weights` is markers x axes and the result is the sum's length. `held_out` has the training
    rows' cross-validated results, where their own would be overfitted. `pressures` are the elastic net's.
    """

    weights: Floats
    intercept: float | Floats
    age_weight: float = 0.0
    link: Link | Survival = "none"
    notes: tuple[str, ...] = ()
    held_out: Floats | None = field(default=None, repr=False)
    pressures: Floats | None = field(default=None, repr=False)

    @property
    def needs_age(self) -> bool:
        return bool(self.age_weight) or isinstance(self.link, Survival)

    @property
    def sizes(self) -> Floats:
        """Of each marker's weights."""
        sizes: Floats = np.linalg.norm(self.weights.reshape(len(self.weights), -1), axis=1)
        return sizes

    def __call__(self, standardised: Design, age: Floats) -> Floats:
        total: Floats = standardised @ self.weights + self.intercept
        if self.age_weight:
            total += self.age_weight * age
        if isinstance(self.link, Survival):
            return self.link.biological_age(total, age)
        if self.link == "distance":
            total = np.sqrt(np.square(total).sum(axis=1))
        elif self.link == "horvath":
            total = (1 + HORVATH_ADULT_AGE) * np.where(total < 0, np.exp(np.minimum(total, 0)), total + 1) - 1
        elif self.link == "logistic":
            total = expit(total)
        return total


@dataclass(frozen=True)
class AgeLine:
    """The training samples' regression of the clock on chronological age, and the SD about it."""

    intercept: float
    slope: float
    sd: float


@dataclass(frozen=True)
class Formula:
    """The clock of one group, or of everyone. `scaling` and `rule` have an entry for each of the clock's markers."""

    group: str | None
    scaling: Scaling
    rule: Rule
    age_line: AgeLine | None = None


def age_line(results: Floats, age: Floats) -> AgeLine:
    centred = age - age.mean()
    slope = float(ratio(centred @ results, centred @ centred))
    return AgeLine(float(results.mean() - slope * age.mean()), slope, float((results - slope * centred).std(ddof=1)))


def unscaled(weights: ArrayLike, intercept: float, age_weight: float = 0.0, link: Link = "none") -> Formula:
    weights = np.array(weights, dtype=float)
    rule = Rule(weights, intercept, age_weight, link)
    return Formula(None, Scaling(np.zeros(len(weights)), np.ones(len(weights))), rule)
