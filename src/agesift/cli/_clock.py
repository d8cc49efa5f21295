"""The commands `clock audit`, `clock fit` and `clock predict`."""

import re
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import App, Parameter

from agesift._errors import InputError
from agesift._wording import counted
from agesift.cli._commands import analyse, read_cohort
from agesift.cli._options import COHORT_DEFAULTS, RUN_DEFAULTS, CohortOptions, RunOptions, TimeUnit, given
from agesift.cli._terminal import Terminal

app = App(name="clock", help="Build, apply and audit biological age clocks.")

Pairs = Annotated[tuple[str, ...], Parameter(consume_multiple=True)]


@Parameter(name="*", group="Outcome")
@dataclass(frozen=True, kw_only=True)
class OutcomeOptions:
    """Follow-up.

    Parameters
    ----------
    time
        The column of follow-up, from the subject's first row.
    time_unit
        Its unit.
    event
        The column that says how follow-up ended.
    event_value
        The value that means death, unless that is plain.
    age_unit
        Needed with follow-up, unless the ages are plainly adult human years.
    """

    time: str | None = None
    time_unit: TimeUnit | None = None
    event: str | None = None
    event_value: str | None = None
    age_unit: TimeUnit | None = None


@Parameter(name="*", group="Clock")
@dataclass(frozen=True, kw_only=True)
class TrainingOptions:
    """How clocks are trained.

    Parameters
    ----------
    impute
        Fill gaps with the training samples' medians. By default a sample that lacks a marker is left out.
    l1_ratio
        The elastic net's share of lasso (glmnet's alpha); by default 0.5.
    components
        Principal components for kdm and dysregulation; by default only for wide data.
    reference_age
        The oldest age in dysregulation's young reference.
    preselect
        Screen the markers by age before learning from deaths.
    life_table
        AccelerAge's reference: a CSV with the columns age and expectancy.
    """

    impute: Literal["median"] | None = None
    l1_ratio: float | None = None
    components: int | None = None
    reference_age: float | None = None
    preselect: bool = False
    life_table: Path | None = None

    def keywords(self) -> dict[str, Any]:
        from agesift.clocks._storage import read_life_table

        return given(self) | ({"life_table": read_life_table(self.life_table)} if self.life_table else {})


OUTCOME_DEFAULTS, TRAINING_DEFAULTS = OutcomeOptions(), TrainingOptions()


@app.command
def audit(
    data: Path,
    /,
    *,
    out: Path,
    methods: str | None = None,
    score: str = "",
    in_sample: bool = False,
    random: int = 1000,
    by: str | None = None,
    outcome: OutcomeOptions = OUTCOME_DEFAULTS,
    training: TrainingOptions = TRAINING_DEFAULTS,
    cohort: CohortOptions = COHORT_DEFAULTS,
    run: RunOptions = RUN_DEFAULTS,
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
    score
        Columns that hold clocks of your own: A,B
    in_sample
        Score the people that the clocks learned from, as the clocks paper did.
    random
        Draws of random weights.
    by
        Build a clock for each group of this column, such as sex.
    """
    from agesift.clocks._audit import audit_clocks

    analysis = partial(audit_clocks, methods=methods, in_sample=in_sample, n_random=random, **training.keywords())
    analyse(analysis, data, out, cohort, run, score=score, by=by, **given(outcome))


@app.command
def fit(
    data: Path,
    /,
    *,
    method: str,
    out: Path,
    by: str | None = None,
    outcome: OutcomeOptions = OUTCOME_DEFAULTS,
    training: TrainingOptions = TRAINING_DEFAULTS,
    cohort: CohortOptions = COHORT_DEFAULTS,
    run: RunOptions = RUN_DEFAULTS,
) -> None:
    """Train a clock and save it.

    Parameters
    ----------
    data
        The cohort's file.
    method
        mlr, ridge, elastic-net, kdm, kdm-plain, pca, equal, random, dysregulation; or from an outcome gompertz, cox
        or accelerage.
    out
        The clock's file, ending in .json.
    by
        Fit a clock for each group of this column, such as sex.
    """
    from agesift.clocks._fitting import fit_clock
    from agesift.clocks._storage import check_clock_path

    check_clock_path(out)
    terminal = Terminal(run.quiet)
    samples = read_cohort(data, cohort, terminal, by=by, **given(outcome))
    with terminal.working("Training"):
        clock = fit_clock(samples, method, seed=run.seed, jobs=run.jobs, **training.keywords())
    clock.save(out)
    trained_on = clock.trained_on or {}
    terminal.say(*(f"  Left out {entry}" for entry in clock.left_out[len(samples.left_out) :]), "")
    size = f"{counted(trained_on['n_samples'], 'sample')}; it uses {counted(len(clock.markers), 'marker')}"
    terminal.say(f"Trained '{method}' on {size}.", style="bold")
    terminal.say(*clock.notes, style="yellow")
    terminal.say("", f"Clock: {out}")


def _pairs(option: str, words: tuple[str, ...]) -> dict[str, str]:
    pairs = [pair.partition("=") for word in words for pair in re.split(r",(?=[^,=]+=)", word)]
    if not all(marker and value for marker, _, value in pairs):
        raise InputError(f"{option} takes MARKER=VALUE, not '{' '.join(words)}'.")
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
    impute: Literal["median"] | None = None,
    age_transform: Literal["horvath"] | None = None,
    age_unit: TimeUnit | None = None,
    by: str | None = None,
    cohort: CohortOptions = COHORT_DEFAULTS,
    run: RunOptions = RUN_DEFAULTS,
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
    age_unit
        The ages' unit, if it is not the clock's.
    by
        The column of groups, if it is named otherwise than in training.
    """
    from agesift.clocks._storage import load_clock, save_predictions

    clock, columns, units = load_clock(model, age_transform=age_transform), _pairs("--map", map), _pairs("--unit", unit)
    terminal = Terminal(run.quiet)
    with terminal.working(f"Reading {data.name}"):
        people = clock.read(data, columns, age_unit=age_unit, by=by or clock.group_column, **given(cohort))
    predictions = clock.predict(people, columns=columns, units=units, impute=impute)
    save_predictions(predictions, out)
    scored = predictions[clock.output].count()
    terminal.say(f"Scored {scored:,} of {counted(len(predictions), 'row')} with '{clock.method}'.", style="bold")
    notes = predictions["note"][predictions["note"] != ""].value_counts()
    terminal.say(*(f"  {counted(count, 'row')}: {note}" for note, count in notes.head().items()))
    terminal.say(*clock.notes, style="yellow")
    terminal.say("", f"Results: {out}")
