"""The commands `simulate`, `reproduce`, `power` and `demo`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

import agesift
from agesift._errors import InputError
from agesift._options import refuse_unused
from agesift.cli._commands import conclude, files_among, read_cohort, start
from agesift.cli._options import (
    SEEDED_RUN,
    SPREAD_RUN,
    CohortFlags,
    GroupFlags,
    MayStartWithMinus,
    OutcomeFlags,
    SeededRun,
    SpreadRun,
    given,
)
from agesift.cli._terminal import Terminal
from agesift.io._output import Output

Ages = Annotated[str | None, MayStartWithMinus]


def _file(text: str | None) -> Path | None:
    return Path(text) if text and Path(text[:255]).is_file() else None


def _ages(text: str, column: str | None = None) -> str | list[float]:
    """A file's ages, or else the text."""
    return agesift.read(text, age=column, features=(), subject="none").age.tolist() if _file(text) else text


def simulate(
    scenario: str,
    /,
    *,
    out: Path,
    samples: int | None = None,
    features: int | None = None,
    ages: Ages = None,
    effect: float | None = None,
    share: float | None = None,
    slope_sd: float | None = None,
    variance: str | None = None,
    noise: str | None = None,
    outliers: int | None = None,
    factors: int | None = None,
    gaps: float | None = None,
    visits: int | None = None,
    covariates: bool | None = None,
    run: SeededRun = SEEDED_RUN,
) -> None:
    """Write a simulated cohort, with its truth beside it.

    Parameters
    ----------
    scenario
        none, linear, quadratic, exponential, plateau, hinge, wave or waves. With deaths: survival, clock-identical,
        clock-inverse, clock-unrelated, clock-partial, clock-true-false, or clock-a to clock-d. With visits: pace
        or birth-cohort.
    out
        The CSV file.
    samples
        Rows.
    features
        Molecules.
    ages
        uniform, gaussian, bimodal, tied, ipop, uniform:25:75, normal:50:7, a list, or a file with a column of ages.
    effect
        The trajectory's size, in SDs of the noise.
    share
        Of the features that follow it.
    slope_sd
        Of all features' straight lines, per unit of age.
    variance
        Where the noise is largest: equal, middle, ends, late, early or mixed.
    noise
        gaussian, exponential or lognormal.
    outliers
        Middle-aged samples with five times the noise.
    factors
        Shared factors, which carry 30% of the noise.
    gaps
        The share of missing values.
    visits
        The most samples from one subject.
    covariates
        Add a cohort, a sex and a weight, which affect the features.
    """
    from agesift.simulate._named import cohort_output

    cohort_output(out, files_among(_file(ages))).check()
    settings = {
        "n_samples": samples,
        "n_features": features,
        "ages": ages and _ages(ages),
        "effect": effect,
        "share": share,
    }
    settings |= {"slope_sd": slope_sd, "variance": variance, "noise": noise, "outliers": outliers, "factors": factors}
    settings |= {"gaps": gaps, "most_visits": visits, "covariates": covariates}
    chosen: dict[str, Any] = {name: value for name, value in settings.items() if value is not None}
    terminal = Terminal(run.quiet)
    with terminal.working("Simulating"):
        simulation = agesift.simulate.simulate(scenario, seed=run.seed, **chosen)
        truth = simulation.save(out)
    terminal.say(f"Simulated '{scenario}': {simulation.cohort.record().lines()[0]}", f"Data: {out}", f"Truth: {truth}")


def reproduce(
    name: str,
    /,
    *,
    out: Path,
    quick: bool = False,
    runs: int | None = None,
    data: Path | None = None,
    ages: str | None = None,
    outcome: OutcomeFlags = None,
    cohort: CohortFlags = None,
    run: SeededRun = SEEDED_RUN,
) -> None:
    """Rerun figures of the waves paper and the clocks paper, and check their claims.

    Parameters
    ----------
    name
        all, or figures: waves-1 to waves-10, waves-s2, waves-s3, clocks-1, clocks-2, clocks-4 to clocks-7.
    out
        The folder for the report, tables and figures.
    quick
        Average over 5 runs, not the papers' 100.
    runs
        Another number of runs.
    data
        A real cohort for waves-6 and waves-7, and with an outcome for clocks-7.
    ages
        Real ages in place of the iPOP-like ones: a list, or a file with a column called age.
    """
    from agesift._grids import numbers

    reading = given(cohort, outcome)
    if data is None:
        refuse_unused("without --data", **reading)
    terminal = start(Output.folder(out, files_among(data, _file(ages), *reading.values())), run)
    samples = read_cohort(data, reading, run, terminal) if data else None
    listed = numbers("ages", _ages(ages)).tolist() if ages else None
    conclude(
        partial(agesift.reproduce, name, cohort=samples, ages=listed, quick=quick, runs=runs),
        out,
        run,
        terminal,
        samples,
    )


def power(
    data: Path | None = None,
    /,
    *,
    out: Path,
    ages: Ages = None,
    claim: Literal["wave", "change"] | None = None,
    at: Ages = None,
    sizes: str | None = None,
    replication: str | None = None,
    share: float = 0.2,
    runs: int = 80,
    n_features: int | None = None,
    factors: int | None = None,
    cohort: CohortFlags = None,
    by: GroupFlags = None,
    run: SpreadRun = SPREAD_RUN,
) -> None:
    """The smallest wave that a design can find, and the false waves that DE-SWAN would draw for it.

    Parameters
    ----------
    data
        The cohort's file, or a file with only its ages.
    out
        The folder for the report, tables and figures.
    ages
        In place of a file, the samples' ages: 3,3,12,12,... or 20:80:0.5
    claim
        What to find; by default a wave, or a change if the design has under 12 subjects or 4 ages.
    at
        The ages at which to plant a wave; by default seven.
    sizes
        Other numbers of subjects; by default half, twice and four times as many.
    replication
        Sizes of second cohorts, for their power to replicate this one's pattern.
    share
        Of the features that take part in the wave.
    runs
        Simulated cohorts for each age and size.
    n_features
        With only ages: the features to simulate; by default 1,000.
    factors
        With only ages: the shared factors that carry 30% of the noise; by default 5.
    """
    if (data is None) == (ages is None):
        raise InputError("Give either a file or --ages.")
    reading = given(cohort, by)
    if data is None:
        unused = {name: value for name, value in reading.items() if name != "age" or not _file(ages)}
        refuse_unused("without a cohort's file", **unused)
    terminal = start(Output.folder(out, files_among(data, _file(ages), *reading.values())), run)
    samples = read_cohort(data, reading, run, terminal) if data else None
    search = partial(
        agesift.power,
        claim=claim,
        at=at,
        sizes=sizes,
        replication=replication,
        share=share,
        runs=runs,
        n_features=n_features,
        factors=factors,
    )
    conclude(partial(search, samples or _ages(ages or "", reading.get("age"))), out, run, terminal, samples)


def demo(*, out: Path = Path("agesift-demo"), run: SeededRun = SEEDED_RUN) -> None:
    """Run every analysis on simulated cohorts whose truth is known.

    Parameters
    ----------
    out
        The folder for the cohorts and their reports.
    """
    from agesift._demo import MORTALITY_TRUTH

    terminal = start(Output.folder(out), run)
    with terminal.working("Simulating"):
        result = agesift.demo(seed=run.seed, jobs=run.jobs, progress=terminal.progress)
    with terminal.working("Writing the reports"):
        report = result.save(out)
    for case in result.cases:
        terminal.say(f"Simulated '{case.name}': {case.result.record.lines()[0]}", f"  Truth: {case.truth}.")
        mark = "right" if case.is_right else "wrong"
        terminal.say(f"  Verdict: {case.result.verdict} ({mark}). {case.result.sentence}", style="bold")
        terminal.say(*(f"  agesift {name}: {other.sentence}" for name, other in case.others.items()), "")
    terminal.say(f"Simulated 'mortality': {result.audit.record.lines()[0]}", f"  Truth: {MORTALITY_TRUTH}.")
    terminal.say(f"  agesift clock audit: {result.audit.sentence}", "", f"Report: {report}")
