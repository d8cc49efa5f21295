"""The error rates of `clock_effects` and `clock_reliability`, and of surveys, as tables of docs/calibration.md."""

import sys
from dataclasses import dataclass

import numpy as np
import pandas as pd
from measures import LEVEL
from rates import on_few_cohorts, print_table

from agesift import Cohort, audit_clocks, clock_effects, clock_reliability, find_waves
from agesift.simulate._scenarios import wave

N_CLOCKS = 10
EFFECT_COLUMNS = {
    "p_any": ("False p_any", 0, 0.07),
    "covered": ("Interval covers", 0.92, 1),
    "power": ("Power", 0, 1),
    "bonferroni": ("Bonferroni's", 0, 1),
}
SURVEY_COLUMNS = {
    "change": ("False change", 0, 0.07),
    "nonlinear": ("False nonlinear", 0, 0.07),
    "waves": ("False waves", 0, 0.05),
    "fdr": ("FDR", 0, 0.07),
    "unweighted": ("Nonlinear without the design", 0, 1),
    "p_any": ("False p_any", 0, 0.07),
    "death": ("False link to death", 0, 0.07),
    "power": ("Wave found", 0, 1),
}


@dataclass(frozen=True)
class Groups:
    """Cases are `older` by so many years, and have `noisier` times the SD."""

    cases: int
    controls: int
    older: float = 8.0
    noisier: float = 1.0
    visits: int = 1
    skewed: bool = False
    curved: bool = False
    exposure: str = "case"

    def __str__(self):
        usual = vars(Groups(0, 0))
        changes = [f"{name}={value}" for name, value in list(vars(self).items())[2:] if value != usual[name]]
        return ", ".join([f"{self.cases} and {self.controls}", *changes])

    def noise(self, rng, count):
        draws = (
            rng.exponential(size=(count, N_CLOCKS + 1)) - 1 if self.skewed else rng.normal(size=(count, N_CLOCKS + 1))
        )
        return 0.8 * draws[:, :1] + 0.6 * draws[:, 1:]

    def result(self, rng, effect):
        count = self.cases + self.controls
        people = np.arange(count).repeat(rng.integers(min(self.visits, 2), self.visits + 1, count))
        case, visit = (people < self.cases) * 1.0, pd.Series(people).groupby(people).cumcount().to_numpy()
        age = rng.normal(50, 10, count)[people] + self.older * case + 2 * visit
        noise = 3 * self.noise(rng, count)[people] + 1.5 * self.noise(rng, len(age))
        trend = 50 * np.log(age.clip(10)) if self.curved else 0.9 * age
        shift = effect * case * (visit > 0 if self.visits > 1 else 1)
        scores = pd.DataFrame((trend + shift)[:, None] + noise * self.noisier ** case[:, None]).add_prefix("clock")
        cohort = Cohort(
            scores.iloc[:, :0], age, pd.DataFrame({self.exposure: case}), people, scores=scores, accept="ages"
        )
        return clock_effects(cohort, self.exposure, jobs=1)


def without_an_effect(groups, rng):
    result = groups.result(rng, 0.0)
    return {"p_any": result.p_any <= LEVEL, "covered": (result.effects["p"] > LEVEL).mean()}


def with_an_effect(groups, rng):
    sd = (2.0 if groups.visits > 1 else 3.4) * np.sqrt(groups.noisier**2 / groups.cases + 1 / groups.controls)
    result = groups.result(rng, 2 * sd)
    return {"power": result.p_any <= LEVEL, "bonferroni": result.effects["p"].min() * len(result.effects) <= LEVEL}


def on_replicates(count, rng):
    people = np.arange(count).repeat(rng.integers(2, 4, count))
    age = rng.uniform(30, 80, count)[people]
    scores = pd.DataFrame({"mine": age + rng.normal(0, 3, count)[people] + rng.normal(0, 2, len(age))})
    row = clock_reliability(
        Cohort(scores.iloc[:, :0], age, subject=people, scores=scores, accept="ages")
    ).reliability.iloc[0]
    return {"covered": row["low_divergence"] <= 9 / 13 <= row["high_divergence"]}


@dataclass(frozen=True)
class Survey:
    """Frail people of middle age are drawn five times as often. Units differ in their ages and in every feature."""

    samples: int
    units: int
    features: int

    def __str__(self):
        return f"{self.samples:,} x {self.features:,}, {self.units or 'no'} sampling units"

    def draw(self, rng):
        count = 5 * self.samples
        unit = rng.integers(self.units, size=count) if self.units else np.arange(count)
        age = rng.uniform(25, 75, count) + rng.uniform(-8, 8, count)[unit]
        frailty = rng.normal(size=count)
        chance = np.where((np.abs(age - 50) < 8) & (frailty > 0), 0.65, 0.13) * rng.lognormal(0, 0.3, count).clip(
            max=1.5
        )
        drawn = rng.random(count) < chance
        age, frailty, unit = age[drawn], frailty[drawn], pd.factorize(unit[drawn])[0]
        shape = len(age), self.features
        noise = 0.6 * frailty[:, None] + rng.normal(size=shape) + 0.3 * rng.normal(size=shape)[unit]
        design = {"psu": unit, "strata": np.minimum(unit, unit.max() - 1) // 2} if self.units else {}
        return age, noise, frailty, design | {"weights": 1 / chance[drawn], "accept": "ages"}


def on_lines(survey, rng):
    age, noise, _, design = survey.draw(rng)
    values = noise + np.outer(age, rng.normal(0, 0.02, survey.features))
    result = find_waves(Cohort(values, age, **design), jobs=1)
    found = {"nonlinear": result.p_nonlinear <= LEVEL, "waves": result.verdict == "waves"}
    return found | {"fdr": (result.features["q_nonlinear"] <= LEVEL).any()}


def on_noise(survey, rng):
    age, noise, _, design = survey.draw(rng)
    return {"change": find_waves(Cohort(noise, age, **design), jobs=1).p_age <= LEVEL}


@on_few_cohorts
def on_a_wave(survey, rng):
    age, noise, _, design = survey.draw(rng)
    steps = np.outer(wave(age, 60), 2.0 * (np.arange(survey.features) % 5 == 0))
    crests = find_waves(Cohort(noise + steps, age, **design), jobs=1).crests["age"]
    plain = find_waves(Cohort(noise + age[:, None] / 50, age, accept="ages"), jobs=1)
    return {"power": (np.abs(crests - 60) <= 3).any(), "unweighted": plain.p_nonlinear <= LEVEL}


def on_clocks(survey, rng):
    """The exposure goes with middle age, and deaths with nothing that the clocks measure."""
    age, noise, _, design = survey.draw(rng)
    scores = pd.DataFrame(age[:, None] + 3 * noise[:, :N_CLOCKS]).add_prefix("clock")
    exposed = pd.DataFrame({"exposed": 1 * (rng.random(len(age)) < np.where(np.abs(age - 50) < 8, 0.6, 0.3))})
    life = rng.exponential(30 * np.exp(-0.07 * (age - 55)))
    cohort = Cohort(scores.iloc[:, :0], age, exposed, scores=scores, time=life.clip(max=10), event=life < 10, **design)
    death = audit_clocks(cohort, scores=["clock0"], jobs=1).clocks["p"][0]
    return {"p_any": clock_effects(cohort, "exposed", jobs=1).p_any <= LEVEL, "death": death <= LEVEL}


def effect_jobs():
    for groups in (
        Groups(100, 300),
        Groups(8, 12),
        Groups(4, 40, noisier=3.0),
        Groups(15, 150, noisier=2.0),
        Groups(30, 120, skewed=True),
        Groups(100, 400, older=12.0, curved=True),
        Groups(40, 80, visits=4),
        Groups(12, 24, visits=3, noisier=1.5, exposure="arm"),
    ):
        yield str(groups), [(without_an_effect, groups, 0), (with_an_effect, groups, 0)]
    for count in (8, 40):
        yield f"The ICC of the divergence, {count} sets of replicates", [(on_replicates, count, 0)]


def survey_jobs():
    for survey in (Survey(300, 0, 100), Survey(1000, 30, 30), Survey(600, 100, 300)):
        yield str(survey), [(measure, survey, 0) for measure in (on_lines, on_noise, on_a_wave, on_clocks)]


if __name__ == "__main__":
    sys.exit(print_table(__doc__, EFFECT_COLUMNS, effect_jobs()) | print_table(__doc__, SURVEY_COLUMNS, survey_jobs()))
