"""`power`: the false waves that a design invites, and the smallest true wave that it can show."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from os import PathLike
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agesift import _grids as grids
from agesift import _options as options
from agesift._errors import InputError, option
from agesift._wording import counted
from agesift.cohort import _requirements as requirements
from agesift.cohort._cohort import Cohort
from agesift.cohort._requirements import check_plain, working_on
from agesift.parallel._chunks import Progress
from agesift.parallel._processes import in_processes
from agesift.parallel._settings import Seed, checked_jobs, checked_seed
from agesift.planning._lookalike import Lookalike
from agesift.planning._power_result import LEAST_EFFECT, MOST_EFFECT, PowerResult
from agesift.planning._second_cohort import COLUMNS, replication_power
from agesift.planning._staircase import Threshold, find_threshold
from agesift.simulate._scenarios import Scenario, wave
from agesift.smoothing._smoother import SpanError
from agesift.waves._analysis import supported_change, supported_crests
from agesift.waves._crests import FEWEST_AGES_FOR_A_CREST
from agesift.waves.groups._analysis import check_groups
from agesift.windows._analysis import deswan

POWER = 0.8
# Shares of the age range: the step's logistic scale, and how near a crest must be to count. 2 and 6 years in 60.
SCALE, TOLERANCE = 1 / 30, 1 / 10
AGE_QUANTILES = (0.1, 0.9)
N_AGES = 7
SIZES = (0.5, 2, 4)
NULL_RESAMPLES = 199
FEWEST_RUNS = 20
USUAL_FEATURES, USUAL_FACTORS = 1000, 5
# Every trial analyses a cohort of this many values, held in memory.
MOST_CELLS = 50_000_000


def power(
    design: Cohort | Scenario | ArrayLike | str,
    *,
    claim: str | None = None,
    at: ArrayLike | str | None = None,
    sizes: Sequence[int] | str | None = None,
    replication: Sequence[int] | str | None = None,
    share: float = 0.2,
    runs: int = 80,
    n_features: int | None = None,
    factors: int | None = None,
    seed: Seed = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> PowerResult:
    """Find by simulation the smallest wave that `find_waves` detects with 80% power, and DE-SWAN's false waves.

    The wave is a step up or down in some of the features, on top of their straight lines. The cost is `runs`
    analyses for each age and each size.

    Parameters
    ----------
    design : Cohort, Scenario or array_like
        A cohort, whose own residuals are then the noise, and whose groups are adjusted for; or only its ages.
    claim : {'wave', 'change'}, optional
        What to find: a step, or a steady change from the youngest age to the oldest. By default a wave, unless the
        design has under 12 subjects or 4 ages.
    at : array_like or str, optional
        The wave's ages. By default seven, from the 10th to the 90th percentile; or between a few fixed ages.
    sizes : list of int, optional
        Other numbers of subjects, tried at the middle one of those ages. By default half, twice and four times.
    replication : list of int, optional
        Sizes of second cohorts, for their power to replicate this one's pattern.
    share : float, default 0.2
        Of the features that take part in the wave.
    runs : int, default 80
        Simulated cohorts for each age and size.
    n_features : int, optional
        For a list of ages: the features to simulate; by default 1,000.
    factors : int, optional
        For a list of ages: the shared factors that carry 30% of the noise; by default 5.
    seed : int, Generator or None, default 0
        Fixes the resampling. Results depend on nothing else: not on `jobs`, nor on the order of the rows.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    progress : callable, optional
        Called with the name of the stage, the steps done and the steps in all.

    Returns
    -------
    PowerResult
        The smallest detectable wave at each age and size.

    Examples
    --------
    >>> import agesift
    >>> list(agesift.power(range(20, 80), at=50, sizes=[], n_features=50, runs=20, jobs=1).detectable)
    ['n_subjects', 'age', 'effect', 'low', 'high']
    """
    seed, jobs = checked_seed(seed), checked_jobs(jobs)
    share, runs = options.number_above("share", share, 0, 1), options.whole_number("runs", runs, FEWEST_RUNS)
    is_file = isinstance(design, PathLike) or (isinstance(design, str) and Path(design).suffix[1:2].isalpha())
    if is_file or isinstance(design, pd.DataFrame):
        requirements.check_is_cohort(design)
    rng = np.random.default_rng([seed, 5])
    real = design if isinstance(design, Cohort) and design.n_features else None
    if real or isinstance(design, Scenario):
        options.refuse_unused("unless only ages are given", n_features=n_features, factors=factors)
    options.check_choice("claim", claim, (None, "wave", "change"))
    if not real:
        options.refuse_unused("without a cohort's own values", replication=replication)
    scenario = (
        None if real else _stand_in(design.age if isinstance(design, Cohort) else design, n_features, factors, rng)
    )
    cohort = scenario.draw(rng).cohort if scenario else real
    assert cohort is not None
    if isinstance(design, Cohort):
        cohort.source = design.source
    with working_on(cohort):
        check_plain(cohort)
        if cohort.group is not None:
            check_groups(cohort, None)
            cohort = cohort.adjusted_for_group()
        requirements.check_small_design(cohort)
        is_large = (
            cohort.subjects.count >= requirements.FEWEST_SUBJECTS
            and len(np.unique(cohort.age)) >= FEWEST_AGES_FOR_A_CREST
        )
        claim = claim or ("wave" if is_large else "change")
        cells, lookalike = _cells(cohort, claim, at, sizes), Lookalike(cohort, rng, with_lines=claim == "wave")
        second_sizes = _sizes(cohort, claim, replication or [], "replication")
        own_crests = [crest.age for crest in supported_crests(cohort)] if real and claim == "wave" else []
        false_waves, half_width = (
            _false_waves(cohort, seed, jobs, progress) if claim == "wave" else (pd.DataFrame(), np.nan)
        )
        scale = SCALE * float(np.ptp(cohort.age))
        search = partial(_threshold, cohort, lookalike, claim, share, runs, seed)
        found = dict(zip(cells, in_processes("Planting effects", search, cells, jobs, progress), strict=True))
        second = partial(replication_power, cohort, lookalike, seed)
        replicated = in_processes("Trying second cohorts", second, second_sizes, jobs, progress)
    detectable = [(*cell, one.effect, one.low, one.high) for cell, one in sorted(found.items())]
    curves = [
        (*cell, *point) for cell, one in sorted(found.items()) for point in zip(one.effects, one.powers, strict=True)
    ]
    return PowerResult(
        detectable=pd.DataFrame(detectable, columns=["n_subjects", "age", "effect", "low", "high"]),
        power_curves=pd.DataFrame(curves, columns=["n_subjects", "age", "effect", "power"]),
        false_waves=false_waves,
        replication=pd.concat(replicated, ignore_index=True) if replicated else pd.DataFrame(columns=COLUMNS),
        claim=claim,
        from_cohort=real is not None,
        noise=_noise(scenario, lookalike),
        n_limited=int(lookalike.limits.limited.sum()),
        own_crests=own_crests,
        second_sizes=second_sizes,
        share=share,
        scale=scale,
        half_width=half_width,
        runs=runs,
        record=cohort.record(),
        seed=seed,
    )


def _stand_in(
    design: Scenario | ArrayLike | str, n_features: int | None, factors: int | None, rng: np.random.Generator
) -> Scenario:
    """Straight lines that change by about one SD of the noise across the ages."""
    if isinstance(design, Scenario):
        return design
    ages = design if isinstance(design, str) else np.sort(grids.numbers("ages", design)).tolist()
    scenario = Scenario(
        ages=ages,
        n_features=USUAL_FEATURES if n_features is None else n_features,
        factors=USUAL_FACTORS if factors is None else factors,
    )
    drawn = replace(scenario, n_features=1).draw(rng).cohort.age
    return replace(scenario, ages=drawn.tolist(), slope_sd=1 / float(np.ptp(drawn)))


def _noise(scenario: Scenario | None, lookalike: Lookalike) -> str:
    if scenario:
        shared = f", of whose variance {scenario.factor_share:.0%} lies in {counted(scenario.factors, 'shared factor')}"
        kind = "Gaussian" if scenario.noise == "gaussian" else scenario.noise
        return (
            f"simulated {kind} noise in {counted(scenario.n_features, 'feature')}{shared if scenario.factors else ''}"
        )
    if lookalike.is_gaussian:
        return "Gaussian noise with the variances and correlations of the cohort's residuals"
    return "the cohort's own residuals, with each unit's sign flipped at random"


def _limits(cohort: Cohort, claim: str) -> tuple[int, int]:
    """The fewest subjects and the most that can be simulated."""
    own = cohort.subjects.count
    least = requirements.FEWEST_SUBJECTS if claim == "wave" else requirements.FEWEST_SAMPLES
    fewest = min(least + 2 * len(cohort.covariates.columns), own)
    fewest = max(fewest, -(-requirements.FEWEST_UNITS * own // cohort.units.count))
    return fewest, MOST_CELLS * own // (cohort.n_samples * cohort.n_features)


def _sizes(cohort: Cohort, claim: str, given: Sequence[int] | str, keyword: str) -> list[int]:
    counts = grids.numbers(keyword, given) if len(given) else np.empty(0)
    fewest, most = _limits(cohort, claim)
    if (counts % 1).any() or (counts < fewest).any():
        raise InputError(f"For a {claim} in this design, {option(keyword)} takes whole numbers of at least {fewest}.")
    if counts.max(initial=cohort.subjects.count) > most:
        raise InputError(
            f"With these features, power can be simulated for {fewest} to {most:,} subjects ({MOST_CELLS:,} values). "
            f"Change {option(keyword)}, or take some of the features with {option('features')}."
        )
    return [int(count) for count in counts]


def _wave_ages(cohort: Cohort, at: ArrayLike | str | None) -> list[float]:
    requirements.check_design(cohort)
    if len(np.unique(cohort.age)) < FEWEST_AGES_FOR_A_CREST:
        raise InputError(f"No wave of any size can be shown with under {FEWEST_AGES_FOR_A_CREST} distinct ages.")
    low, high = np.quantile(cohort.age, AGE_QUANTILES)
    ages = np.linspace(low, high, N_AGES) if at is None else np.unique(grids.numbers("at", at))
    if at is None and len(fixed := np.unique(cohort.age)) <= N_AGES + 3:
        # A crest needs slower change both before and after it.
        ages = (fixed[1:-2] + fixed[2:-1]) / 2
    if ages[0] < cohort.age[0] or ages[-1] > cohort.age[-1]:
        raise InputError(f"A wave must lie among the ages, which run from {cohort.age[0]:g} to {cohort.age[-1]:g}.")
    return list(map(float, ages))


def _cells(
    cohort: Cohort, claim: str, at: ArrayLike | str | None, sizes: Sequence[int] | str | None
) -> list[tuple[int, float]]:
    """The numbers of subjects and the ages to try, the slowest first. A change is complete at the oldest age."""
    if claim == "change":
        options.refuse_unused("where only a change is sought, as it is in a design too small for waves", at=at)
    ages = _wave_ages(cohort, at) if claim == "wave" else [float(cohort.age[-1])]
    own, (fewest, most) = cohort.subjects.count, _limits(cohort, claim)
    usual = [count for factor in SIZES if fewest <= (count := round(factor * own)) <= most]
    counts = _sizes(cohort, claim, usual if sizes is None else sizes, "sizes")
    return sorted({(own, age) for age in ages} | {(count, ages[len(ages) // 2]) for count in counts}, reverse=True)


def _false_waves(cohort: Cohort, seed: int, jobs: int, progress: Progress | None) -> tuple[pd.DataFrame, float]:
    run = partial(deswan, cohort, n_resamples=NULL_RESAMPLES, seed=seed, jobs=jobs, progress=progress)
    raw = run(exact_ages=True)
    names = {"null_mean": "mean", "null_low": "low", "null_high": "high"}
    table = raw.curve[["center", "n_younger", "n_older"]].join(
        raw.curve[list(names)].rename(columns=names).add_prefix("deswan_")
    )
    try:
        smoothed = run(
            half_width=raw.plan.half_widths[0], smooth="loess", test="lm" if cohort.covariates.size else "wilcoxon"
        ).curve
    except SpanError:
        # Nobody could run LOESS on this design either.
        smoothed = raw.curve * np.nan
    return table.join(smoothed[list(names)].rename(columns=names).add_prefix("smoothed_")), raw.plan.half_widths[0]


def _threshold(
    cohort: Cohort, lookalike: Lookalike, claim: str, share: float, runs: int, seed: int, cell: tuple[int, float]
) -> Threshold:
    n_subjects, crest = cell
    rng = np.random.default_rng([seed, n_subjects, int(np.float64(crest).view(np.uint64))])
    extent, p = float(np.ptp(cohort.age)), cohort.n_features
    shape = wave(cohort.age, crest, SCALE * extent) if claim == "wave" else (cohort.age - cohort.age[0]) / extent

    def detects(effect: float) -> bool:
        sizes = effect * (rng.permutation(p) < max(round(share * p), 1)) * rng.choice([-1, 1], p)
        drawn = lookalike.draw(rng, n_subjects, shape, sizes)
        if claim == "change":
            return supported_change(drawn)
        return any(abs(other.age - crest) <= TOLERANCE * extent for other in supported_crests(drawn))

    return find_threshold(detects, POWER, LEAST_EFFECT, MOST_EFFECT, runs)
