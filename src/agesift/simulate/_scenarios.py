"""Ages x trajectory x noise: the one generator behind the demo, the tests and the benchmarks."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy.special import expit

from agesift._errors import InputError
from agesift._options import check_choice
from agesift.cohort._cohort import Cohort
from agesift.parallel._settings import Seed
from agesift.simulate import _ages as ages
from agesift.stats._arrays import Flags, Floats

Generator = np.random.Generator
MOST_CELLS = 10**9


def check_size(n_samples: int, n_features: int) -> None:
    if n_samples < 2 or n_features < 1 or n_samples * n_features > MOST_CELLS:
        raise InputError(
            f"A simulation takes at least 2 samples and 1 feature, and at most {MOST_CELLS:,} values, not "
            f"{n_samples:,} x {n_features:,}."
        )


def _late(u: Floats) -> Floats:
    late: Floats = np.expm1(10 * u) / np.expm1(10)
    return late


# The noise SD at each age, scaled to [0, 1]: the four trends of the waves paper.
VARIANCE_TRENDS: dict[str, Callable[[Floats], Floats]] = {
    "equal": np.ones_like,
    "middle": lambda u: 0.25 + 5.75 * (1 - np.abs(2 * u - 1)),
    "ends": lambda u: 0.5 + 3.5 * np.abs(2 * u - 1),
    "late": lambda u: 2 + 6 * _late(u),
    "early": lambda u: 6 - 5.75 * _late(u),
}

# Each has mean 0 and variance 1. The skewness of the last two is 2 and 6.2.
NOISE: dict[str, Callable[[Generator, tuple[int, int]], Floats]] = {
    "gaussian": lambda rng, shape: rng.standard_normal(shape),
    "exponential": lambda rng, shape: rng.standard_exponential(shape) - 1,
    "lognormal": lambda rng, shape: (np.exp(rng.standard_normal(shape) - 0.5) - 1) / np.sqrt(math.e - 1),
}

CRESTS = {"wave": [44], "two-waves": [40, 60]}


def wave(age: Floats, crest: float, scale: float = 2.0) -> Floats:
    step: Floats = expit((age - crest) / scale)
    return step


# A trajectory is one or more shapes, each followed by its own set of features and about 1 from end to end.
TRAJECTORIES: dict[str, list[Callable[[Floats], Floats]]] = {
    "linear": [],
    "quadratic": [lambda age: ((age - 50) / 30) ** 2],
    "exponential": [lambda age: np.exp((age - 80) / 15)],
    "plateau": [lambda age: -np.exp((20 - age) / 15)],
    "hinge": [lambda age: np.maximum(age - 50, 0) / 30],
    **{name: [partial(wave, crest=crest) for crest in crests] for name, crests in CRESTS.items()},
}


@dataclass(frozen=True)
class Simulated:
    """A cohort and its truth, in the order drawn. The noise has a mean variance of 1 over the samples.

    `means` is samples x features, without the covariates' effects; `shapes` is shapes x features, True where a
    feature follows that shape. `effects` holds each feature's slope per unit of age, then its size of each shape.
    """

    cohort: Cohort
    age: Floats
    means: Floats
    shapes: Flags
    effects: Floats


@dataclass(frozen=True, kw_only=True)
class Scenario:
    """A way to draw cohorts.

    Attributes
    ----------
    n_samples : int
        By default 100, or as many as the ages given.
    ages : str or list of float
        A name, "uniform:LOW:HIGH", "normal:MEAN:SD", a mixture "normal:MEAN:SD:SHARE+...", or a list.
    trajectory, variance, noise : str
        Names from this module's tables. `variance="mixed"` gives the features the five trends in turn.
    slope_sd : float
        Every feature has a straight line, with a slope of this SD per year.
    share, effect : float
        The share of the features that follow each shape, and by how many noise SDs, up or down.
    outliers : int
        Samples in the middle of the ages whose noise has five times the SD added.
    factors, factor_share : int, float
        Shared factors, and the share of the noise variance that they carry.
    covariates : bool
        Adds a cohort label and a weight, both tied to age, and a sex; all three affect the features.
    gaps, gaps_in_old : float, bool
        The share of values that are missing, and whether it grows with age.
    most_visits : int
        Subjects come one to this many times, two years apart, with a correlation of 0.7.
    """

    n_samples: int = 0
    n_features: int = 1000
    ages: str | Sequence[float] = "uniform"
    trajectory: str = "linear"
    slope_sd: float = 0.0
    share: float = 0.2
    effect: float = 1.5
    variance: str = "equal"
    noise: str = "gaussian"
    outliers: int = 0
    factors: int = 0
    factor_share: float = 0.3
    covariates: bool = False
    gaps: float = 0.0
    gaps_in_old: bool = False
    most_visits: int = 1

    def __post_init__(self) -> None:
        choices: dict[str, Mapping[str, object]] = {
            "trajectory": TRAJECTORIES,
            "variance": {**VARIANCE_TRENDS, "mixed": None},
            "noise": NOISE,
        }
        for name, known in choices.items():
            check_choice(name, getattr(self, name), known)
        object.__setattr__(self, "ages", ages.checked(self.ages))
        object.__setattr__(self, "n_samples", self.n_samples or (100 if isinstance(self.ages, str) else len(self.ages)))
        check_size(self.n_samples, self.n_features)
        shares = self.share * len(TRAJECTORIES[self.trajectory]), self.factor_share, self.gaps
        if (
            not all(0 <= share <= 1 for share in shares)
            or min(self.slope_sd, self.outliers, self.factors, self.most_visits - 1) < 0
        ):
            raise InputError(
                "Shares must lie from 0 to 1, counts and SDs must not be negative, and everyone needs a visit."
            )

    def draw(self, seed: Seed = 0) -> Simulated:
        """Draw one cohort.

        Parameters
        ----------
        seed : int, Generator or None, default 0
            Fixes the draw.

        Returns
        -------
        Simulated
            The `cohort`, and its truth.
        """
        rng = np.random.default_rng(seed)
        n, p = self.n_samples, self.n_features
        subject = np.repeat(np.arange(n), rng.integers(1, self.most_visits + 1, n))[:n]
        age = ages.draw(self.ages, rng, n)[subject] + 2.0 * (np.arange(n) - np.searchsorted(subject, subject))
        position = (age - age.min()) / np.ptp(age)

        shapes = TRAJECTORIES[self.trajectory]
        follows = rng.permutation(p) // max(round(self.share * p), 1) == np.arange(len(shapes))[:, None]
        effects = np.vstack([rng.normal(0, self.slope_sd, p), self.effect * follows * rng.choice([-1, 1], p)])
        means = np.column_stack([age - 50, *(shape(age) for shape in shapes)]) @ effects
        values = self._noise(rng, position, subject)
        values += means
        covariates = self._add_covariates(rng, age, values) if self.covariates else None
        if self.gaps:
            chance = position / position.mean() if self.gaps_in_old else np.ones(n)
            values[rng.random((n, p)) < self.gaps * chance[:, None]] = np.nan
        return Simulated(Cohort(values, age, covariates, subject, accept="ages"), age, means, follows, effects)

    def _noise(self, rng: Generator, position: Floats, subject: np.ndarray) -> Floats:
        def correlated(rows: int) -> Floats:
            own = NOISE[self.noise](rng, (rows, self.n_features))
            if not self.factors:
                return own
            shared = NOISE[self.noise](rng, (rows, self.factors)) @ loadings
            return math.sqrt(1 - self.factor_share) * own + math.sqrt(self.factor_share) * shared

        loadings = rng.standard_normal((self.factors, self.n_features))
        loadings /= np.linalg.norm(loadings, axis=0)
        noise = correlated(self.n_samples)
        if self.most_visits > 1:
            noise = np.sqrt(0.3) * noise + np.sqrt(0.7) * correlated(subject[-1] + 1)[subject]
        trends = list(VARIANCE_TRENDS) if self.variance == "mixed" else [self.variance]
        middle = np.argsort(np.abs(position - np.median(position)), kind="stable")[: self.outliers]
        for k, trend in enumerate(trends):
            sd = VARIANCE_TRENDS[trend](position)
            sd[middle] *= np.sqrt(1 + 5**2)
            noise[:, k :: len(trends)] *= sd[:, None] / np.sqrt(np.mean(sd**2))
        return noise

    def _add_covariates(self, rng: Generator, age: Floats, values: Floats) -> pd.DataFrame:
        standard = (age - age.mean()) / age.std()
        late_cohort = rng.random(len(age)) < expit(2 * standard)
        male = rng.random(len(age)) < 0.5
        weight = 0.5 * standard + 0.3 * standard**2 + rng.standard_normal(len(age))
        values += np.column_stack([late_cohort, male, weight]) @ rng.normal(0, 0.5, (3, self.n_features))
        labels = {"cohort": np.where(late_cohort, "B", "A"), "sex": np.where(male, "male", "female")}
        return pd.DataFrame(labels | {"weight": weight})
