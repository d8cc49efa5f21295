"""The commands `waves`, `replicate`, `pace` and `convert`."""

from functools import partial
from pathlib import Path

import agesift
from agesift.cli._commands import analyse, conclude, files_among, read_cohort, start
from agesift.cli._options import (
    RUN,
    SEEDED_RUN,
    SPREAD_RUN,
    CohortFlags,
    GroupFlags,
    OutcomeFlags,
    Run,
    ScoreFlags,
    SeededRun,
    SpreadRun,
    given,
)
from agesift.cli._terminal import Terminal
from agesift.io._output import Output


def waves(
    data: Path,
    /,
    *,
    out: Path,
    cohort: CohortFlags = None,
    by: GroupFlags = None,
    reference: str | None = None,
    gene_sets: Path | None = None,
    rivals: str | None = None,
    exact_ages: bool = False,
    run: SpreadRun = SPREAD_RUN,
) -> None:
    """Does anything change with age, is the change nonlinear, and does it crest?

    Parameters
    ----------
    data
        The cohort: CSV, Excel, Parquet, .h5ad, R, Stata, SAS, SPSS, a GEO series matrix, .adat, or a folder of counts.
    out
        The folder for the report, tables and figures.
    reference
        The group of --by that the others are compared with; by default one named like a control, or the first.
    gene_sets
        A .gmt file: tests and a rate curve for each set.
    rivals
        The ordinary explanations that a claim must survive: all (the default), none, or some of technical, composition,
        covariates, related, hidden-groups, birth-cohort, spread, mixtures, top-coding, logarithm, floors and scale.
    exact_ages
        Accept the oldest age as real, not as top-coding.
    """
    sets = agesift.read_gmt(gene_sets) if gene_sets else None
    analysis = partial(agesift.find_waves, gene_sets=sets, reference=reference, rivals=rivals, exact_ages=exact_ages)
    analyse(analysis, data, out, given(cohort, by), run)


def replicate(
    discovery: Path,
    replication: Path,
    /,
    *,
    out: Path,
    cohort: CohortFlags = None,
    rivals: str | None = None,
    exact_ages: bool = False,
    run: SpreadRun = SPREAD_RUN,
) -> None:
    """Do a second cohort's slopes, curvature, crests and features agree with the first's?

    Parameters
    ----------
    discovery
        The cohort in which the pattern is found. The options for cohorts apply to both; if they need different ones,
        convert each first.
    replication
        The cohort in which it is tested.
    out
        The folder for the report, tables and figures.
    rivals
        As for waves.
    exact_ages
        Accept the oldest age as real, not as top-coding.
    """
    reading = given(cohort)
    terminal = start(Output.folder(out, files_among(discovery, replication, *reading.values())), run)
    first, second = (read_cohort(data, reading, run, terminal) for data in (discovery, replication))
    conclude(
        partial(agesift.replicate, first, second, rivals=rivals, exact_ages=exact_ages), out, run, terminal, second
    )


def pace(
    data: Path,
    /,
    *,
    out: Path,
    outcome: OutcomeFlags = None,
    cohort: CohortFlags = None,
    run: SeededRun = SEEDED_RUN,
) -> None:
    """Each subject's pace of aging, from repeated visits.

    Parameters
    ----------
    data
        The cohort's file, with a row per visit. Name the subjects with --subject.
    out
        The folder for the report, tables and figures.
    """
    analyse(agesift.pace, data, out, given(cohort, outcome), run)


def convert(
    data: Path,
    /,
    *,
    out: Path,
    cohort: CohortFlags = None,
    by: GroupFlags = None,
    outcome: OutcomeFlags = None,
    score: ScoreFlags = None,
    run: Run = RUN,
) -> None:
    """Turn any input, a CSV larger than memory included, into an .h5ad file that analyses read in chunks.

    Parameters
    ----------
    data
        The cohort's file.
    out
        The file to write, ending in .h5ad.
    """
    terminal = Terminal(run.quiet)
    with terminal.working(f"Converting {data.name}"):
        record = agesift.convert(data, out, jobs=run.jobs, **given(cohort, by, outcome, score))
    terminal.describe(data, record.lines())
    terminal.say("", f"Cohort: {out}")
