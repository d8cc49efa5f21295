"""The effect for which `power` predicts 80%, planted in fresh cohorts, as a table of docs/calibration.md."""

import sys
import zlib
from dataclasses import dataclass
from functools import cache

import numpy as np
import pandas as pd
from measures import LEVEL
from rates import print_table

from agesift import Cohort, power, replicate
from agesift.planning._lookalike import Lookalike
from agesift.planning._power import SCALE, TOLERANCE
from agesift.planning._second_cohort import replication_power
from agesift.simulate._scenarios import wave
from agesift.waves._verdict import challenged
from agesift.waves.rivals._catalogue import chosen_rivals

MULTIPLES = (1, 2, 4)
COLUMNS = {f"found {multiple}": (f"{multiple} x the size", 0.7, 0.9) for multiple in MULTIPLES}
REPLICATION_COLUMNS = {
    "predicted": ("Predicted", 0, 1),
    "replicated": ("Replicated", 0, 1),
    "excess": ("Too hopeful by", -0.1, 0.1),
}
# Each prediction has an error of its own, so a design's cohorts are shared among those from this many pilot cohorts.
PILOTS = 3


@dataclass(frozen=True)
class Design:
    """The noise has SD 1, of which `weak` is in 40 factors of falling size, and `cages` is shared by a cage."""

    name: str
    ages: tuple
    features: int
    claim: str = "wave"
    weak: float = 0.0
    skewed: bool = False
    gaps: float = 0.0
    cages: float = 0.0
    sites: bool = False
    floor: float = -np.inf
    cage_size: int = 3

    def __repr__(self):
        return f"{len(self.ages)} x {self.features:,}, {self.name}"

    @property
    def crest(self):
        return float(np.mean(np.quantile(self.ages, [0.3, 0.6])))

    def draw(self, rng, multiple=1, effect=0.0):
        age, fixed = np.tile(self.ages, multiple), np.random.default_rng(zlib.crc32(self.name.encode()))
        n, p, extent = len(age), self.features, np.ptp(age)
        loadings = fixed.normal(size=(40, p)) / np.sqrt(np.arange(1, 41))[:, None]
        own = rng.gamma(4, 0.5, (n, p)) - 2 if self.skewed else rng.normal(size=(n, p))
        noise = np.sqrt(self.weak) * rng.normal(size=(n, 40)) @ (loadings / np.linalg.norm(loadings, axis=0))
        noise += (
            np.sqrt(self.cages) * rng.normal(size=(n, p))[np.arange(n) // self.cage_size]
            + np.sqrt(1 - self.weak - self.cages) * own
        )
        shape = wave(age, self.crest, SCALE * extent) if self.claim == "wave" else age / extent
        noise += np.outer(shape, effect * (rng.permutation(p) < 0.2 * p) * rng.choice([-1, 1], p))
        noise += np.outer(age / extent, fixed.normal(0, 0.7 * (self.claim == "wave"), p))
        columns = {"cage": np.arange(n) // self.cage_size} if self.cages else {}
        if self.sites:
            columns["site"] = np.tile(np.digitize(self.ages + fixed.normal(0, 15, len(self.ages)), [40, 60]), multiple)
            noise += fixed.normal(0, 0.7, (3, p))[columns["site"]]
        values = np.where(
            rng.random((n, p)) < self.gaps, np.nan, np.maximum(noise, self.floor) * fixed.lognormal(0, 0.3, p)
        )
        return Cohort(values, age, annotations=pd.DataFrame(columns, range(n)), accept="ages")


def spread(count, draw):
    return tuple(np.sort(draw(np.random.default_rng(count), count)).round(1))


DESIGNS = [
    Design("Gaussian ages, weak factors", spread(70, lambda rng, n: rng.normal(52, 9, n)), 300, weak=0.4),
    Design("skew and gaps", spread(50, lambda rng, n: rng.uniform(20, 80, n)), 200, skewed=True, gaps=0.05),
    Design("three sites that go with age", spread(80, lambda rng, n: rng.uniform(20, 80, n)), 150, sites=True),
    Design("six ages of mice", tuple(np.repeat([3.0, 7, 12, 17, 22, 27], 5)), 500, weak=0.15),
    Design("a change, two ages", (3.0,) * 4 + (24.0,) * 4, 1000, "change"),
    Design("a change, cages of three", tuple(np.repeat([3.0, 12, 24], 9)), 400, "change", cages=0.3),
    Design(
        "a change, cages of two",
        tuple(np.repeat([4.0, 10, 16, 22], 6)),
        250,
        "change",
        weak=0.1,
        cages=0.4,
        cage_size=2,
    ),
    Design("half under a detection limit", spread(90, lambda rng, n: rng.uniform(20, 80, n)), 120, floor=0.0),
]


@cache
def predicted(design, pilot):
    cohort, at = design.draw(np.random.default_rng(pilot)), design.crest if design.claim == "wave" else None
    sizes = [multiple * len(design.ages) for multiple in MULTIPLES[1:]]
    return power(cohort, claim=design.claim, at=at, sizes=sizes, seed=pilot, jobs=1).detectable["effect"].tolist()


def is_found(cohort, claim, crest):
    """By the verdict of `find_waves`, without its tables."""
    found = challenged(cohort, chosen_rivals(None, exact_ages=True), 1).claim
    if claim == "change":
        return found.p_age <= LEVEL
    return any(abs(own.age - crest) <= TOLERANCE * np.ptp(cohort.age) for own in found.crests)


def directly(design, rng):
    effects = predicted(design, int(rng.integers(PILOTS)))
    return {
        f"found {multiple}": is_found(design.draw(rng, multiple, effect), design.claim, design.crest)
        for multiple, effect in zip(MULTIPLES, effects, strict=True)
    }


def jobs():
    return ((str(design), [(directly, design, 0)]) for design in DESIGNS)


@dataclass(frozen=True)
class Replication:
    design: Design
    effect: float
    size: int
    part: str

    def __repr__(self):
        return f"{self.design}: the {self.part}, in {self.size}"


def in_a_second_cohort(trial, rng):
    """Among first cohorts that claim that part. The second has the same truth, and evenly chosen ages of theirs."""
    count, both = len(trial.design.ages), trial.design.draw(rng, 2, trial.effect)
    first = both.only(both.input_rows < count)
    parts = replication_power(first, Lookalike(first, rng), int(rng.integers(2**31)), trial.size)
    predicted = parts["power"][[name.startswith(trial.part) for name in parts["part"]]].mean()
    chosen = count + ((np.arange(trial.size) + rng.random()) * count / trial.size).astype(int)
    result = replicate(first, both.only(np.isin(both.input_rows, chosen)), exact_ages=True, jobs=1)
    held = result.crests["replicated"].mean() if trial.part == "crest" else getattr(result, trial.part).p <= LEVEL
    held = np.nan if np.isnan(predicted) else held
    return {"predicted": predicted, "replicated": held, "excess": predicted - held}


def replication_jobs():
    for trial in (
        Replication(DESIGNS[4], 0.5, 6, "slopes"),
        Replication(DESIGNS[3], 1.6, 12, "curvature"),
        Replication(DESIGNS[0], 1.3, 20, "crest"),
    ):
        yield str(trial), [(in_a_second_cohort, trial, 0)]


if __name__ == "__main__":
    status = print_table(__doc__, COLUMNS, jobs(), cohorts=200)
    sys.exit(status | print_table(__doc__, REPLICATION_COLUMNS, replication_jobs(), cohorts=200))
