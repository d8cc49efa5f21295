"""The `agesift` command: parse, call, save. Heavy imports wait until a command runs."""

import io
import sys
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from agesift._errors import InputError
from agesift._version import __version__
from agesift.cli import _clock as clock
from agesift.cli import _curves as curves
from agesift.cli import _simulation as simulation
from agesift.cli._commands import analyse
from agesift.cli._options import COHORT_DEFAULTS, RUN_DEFAULTS, CohortOptions, RunOptions, given
from agesift.cli._terminal import Terminal

app = App(
    name="agesift",
    help="Tells you whether the aging signal in your cohort is real.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)


@app.command
def waves(
    data: Path,
    /,
    *,
    out: Path,
    cohort: CohortOptions = COHORT_DEFAULTS,
    by: str | None = None,
    gene_sets: Path | None = None,
    exact_ages: bool = False,
    run: RunOptions = RUN_DEFAULTS,
) -> None:
    """Does anything change with age, is the change nonlinear, and does it crest?

    Parameters
    ----------
    data
        The cohort's file: CSV, Excel, Parquet, .h5ad, R data, a GEO series matrix, .adat or a long table.
    out
        The folder for the report, tables and figures.
    by
        A column of groups, such as sex: a rate curve for each, and a test of whether they differ.
    gene_sets
        A .gmt file: a test and a rate curve for each set.
    exact_ages
        Accept a pile-up of samples at the oldest age as real, not as top-coding.
    """
    from agesift.io.formats._gmt import read_gmt
    from agesift.waves._analysis import find_waves

    sets = read_gmt(gene_sets) if gene_sets else None
    analyse(partial(find_waves, gene_sets=sets, exact_ages=exact_ages), data, out, cohort, run, by=by)


@app.command
def pace(
    data: Path,
    /,
    *,
    out: Path,
    outcome: clock.OutcomeOptions = clock.OUTCOME_DEFAULTS,
    cohort: CohortOptions = COHORT_DEFAULTS,
    run: RunOptions = RUN_DEFAULTS,
) -> None:
    """Each subject's pace of aging, from repeated visits.

    Parameters
    ----------
    data
        The cohort's file, with a row per visit. Name the subjects with --subject.
    out
        The folder for the report, tables and figures.
    """
    from agesift.longitudinal import _analysis as longitudinal

    analyse(longitudinal.pace, data, out, cohort, run, **given(outcome))


app.command(curves.deswan)
app.command(curves.clusters)
app.command(clock.app)
for command in (simulation.power, simulation.simulate, simulation.reproduce, simulation.demo):
    app.command(command)


@app.command
def convert(
    data: Path, /, *, out: Path, cohort: CohortOptions = COHORT_DEFAULTS, run: RunOptions = RUN_DEFAULTS
) -> None:
    """Turn any input, a CSV larger than memory included, into an .h5ad file that analyses read in chunks.

    Parameters
    ----------
    data
        The cohort's file.
    out
        The file to write, ending in .h5ad.
    """
    from agesift.io._conversion import convert as write

    terminal = Terminal(run.quiet)
    with terminal.working(f"Converting {data.name}"):
        first, *rest = write(data, out, **given(cohort)).lines()
    terminal.say(f"Read {data.name}: {first}", *(f"  {line}" for line in rest), "", f"Cohort: {out}")


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 if the analysis ran, whatever it found, and 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        Terminal.complain(str(error))
        return 2
    except MemoryError:
        Terminal.complain("The data do not fit in this machine's memory. Analyse fewer features at a time.")
        return 2
    except KeyboardInterrupt:
        Terminal.complain("Interrupted. Earlier output is as it was.")
        return 130
    return 0
