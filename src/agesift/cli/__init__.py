"""The `agesift` command: parse, call, save. Heavy imports wait until a command runs."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from cyclopts import App, CycloptsError, Parameter

from agesift.cli import clock, curves, simulation
from agesift.cli.commands import analyse
from agesift.cli.options import COHORT_DEFAULTS, RUN_DEFAULTS, CohortOptions, RunOptions
from agesift.cli.terminal import Terminal
from agesift.errors import InputError
from agesift.version import __version__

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
    exact_ages: bool = False,
    run: RunOptions = RUN_DEFAULTS,
) -> None:
    """Does anything change with age, is the change nonlinear, and does it crest?

    Parameters
    ----------
    data
        A CSV or TSV file, gzipped or not, with one row per sample.
    out
        The folder for the report, tables and figures.
    exact_ages
        Accept a pile-up of samples at the oldest age as real, not as top-coding.
    """
    from agesift.waves import find_waves

    analyse(partial(find_waves, exact_ages=exact_ages), data, out, cohort, run)


app.command(curves.deswan)
app.command(curves.clusters)
app.command(clock.app)
for command in (simulation.power, simulation.simulate, simulation.reproduce, simulation.demo):
    app.command(command)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 if the analysis ran, whatever it found, and 2 for bad input."""
    try:
        app(arguments, exit_on_error=False, print_error=False)
    except (InputError, CycloptsError) as error:
        Terminal.complain(str(error))
        return 2
    except MemoryError:
        Terminal.complain("The data do not fit in this machine's memory. Analyse fewer features at a time.")
        return 2
    except KeyboardInterrupt:
        return 130
    return 0
