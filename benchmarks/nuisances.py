"""Cohorts of straight lines with the ordinary features of real studies.

A nuisance changes a `Draft` in place. Those of the design come first, then those of the noise, then those of the scale.
"""

from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd
from scipy.special import expit

from agesift import Cohort
from agesift.simulate._scenarios import NOISE, wave

CREST, SLOPE_SD, WIDE = 50, 0.03, 5000
MOUSE_AGES = np.array([20.0, 32.0, 44.0, 56.0, 68.0])


@dataclass
class Draft:
    """`age` drives the values, and `recorded` is what the file says, if that differs."""

    rng: np.random.Generator
    age: np.ndarray
    n_features: int
    covariates: dict = field(default_factory=dict)
    annotations: dict = field(default_factory=dict)
    options: dict = field(default_factory=dict)
    recorded: np.ndarray | None = None
    slope_gain: float | np.ndarray = 1.0
    values: np.ndarray | None = None
    noise: np.ndarray | None = None
    labels: dict = field(default_factory=dict)

    def effects(self, codes, sd):
        return sd * self.rng.standard_normal((codes.max() + 1, self.n_features))[codes]

    def quantile(self, share):
        return np.sort(self.values, axis=0)[int(share * len(self.values))]


def site_ages(draft):
    site = draft.labels["site"] = np.arange(len(draft.age)) % 3
    draft.age = np.array([32, 50, 68])[site] + 8 * draft.rng.standard_normal(len(site))


def sex_shares(draft):
    women = draft.rng.random(len(draft.age)) < 0.75 - 0.5 * ((draft.age - 50) / 30) ** 2
    draft.covariates["sex"], draft.slope_gain = np.where(women, "F", "M"), np.where(women, 1.5, 0.5)


def bimodal_ages(draft):
    draft.age = draft.rng.choice([35, 65], len(draft.age)) + 6 * draft.rng.standard_normal(len(draft.age))


def steep(draft):
    draft.slope_gain = 3.0


def mouse_ages(draft):
    draft.age = MOUSE_AGES[np.arange(len(draft.age)) * len(MOUSE_AGES) // len(draft.age)]
    draft.options["age_unit"] = "weeks"


def twin_ages(draft):
    draft.age[1::2] = draft.age[::2]


def repeated_ages(draft):
    draft.age[-len(draft.age) // 20 :] = draft.age[: len(draft.age) // 20]


def visit_ages(draft):
    subject = draft.options["subject"] = np.arange(len(draft.age)) // 3
    draft.age = draft.age[subject] + 4.0 * (np.arange(len(subject)) % 3 - 1)


def age_classes(draft):
    draft.age = draft.rng.uniform(30, 95, len(draft.age))
    draft.recorded = np.minimum(5 * np.round(draft.age / 5), 80)


def own_gain(draft):
    draft.covariates["site"] = draft.labels["site"]
    draft.values *= np.where(draft.labels["site"] == 1, 1.3, 1.0)[:, None]


def unnamed_sites(draft):
    draft.annotations["Site"] = np.array(["Leeds", "Oslo", "Porto"])[draft.labels["site"]]
    draft.values += draft.effects(draft.labels["site"], 0.5)


def unnamed_rin(draft):
    rin = draft.annotations["RIN"] = 8 - (draft.age > 55) + 0.7 * draft.rng.standard_normal(len(draft.age))
    draft.values += np.outer(rin - 8, draft.rng.normal(0, 0.4, draft.n_features))


def hinged_covariate(draft):
    weight = draft.covariates["weight"] = 2.5 * (draft.age > 50) + draft.rng.standard_normal(len(draft.age))
    draft.values += np.outer(np.maximum(weight, 0), draft.rng.standard_normal(draft.n_features))


def cages(draft):
    draft.labels["cage"] = np.arange(len(draft.age)) // 4
    draft.values += draft.effects(draft.labels["cage"], 0.4)


def cage_column(draft):
    draft.annotations["cage"] = draft.labels["cage"]


def batches(draft):
    order = np.argsort(np.argsort(draft.age + 10 * draft.rng.standard_normal(len(draft.age))))
    draft.labels["batch"] = 10 * order // len(order)
    draft.values += draft.effects(draft.labels["batch"], 0.3)


def batch_column(draft):
    draft.annotations["batch"] = draft.labels["batch"]


def tight_batches(draft):
    draft.annotations["batch"] = np.argsort(np.argsort(draft.age)) // 4


def idle_rin(draft):
    draft.annotations["RIN"] = 8 - (draft.age - 44) / 25 + 0.7 * draft.rng.standard_normal(len(draft.age))


def panel_in_the_old(draft):
    """Of correlated features without slopes, which would hide a small error."""
    factors = draft.rng.standard_normal((len(draft.age), 4))
    draft.values[:] = draft.noise + factors @ draft.rng.normal(0.3, 0.6, (4, draft.n_features))
    draft.values[np.ix_(draft.age < 55, draft.rng.random(draft.n_features) < 0.8)] = np.nan


def twins(draft):
    draft.values[1::2] += 0.5 * draft.noise[::2] + (np.sqrt(0.75) - 1) * draft.noise[1::2]


def repeated_runs(draft):
    count = len(draft.age) // 20
    draft.values[-count:] = draft.values[:count] + 0.3 * draft.noise[-count:]


def birth_cohort(draft):
    born = draft.age[1::3].repeat(3)
    draft.values += np.outer(wave(born, 40, 4), draft.rng.normal(0, 0.7, draft.n_features))
    draft.values += draft.effects(draft.options["subject"], 1.0) - 0.5 * draft.noise


def factors(draft):
    scores = draft.rng.standard_normal((len(draft.age), 5))
    draft.values += scores @ draft.rng.normal(0, 0.3, (5, draft.n_features))


def skewed_factor(draft):
    """One process, such as inflammation, that flares up in some of the old."""
    scores = draft.rng.exponential(1, len(draft.age)) * (draft.age - 10) / 40
    draft.values += np.outer(scores, draft.rng.standard_normal(draft.n_features))


def quiet_samples(draft):
    """A tenth of the samples are pools, with next to no noise."""
    draft.values[::10] -= 0.97 * draft.noise[::10]


def rising_variance(draft):
    draft.values += draft.noise * ((draft.age - 50) / 90)[:, None]


def skew(draft):
    draft.values += NOISE["exponential"](draft.rng, draft.values.shape) - draft.noise


def floor(draft):
    draft.values = np.maximum(draft.values, draft.quantile(0.3))


def plate_floors(draft):
    limits = np.array([draft.quantile(share) for share in (0.1, 0.2, 0.3, 0.4)])
    draft.values = np.maximum(draft.values, limits[np.arange(len(draft.age)) % len(limits)])


def low_gaps(draft):
    draft.values[draft.values < draft.quantile(0.3)] = np.nan


def soft_gaps(draft):
    draft.values[draft.rng.random(draft.values.shape) < expit(3 * (draft.quantile(0.3) - draft.values))] = np.nan


def noisy_gaps(draft, times=2, lacking=0.5):
    """In the middle two fifths of the ages, 40% of the features have so many times the SD, and lack some values."""
    hit = np.outer(np.abs(draft.age - 50) < 12, draft.rng.random(draft.n_features) < 0.4)
    draft.values += (times - 1) * hit * draft.noise
    draft.values[hit & (draft.rng.random(hit.shape) < lacking)] = np.nan


def imputed(draft):
    limit = draft.quantile(0.3)
    draft.values = np.where(
        draft.values < limit, limit - 1.5 + 0.3 * draft.rng.standard_normal(draft.values.shape), draft.values
    )


def raw(draft):
    draft.values = np.exp(0.7 * draft.values + draft.rng.normal(5, 1, draft.n_features))


def betas(draft):
    draft.values = expit(0.7 * draft.values + draft.rng.normal(0, 1.5, draft.n_features))


def rank_normal(draft):
    draft.options["transform"] = "rank-normal"


@dataclass(frozen=True, repr=False)
class Design:
    """`shape` is None, "curve" for a tenth of the features, or "wave" for a fifth."""

    name: str
    n_samples: int
    ages: tuple = ()
    nuisances: tuple = ()
    n_features: int = 300
    shape: str | None = None

    def __repr__(self):
        return f"{self.n_samples:,} x {self.n_features:,}, {self.name}"

    @property
    def fewest_features(self):
        """With fewer, weak batches cannot be found in the data."""
        return 2000 if "unrecorded" in self.name else 1

    def with_a_wave(self):
        """Bimodal ages leave nobody at the crest, and steep lines hide it even without a nuisance."""
        ages = tuple(change for change in self.ages if change not in (bimodal_ages, steep))
        return replace(self, ages=ages, shape="wave", n_samples=min(self.n_samples, 300))

    def draw(self, rng):
        """The cohort, and which features have the shape."""
        draft = Draft(rng, rng.uniform(20, 80, self.n_samples), self.n_features)
        for change in self.ages:
            change(draft)
        draft.noise = rng.standard_normal((self.n_samples, self.n_features))
        slopes = rng.normal(0, SLOPE_SD, self.n_features)
        draft.values = np.outer((draft.age - 50) * draft.slope_gain, slopes) + draft.noise
        shaped = np.arange(self.n_features) < {None: 0, "curve": 0.1, "wave": 0.2}[self.shape] * self.n_features
        sizes = shaped * rng.choice([-1, 1], self.n_features)
        if self.shape == "wave":
            draft.values += np.outer(wave(draft.age, CREST), sizes * (3 if self.n_samples < 100 else 1.5))
        elif self.shape == "curve":
            draft.values += np.outer(((draft.age - 50) / 30) ** 2, sizes * 30 / np.sqrt(self.n_samples))
        for change in self.nuisances:
            change(draft)
        age = draft.age if draft.recorded is None else draft.recorded
        covariates, annotations = (pd.DataFrame(own) if own else None for own in (draft.covariates, draft.annotations))
        options = {"transform": "none"} | draft.options
        return Cohort(draft.values, age, covariates, annotations=annotations, **options), shaped


DESIGNS = [
    Design("three sites, one with 1.3 times the gain", 600, (site_ages,), (own_gain,)),
    Design("sexes with their own slopes and shares", 600, (sex_shares,)),
    Design("lowest 30% at a floor", 400, (), (floor,)),
    Design("lowest 30% missing", 300, (), (low_gaps,)),
    Design("lowest 30% imputed at random", 300, (steep,), (imputed,)),
    Design("raw intensities", 300, (), (raw,)),
    Design("betas", 300, (), (betas,)),
    Design("rank-normal, bimodal ages", 1000, (bimodal_ages, steep), (rank_normal,)),
    Design("a hinge in a covariate", 1000, (), (hinged_covariate,)),
    Design("cages, with a column", 40, (mouse_ages,), (cages, cage_column)),
    Design("unrecorded cages", 40, (mouse_ages,), (cages,)),
    Design("unrecorded batches", 300, (), (batches,)),
    Design("undeclared twins", 200, (twin_ages,), (twins,)),
    Design("a twentieth run twice", 200, (repeated_ages,), (repeated_runs,)),
    Design("an unnamed site", 300, (site_ages,), (unnamed_sites,)),
    Design("an unnamed RIN", 300, (), (unnamed_rin,)),
    Design("birth cohort", 300, (visit_ages,), (birth_cohort,)),
    Design("five-year ages capped at 80", 300, (age_classes,)),
    Design("crossed: unnamed site, raw, floor", 300, (site_ages,), (unnamed_sites, raw, floor)),
    Design("crossed: raw, skew, rising variance", 300, (), (skew, rising_variance, raw)),
    Design("crossed: twins, betas, factors", 200, (twin_ages,), (twins, factors, betas)),
    Design("crossed: sexes, unnamed batch, floor", 300, (sex_shares,), (batches, batch_column, floor)),
    Design("crossed: cages with a column, raw", 40, (mouse_ages,), (cages, cage_column, raw)),
    Design("crossed: soft limit, rising variance", 300, (), (rising_variance, soft_gaps)),
    Design("crossed: unrecorded cages, factors", 40, (mouse_ages,), (cages, factors)),
    Design("crossed: gaps and more noise in the middle", 300, (), (noisy_gaps,)),
]
