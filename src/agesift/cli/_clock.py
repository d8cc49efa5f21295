"""The commands `clock audit`, `clock fit` and `clock predict`."""

import re
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from cyclopts import App, Parameter

import agesift
from agesift._errors import InputError
from agesift._wording import counted
from agesift.cli._commands import analyse, files_among, read_cohort, start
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
from agesift.io._output import Output

app = App(name="clock", help="Build, apply and audit biological age clocks.")

Impute = Literal["median"] | None
Pairs = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


@app.command
def audit(
    data: Path,
    /,
    *,
    out: Path,
    methods: str | None = None,
    score: ScoreFlags = None,
    in_sample: bool = False,
    random: int = 1000,
    by: GroupFlags = None,
    outcome: OutcomeFlags = None,
    impute: Impute = None,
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
        The clocks to build, as in ridge,mlr,equal. By default all.
    in_sample
        Score the people that the clocks learned from, as the clocks paper did.
    random
        Draws of random weights.
    impute
        Fill gaps with the training samples' medians. By default a sample that lacks a marker is left out.
    """
    analysis = partial(
        agesift.audit_clocks, methods=methods, in_sample=in_sample, n_random=random, impute=impute, **given(tuning)
    )
    analyse(analysis, data, out, given(cohort, score, by, outcome), run)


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


def _pairs(flag: str, words: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.partition("=") for word in words for pair in re.split(r",(?=[^,=]+=)", word)]
    if not all(marker and value for marker, _, value in pairs):
        raise InputError(f"{flag} takes MARKER=VALUE, not '{' '.join(words)}'.")
    return {marker.strip(): value.strip() for marker, _, value in pairs}


@app.command
def predict(
    model: str,
    data: Path,
    /,
    *,
    out: Path,
    map: Pairs = (),
    unit: Pairs = (),
    impute: Impute = None,
    age_transform: Literal["horvath"] | None = None,
    age_unit: UnitFlags = None,
    by: GroupFlags = None,
    cohort: CohortFlags = None,
    run: Run = RUN,
) -> None:
    """Apply a clock, with one row of output for each row of input.

    Parameters
    ----------
    model
        A saved clock, a CSV of features and weights, phenoage or metabohealth.
    data
        The people's file.
    out
        The CSV file for the results.
    map
        The column that holds a marker: MARKER=COLUMN ...
    unit
        The unit of one of PhenoAge's markers: MARKER=UNIT ...
    impute
        Fill gaps with medians. By default a row that lacks a marker gets a note and no result.
    age_transform
        Undo the transform of age that a table of weights was trained on.
    """
    from agesift.io._csv_writer import csv_bytes

    reading, columns, units = given(cohort, by, age_unit), _pairs("--map", map), _pairs("--unit", unit)
    output = Output.file(out, ".csv", files_among(Path(model), data, *reading.values()))
    terminal = start(output, run)
    clock = agesift.load_clock(model, age_transform=age_transform)
    with terminal.working(f"Reading {data.name}"):
        people = clock.read(data, columns=columns, jobs=run.jobs, **reading)
    predictions = clock.predict(people, columns=columns, units=units, impute=impute)
    output.write_file(csv_bytes(predictions))
    scored = predictions[clock.output].count()
    terminal.say(f"Scored {scored:,} of {counted(len(predictions), 'row')} with '{clock.method}'.", style="bold")
    notes = predictions["note"][predictions["note"] != ""].value_counts()
    terminal.say(*(f"  {counted(count, 'row')}: {note}" for note, count in notes.head().items()))
    terminal.say(*clock.notes, style="yellow")
    terminal.say("", f"Results: {out}")
