"""Cohorts with known shapes, groups, sets and replications, and what each says of the findings beyond the verdict."""

from dataclasses import dataclass, replace

import numpy as np
from cells import label
from measures import LEVEL, false_discovery_proportion

from agesift import Cohort, find_waves, replicate
from agesift.simulate import Scenario
from agesift.simulate._scenarios import wave

CREST = 48
# Each curve of the position u in the ages, which is about -1 to 1, and the name that is true of it.
CURVES = [
    (lambda u: u, "linear"),
    (lambda u: np.maximum(u, 0) * 1.5, "accelerating"),
    (lambda u: np.exp(2 * u) / 4, "accelerating"),
    (lambda u: np.minimum(u, 0) * 1.5, "slowing"),
    (lambda u: u**2, "reversing"),
]
NAMED = ("accelerating", "slowing", "reversing", "wave")


@dataclass(frozen=True, repr=False)
class Trial:
    """A scenario gives the ages and the noise. `truth` is the reversal. A `late` group is seen only when oldest."""

    noise: Scenario
    truth: float = 0.0
    late: bool = False
    # If over 1, the treated are few, and a fifth of their features have this many times the SD.
    noisier: float = 1.0

    def __repr__(self):
        return label(self.noise)

    def draw(self, rng):
        return self.noise.draw(rng).cohort


def with_means(noise, means, rows=slice(None), **options):
    covariates = noise.covariates[rows].reset_index(drop=True) if noise.covariates.size else None
    values = (noise.chunk(slice(None)) + means)[rows]
    return Cohort(values, noise.age[rows], covariates, noise.subjects.codes[rows], accept="ages", **options)


def position(age):
    return (age - age.mean()) / (1.7 * age.std())


def signs(rng, count):
    return rng.choice([-1, 1], count)


def share_that_lines_miss(age, means):
    centred = means - means.mean(axis=0)
    linear = np.sum(((age - age.mean()) @ centred) ** 2) / np.sum((age - age.mean()) ** 2)
    return max(1 - linear / np.sum(centred**2), 0.0)


def share_and_variance(trial, result, means, age):
    truth = round(share_that_lines_miss(age, means), 9)
    found = {"share": not (truth < result.nonlinear_share_low or truth > result.nonlinear_share_high)}
    if trial.noise.variance == "equal":
        found |= {
            "variance": result.variance.p <= LEVEL,
            "variance_fdr": (result.features["q_variance"] <= LEVEL).any(),
        }
    elif trial.noise.variance == "late":
        found["variance_found"] = result.variance.p <= LEVEL and result.variance.change > 0
    return found


def on_shapes(trial, rng):
    """Lines, hinges, exponentials, plateaus and U shapes of random sizes, and steps of 1.5 SD at 1,000 samples."""
    noise = trial.draw(rng)
    age, kinds = noise.age, np.arange(noise.n_features) % (len(CURVES) + 1)
    steps, scale = kinds == len(CURVES), np.sqrt(1000 / len(age))
    curves = np.column_stack([*(curve(position(age)) for curve, _ in CURVES), wave(age, CREST)])
    means = curves[:, kinds] * signs(rng, len(kinds)) * scale * np.where(steps, 1.5, rng.uniform(0.3, 2, len(kinds)))
    result = find_waves(with_means(noise, means), jobs=1)
    table, truth = result.features, np.array([*(name for _, name in CURVES), "wave"])[kinds]
    found = {name: false_discovery_proportion(1.0 * (table["shape"] != name), truth == name) for name in NAMED}
    waves = table[steps & (table["shape"] == "wave")]
    found["named"] = np.mean((table["shape"] == truth)[np.isin(truth, NAMED) & ~steps])
    found["power"] = len(waves) / steps.sum()
    found["interval"] = ((waves["crest_low"] <= CREST) & (waves["crest_high"] >= CREST)).mean()
    return found | share_and_variance(trial, result, means, age)


def on_straight_lines(trial, rng):
    """With random sets of features, and sets that share their noise."""
    noise = trial.draw(rng)
    count = noise.n_features
    means = np.outer(position(noise.age), rng.normal(0, 0.5, count))
    modules = 0.6 * rng.standard_normal((noise.n_samples, 2)).repeat(20, axis=1)
    cohort = with_means(noise, means + np.pad(modules, ((0, 0), (0, count - 40))))
    members = [
        np.arange(20),
        np.arange(20, 40),
        rng.choice(count, 5, replace=False),
        rng.choice(count, 30, replace=False),
    ]
    result = find_waves(cohort, gene_sets={str(k): cohort.features[own] for k, own in enumerate(members)}, jobs=1)
    return share_and_variance(trial, result, means, noise.age) | {
        "sets": (result.gene_sets.sets["p_direction"] <= LEVEL).mean()
    }


def on_a_background(trial, rng):
    """A step of 2 SD in a twentieth of the features, while the others accelerate."""
    noise = trial.draw(rng)
    steps = np.arange(noise.n_features) % 20 == 0
    means = np.where(steps, 2 * wave(noise.age, CREST)[:, None], np.exp(2 * position(noise.age))[:, None] / 2)
    result = find_waves(with_means(noise, means * signs(rng, len(steps))), jobs=1)
    return {"power": "a wave of" in result.sentence or result.verdict == "waves"}


def on_close_waves(trial, rng):
    """Two sharp steps, seven years apart, in the same features."""
    noise = trial.draw(rng)
    means = np.outer(wave(noise.age, 46, 0.5) + wave(noise.age, 53, 0.5), signs(rng, noise.n_features))
    ages = find_waves(with_means(noise, means), jobs=1).crests["age"]
    return {"power": len(ages) == 2 and np.allclose(ages, [46, 53], atol=1.5)}


def on_sets_in_a_crest(trial, rng):
    noise = trial.draw(rng)
    count = noise.n_features
    cohort = with_means(noise, np.outer(wave(noise.age, CREST), 2 * signs(rng, count) * (np.arange(count) < count / 5)))
    members = [np.arange(15), *(rng.choice(count, size, replace=False) for size in (5, 10, 30))]
    sets = {str(k): cohort.features[own] for k, own in enumerate(members)}
    found = find_waves(cohort, gene_sets=sets, jobs=1).gene_sets.crests
    significant = found["set"][found["p"] <= LEVEL]
    return {"sets": (significant != "0").sum() / (len(members) - 1), "power": (significant == "0").any()}


def on_a_treatment(trial, rng):
    """A fifth of the features change by 2.5 SD. The treated lack a share of that."""
    noise = trial.draw(rng)
    age, count = noise.age, noise.n_features
    treated = rng.permutation(noise.subjects.count)[noise.subjects.codes] % 2 == 1
    if trial.noisier > 1:
        treated = rng.permutation(len(age)) % 6 == 0
    if trial.late:
        treated = (age == age.max()) & (np.arange(len(age)) % 2 == 1)
    progress = (age - age.min()) / np.ptp(age) * (1 - trial.truth * treated)
    means = np.outer(progress, 2.5 * signs(rng, count) * (np.arange(count) % 5 == 0))
    means += (trial.noisier - 1) * noise.chunk(slice(None)) * np.outer(treated, np.arange(count) % 5 == 1)
    groups = find_waves(with_means(noise, means, group=np.where(treated, "treated", "control")), jobs=1).groups
    row, overall = groups.reversal.iloc[0], groups.differences.iloc[0]
    found = {"reversal": not (trial.truth < row["low"] or trial.truth > row["high"]), "measured": row["p"] >= 0}
    if trial.truth:
        return found | {"power": row["p"] <= LEVEL}
    return found | {"level": overall["p_level"] <= LEVEL, "slope": overall["p_slope"] <= LEVEL}


def noisier_treated(trial, rng, fill, effect=0.0):
    """The treated have up to 2.5 times the SD, at the oldest age. A third of the features age, alike in both groups.

    The lowest quarter of all values are "tied" or "gaps". The treatment moves every tenth feature by `effect`.
    """
    noise = trial.draw(rng)
    age, count = noise.age, noise.n_features
    treated = (np.arange(len(age)) % 2 == 1) & ((age == age.max()) | (not trial.late))
    progress, moved = (age - age.min()) / np.ptp(age), np.arange(count) % 10 == 0
    values = noise.chunk(slice(None)) * (1 + 1.5 * progress * treated)[:, None] + rng.normal(0, 3, count)
    values += np.outer(progress - 0.5, rng.normal(0, 1.5, count) * (np.arange(count) % 3 == 0))
    values += np.outer(treated, effect * moved * signs(rng, count))
    floor = np.quantile(values, 0.25)
    values[values < floor] = {"tied": floor, "gaps": np.nan}[fill]
    kept = np.count_nonzero(values > floor, axis=0) > 1
    return Cohort(values[:, kept], age, group=np.where(treated, "treated", "control"), transform="none"), moved[kept]


def on_a_limit(trial, rng, fill):
    overall = find_waves(noisier_treated(trial, rng, fill)[0], jobs=1).groups.differences.iloc[0]
    return {"level": overall["p_level"] <= LEVEL, "slope": overall["p_slope"] <= LEVEL}


def on_unrelated_cohorts(trial, rng):
    """Two halves with the same noise factors, each with slopes, curves and a wave of its own."""
    noise = trial.draw(rng)
    count, u = noise.n_features, position(noise.age)
    first, halves = rng.permutation(noise.subjects.count)[noise.subjects.codes] % 2 == 0, []
    for rows in (first, ~first):
        sizes = (
            rng.standard_normal((3, count))
            * [[0.5], [0.3], [2.0]]
            * [[1] * count, [1] * count, rng.random(count) < 0.2]
        )
        halves.append(with_means(noise, np.column_stack([u, u**2, wave(noise.age, CREST)]) @ sizes, rows))
    result = replicate(*halves, jobs=1)
    crests = (result.crests["p"] <= LEVEL).any()
    return {"p_slopes": result.p_slopes <= LEVEL, "p_curvature": result.p_curvature <= LEVEL, "p_crests": crests}


def on_a_second_cohort(trial, rng):
    """Of 80, after a wave was found in the other samples. A second cohort with a hinge there must not confirm it."""
    simulated = replace(trial.noise, trajectory="wave").draw(rng)
    both = simulated.cohort
    second = rng.permutation(both.n_samples) < 80
    result = replicate(both.only(~second), both.only(second), jobs=1)
    hinge = np.maximum(both.age - 40, 0) / 10 - wave(both.age, 44)
    other = replicate(both.only(~second), with_means(both, np.outer(hinge, simulated.effects[1]), second), jobs=1)
    return {
        "power": result.verdict == "waves" if result.verdict_discovery == "waves" else np.nan,
        "p_crests": other.crests["replicated"].any(),
    }
