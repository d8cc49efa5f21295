"""The commands under `clock`."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

import agesift
from agesift._declaration import NAMES
from agesift._wording import counted
from agesift.cli._clock_options import APPLYING, Applying, clock_files
from agesift.cli._commands import Reader, analyse, files_among, read_cohort, start
from agesift.cli._options import (
    RUN,
    SEEDED_RUN,
    CohortFlags,
    GroupFlags,
    OutcomeFlags,
    Run,
    ScoreFlags,
    SeededRun,
    TuningFlags,
    UnitFlags,
    given,
)
from agesift.cli._terminal import Terminal
from agesift.io._output import Output

app = App(name="clock", help="Build, apply and audit biological age clocks.")

Impute = Literal["median"] | None


@app.command
def audit(
    data: Path,
    /,
    *,
    out: Path,
    methods: str | None = None,
    clocks: str | None = None,
    score: ScoreFlags = None,
    in_sample: bool = False,
    random: int = 1000,
    exact_ages: bool = False,
    by: GroupFlags = None,
    outcome: OutcomeFlags = None,
    applying: Applying = APPLYING,
    tuning: TuningFlags = None,
    cohort: CohortFlags = None,
    run: SeededRun = SEEDED_RUN,
) -> None:
    """Do clocks predict death, and do they beat equal and random weights?

    Parameters
    ----------
    data
        The cohort's file.
    out
        The folder for the report, tables and figures.
    methods
        The clocks to build, as in ridge,mlr,equal. By default all, or none beside --clocks.
    clocks
        Published clocks, saved clocks, or CSVs of features and weights: A,B
    in_sample
        Score the people that the clocks learned from, as the clocks paper did.
    random
        Draws of random weights.
    exact_ages
        Accept the oldest age as real. By default people with a top-coded age are left out.
    """
    keywords = applying.keywords()
    protocol: dict[str, Any] = {
        "methods": methods,
        "clocks": clocks,
        "in_sample": in_sample,
        "n_random": random,
        "exact_ages": exact_ages,
    }
    analysis = partial(agesift.audit_clocks, **protocol, **keywords, **given(tuning))
    reader = _reader(clocks, keywords) if methods == "none" or (clocks and not methods) else None
    analyse(analysis, data, out, given(cohort, score, by, outcome), run, reader, clock_files(clocks))


@app.command
def fit(
    data: Path,
    /,
    *,
    method: str,
    out: Path,
    by: GroupFlags = None,
    outcome: OutcomeFlags = None,
    impute: Impute = None,
    tuning: TuningFlags = None,
    cohort: CohortFlags = None,
    run: SeededRun = SEEDED_RUN,
) -> None:
    """Train a clock and save it.

    Parameters
    ----------
    data
        The cohort's file.
    method
        Such as ridge, elastic-net, kdm or, with an outcome, cox. The error for a wrong name lists all.
    out
        The clock's file, ending in .json.
    impute
        Fill gaps with the training samples' medians. By default a sample that lacks a marker is left out.
    """
    reading = given(cohort, by, outcome)
    terminal = start(Output.file(out, ".json", files_among(data, *reading.values())), run)
    samples = read_cohort(data, reading, run, terminal)
    with terminal.working("Training"):
        clock = agesift.fit_clock(samples, method, impute=impute, seed=run.seed, jobs=run.jobs, **given(tuning))
    clock.save(out)
    trained_on = clock.trained_on or {}
    terminal.say(*(f"  Left out {entry}" for entry in clock.left_out[len(samples.left_out) :]), "")
    size = f"{counted(trained_on['n_samples'], 'sample')}; it uses {counted(len(clock.markers), 'marker')}"
    terminal.say(f"Trained '{method}' on {size}.", style="bold")
    terminal.say(*clock.notes, style="yellow")
    terminal.say("", f"Clock: {out}")


@app.command(name="list")
def list_clocks() -> None:
    """List the published clocks, each with its tissue, unit, paper and terms of use."""
    from agesift.clocks.published._files import INSTALL, folder

    terminal = Terminal(quiet=False)
    for family, clocks in agesift.list_clocks().groupby("family", sort=False):
        terminal.say("", f"{family!s}: those of these that a file covers" if family else "Built in", style="bold")
        width = clocks["clock"].str.len().max()
        for _, row in clocks.iterrows():
            terminal.say(f"  {row['clock']:{width}}  " + "; ".join(row[["tissue", "unit", "paper", "terms"]]))
    if folder() is None:
        terminal.say("", f"All but the built-in clocks need their weights: {INSTALL}", style="yellow")


@app.command
def predict(
    model: str,
    data: Path,
    /,
    *,
    out: Path,
    age_transform: Literal["horvath"] | None = None,
    applying: Applying = APPLYING,
    age_unit: UnitFlags = None,
    by: GroupFlags = None,
    cohort: CohortFlags = None,
    run: Run = RUN,
) -> None:
    """Apply clocks, with one row of output for each row of input.

    Parameters
    ----------
    model
        Published clocks, saved clocks, or CSVs of features and weights: A,B
    data
        The people's file.
    out
        The CSV file for the results.
    age_transform
        Undo the transform of age that a table of weights was trained on.
    """
    from agesift._errors import about_file
    from agesift.clocks._panel import Panel, predictions
    from agesift.clocks.applying._inputs import Choices
    from agesift.clocks.applying._reading import read_needed
    from agesift.io._columns import NOT_NAMED
    from agesift.io._csv_writer import csv_bytes

    reading, choices = given(cohort, by, age_unit), Choices(**applying.keywords(), by_group=True)
    output = Output.file(out, ".csv", files_among(*clock_files(model), data, *reading.values()))
    terminal, panel = start(output, run), Panel(model, age_transform)
    with terminal.working(f"Reading {data.name}"):
        people = read_needed(list(panel.clocks.values()), data, choices, run.jobs, reading, row_by_row=True)
    with terminal.working("Applying"), about_file(data.name):
        found = predictions(panel, people, choices)
    table = found.scores
    if len(panel.clocks) == 1:
        ((name, clock),) = panel.clocks.items()
        table = table.rename(columns={name: clock.output, f"{name}_divergence": "divergence"})
        table = table[["sample", clock.output, "note", "divergence", "age"]]
    output.write_file(csv_bytes(table))
    for _, row in found.clocks.iterrows():
        terminal.say(f"Scored {row['n_scored']:,} of {counted(len(table), 'row')} with '{row['clock']}'.", style="bold")
        about = [f"Coverage {row['coverage']:.1%} by weight", *filter(None, row[["unit", "tissue", "paper", "terms"]])]
        terminal.say("  " + "; ".join(about))
    notes = table["note"][table["note"] != ""].value_counts()
    terminal.say(*(f"  {counted(count, 'row')}: {note:.300}" for note, count in notes.head().items()))
    terminal.say(*(f"  Left out {entry}" for entry in people.source.left_out if entry.reason != NOT_NAMED))
    terminal.say(*found.cautions, style="yellow")
    terminal.say("", f"Results: {out}")


@app.command
def effect(
    data: Path,
    /,
    *,
    exposure: str,
    out: Path,
    clocks: str | None = None,
    score: ScoreFlags = None,
    reference: str | None = None,
    cells: str | None = None,
    visit: str | None = None,
    trial: Annotated[bool | None, Parameter(negative="--no-trial")] = None,
    random: int = 1000,
    exact_ages: bool = False,
    applying: Applying = APPLYING,
    age_unit: UnitFlags = None,
    cohort: CohortFlags = None,
    run: SeededRun = SEEDED_RUN,
) -> None:
    """Does an exposure, a disease or a treatment go with these clocks?

    Parameters
    ----------
    data
        The cohort's file.
    exposure
        The column of the exposure, the case status or the trial's arm.
    out
        The folder for the report, tables and figures.
    clocks
        Published clocks, saved clocks, or CSVs of features and weights: A,B
    reference
        The category that the others are compared with. By default one named like a control, or the first by name.
    cells
        Columns of cell shares, or none. By default those named like blood cells, or shares estimated from the CpGs.
    visit
        The column that orders each subject's visits, if the ages do not.
    trial
        Test only the change from baseline. By default, if the exposure is called arm, treatment or the like.
    random
        Draws of random weights for each clock.
    exact_ages
        Accept the oldest age as real. By default a top-coded age is left out if the exposure goes with age.
    """
    reading, keywords = given(cohort, score, age_unit), applying.keywords()
    design: dict[str, Any] = {
        "reference": reference,
        "cells": cells,
        "visit": visit,
        "trial": trial,
        "exact_ages": exact_ages,
        "n_random": random,
    }
    analysis = partial(agesift.clock_effects, exposure=exposure, clocks=clocks, **design, **keywords)
    reader = _reader(clocks, keywords, [exposure, *NAMES.checked("cells", cells or ""), visit or ""])
    analyse(analysis, data, out, reading, run, reader, clock_files(clocks))


@app.command
def reliability(
    data: Path,
    /,
    *,
    out: Path,
    clocks: str | None = None,
    score: ScoreFlags = None,
    visit: str | None = None,
    change: float | None = None,
    applying: Applying = APPLYING,
    age_unit: UnitFlags = None,
    cohort: CohortFlags = None,
    run: SeededRun = SEEDED_RUN,
) -> None:
    """How well do clocks repeat, in replicates that --subject names?

    Parameters
    ----------
    data
        The cohort's file.
    out
        The folder for the report, tables and figures.
    clocks
        Published clocks, saved clocks, or CSVs of features and weights: A,B
    visit
        The column that tells visits from replicates, or none. By default one called visit, day or the like.
    change
        The effect to size a trial for, in each clock's unit. By default a year, or 0.2 SD of a score's divergence.
    """
    keywords = applying.keywords()
    analysis = partial(agesift.clock_reliability, clocks=clocks, visit=visit, change=change, **keywords)
    analyse(
        analysis,
        data,
        out,
        given(cohort, score, age_unit),
        run,
        _reader(clocks, keywords, [visit or ""]),
        clock_files(clocks),
    )


def _reader(clocks: str | None, keywords: dict[str, Any], describing: Sequence[str] = ()) -> Reader:
    """One that takes only the columns which the clocks need."""

    def read(data: Path, jobs: int | None, **options: Any) -> "agesift.Cohort":
        from agesift.clocks._panel import Panel
        from agesift.clocks.applying._inputs import Choices
        from agesift.clocks.applying._reading import read_needed

        needed = list(Panel(clocks).clocks.values())
        return read_needed(needed, data, Choices(**keywords), jobs, options, describing=describing)

    return read
