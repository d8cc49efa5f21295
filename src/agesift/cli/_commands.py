"""What the analyses' commands share: read, analyse, save, and say what was found."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from agesift.cli._options import CohortOptions, RunOptions, given
from agesift.cli._terminal import Terminal

if TYPE_CHECKING:
    from agesift._result import Result
    from agesift.cohort._cohort import Cohort


def read_cohort(data: Path, cohort: CohortOptions, terminal: Terminal, **roles: Any) -> "Cohort":
    from agesift.io._reader import read

    with terminal.working(f"Reading {data.name}"):
        samples = read(data, **given(cohort), **roles)
    first, *rest = samples.record().lines()
    terminal.say(f"Read {data.name}: {first}", *(f"  {line}" for line in rest))
    return samples


def start(out: Path, run: RunOptions) -> Terminal:
    """Refuses a folder that cannot take the output before any work is done."""
    from agesift.report._folder import check_replaceable

    check_replaceable(out)
    return Terminal(run.quiet)


def conclude(
    analysis: "Callable[..., Result]", out: Path, run: RunOptions, terminal: Terminal, samples: "Cohort | None"
) -> None:
    from agesift.parallel._dask import on_cluster

    with terminal.working("Preparing"), on_cluster(run.scheduler):
        result = analysis(seed=run.seed, jobs=run.jobs, progress=terminal.progress)
    with terminal.working("Writing the report"):
        report = result.save(out)
    terminal.say(
        *(f"  Left out {entry}" for entry in result.record.left_out if not samples or entry not in samples.left_out), ""
    )
    terminal.say(result.finding, style="bold")
    terminal.say(*result.cautions, style="yellow")
    terminal.say("", f"Report: {report}")


def analyse(
    analysis: "Callable[..., Result]", data: Path, out: Path, cohort: CohortOptions, run: RunOptions, **roles: Any
) -> None:
    """`roles` are further keywords of `read`."""
    terminal = start(out, run)
    samples = read_cohort(data, cohort, terminal, **roles)
    conclude(partial(analysis, samples), out, run, terminal, samples)
