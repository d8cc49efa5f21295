"""The `agesift` command: parse, call, save. Heavy imports wait until a command runs."""

import io
import logging
import sys
from collections.abc import Callable, Sequence

from cyclopts import App, CycloptsError, Parameter

from agesift._errors import InputError, spelt
from agesift._version import __version__
from agesift.cli import _clock as clock
from agesift.cli import _cohorts as cohorts
from agesift.cli import _curves as curves
from agesift.cli import _simulation as simulation
from agesift.cli._options import as_flag
from agesift.cli._terminal import Terminal
from agesift.parallel._signals import unwinding_on_signals

app = App(
    name="agesift",
    help="Tells you whether the aging signal in your cohort is real.",
    version=__version__,
    help_format="plaintext",
    default_parameter=Parameter(negative=()),
    result_action="return_value",
)


COMMANDS: list[Callable[..., None]] = [
    *(cohorts.waves, cohorts.replicate, cohorts.pace, cohorts.convert, curves.deswan, curves.clusters),
    *(simulation.power, simulation.simulate, simulation.reproduce, simulation.demo),
]
for command in COMMANDS:
    app.command(command)
app.command(clock.app)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns 0 if the analysis ran, whatever it found, and 2 for bad input."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A name that the terminal's encoding lacks must not end the run.
        sys.stdout.reconfigure(errors="backslashreplace")
    # Libraries log what users need not act on, such as a traceback for each connection that Dask loses.
    logging.disable(logging.ERROR)
    try:
        with unwinding_on_signals():
            app(arguments, exit_on_error=False, print_error=False)
    except InputError as error:
        Terminal.complain(spelt(error, as_flag))
        return 2
    except CycloptsError as error:
        Terminal.complain(str(error))
        return 2
    except MemoryError:
        Terminal.complain("The data do not fit in this machine's memory. Analyse fewer features at a time.")
        return 2
    except KeyboardInterrupt:
        Terminal.complain("Interrupted. Earlier output is as it was.")
        return 130
    finally:
        logging.disable(logging.NOTSET)
    return 0
