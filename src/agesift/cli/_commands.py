"""What the analyses' commands share: check the output, read, analyse, save, and say what was found."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agesift.cli._options import Run, SeededRun, SpreadRun
from agesift.cli._terminal import Terminal
from agesift.io._output import Output

if TYPE_CHECKING:
    from agesift._result import Result
    from agesift.cohort._cohort import Cohort

Reader = Callable[..., "Cohort"]


def files_among(*values: object) -> list[Path]:
    return [value for value in values if isinstance(value, Path)]


def start(output: Output, run: Run) -> Terminal:
    """Refuses a place that cannot take the output before any work is done."""
    output.check()
    return Terminal(run.quiet)


def read_cohort(
    data: Path, reading: Mapping[str, Any], run: Run, terminal: Terminal, reader: Reader | None = None
) -> "Cohort":
    from agesift import read

    with terminal.working(f"Reading {data.name}"):
        cohort = (reader or read)(data, jobs=run.jobs, **reading)
    terminal.describe(data, cohort.record().lines())
    return cohort


def conclude(
    analysis: "Callable[..., Result]", out: Path, run: SeededRun, terminal: Terminal, cohort: "Cohort | None"
) -> None:
    from agesift import on_cluster

    with terminal.working("Preparing"), on_cluster(run.scheduler if isinstance(run, SpreadRun) else None):
        result = analysis(seed=run.seed, jobs=run.jobs, progress=terminal.progress)
    with terminal.working("Writing the report"):
        report = result.save(out)
    terminal.say(
        *(f"  Left out {entry}" for entry in result.record.left_out if not cohort or entry not in cohort.left_out), ""
    )
    terminal.say(*result.finding.split("\n"), style="bold")
    terminal.say(*result.cautions, style="yellow")
    terminal.say("", f"Report: {report}")


def analyse(
    analysis: "Callable[..., Result]",
    data: Path,
    out: Path,
    reading: Mapping[str, Any],
    run: SeededRun,
    reader: Reader | None = None,
    inputs: Sequence[Path] = (),
) -> None:
    terminal = start(Output.folder(out, files_among(data, *inputs, *reading.values())), run)
    cohort = read_cohort(data, reading, run, terminal, reader)
    conclude(partial(analysis, cohort), out, run, terminal, cohort)
