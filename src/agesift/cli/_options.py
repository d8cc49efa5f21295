"""The options that commands share, and how the command line spells an option."""

import shlex
from dataclasses import dataclass, field, make_dataclass
from typing import TYPE_CHECKING, Annotated, Any

from cyclopts import Parameter

from agesift._declaration import Declared
from agesift.clocks._tuning import Tuning
from agesift.io._options import ReadOptions

# Ages may be negative, as years before diagnosis are, and so may a code for missing values.
MayStartWithMinus = Parameter(allow_leading_hyphen=True)
SIGNED = ("age_range", "missing")
# The keywords whose flags have another name.
FLAGS = {
    "n_resamples": "resamples",
    "n_bootstraps": "bootstraps",
    "n_random": "random",
    "n_samples": "samples",
    "most_visits": "visits",
    "columns": "map",
    "units": "unit",
    "scores": "score",
}


def as_flag(keyword: str, value: object) -> str:
    flag = "--" + FLAGS.get(keyword, keyword).replace("_", "-")
    if value is False:
        return "--no-" + flag[2:]
    if value is None or value is True:
        return flag
    if isinstance(value, dict):
        value = [f"{name}={entry}" for name, entry in value.items()]
    if isinstance(value, list):
        value = ",".join(f'"{name}"' if "," in name else name for name in value)
    return f"{flag}{'=' if str(value).startswith('-') else ' '}{shlex.quote(str(value))}"


def _flags(options: type[Declared], *groups: str) -> Any:
    """A dataclass that cyclopts turns into a flag for each declared option of these groups."""
    members = []
    for keyword, declaration in options.declarations().items():
        if declaration.group in groups:
            about = Parameter(help=declaration.meaning, group=declaration.group, allow_leading_hyphen=keyword in SIGNED)
            members.append((keyword, Annotated[declaration.kind.typed | None, about], field(default=None)))
    # cyclopts does not look inside a class that seems to come from the standard library.
    flags = make_dataclass("".join(groups), members, namespace={"__module__": __name__}, frozen=True, kw_only=True)
    return Annotated[flags | None, Parameter(name="*")]


if TYPE_CHECKING:
    CohortFlags = object
    GroupFlags = object
    OutcomeFlags = object
    UnitFlags = object
    ScoreFlags = object
    TuningFlags = object
else:
    CohortFlags, GroupFlags = _flags(ReadOptions, "Cohort"), _flags(ReadOptions, "Groups")
    OutcomeFlags, UnitFlags = _flags(ReadOptions, "Outcome", "Units"), _flags(ReadOptions, "Units")
    ScoreFlags, TuningFlags = _flags(ReadOptions, "Scores"), _flags(Tuning, "Clock")


def given(*groups: object) -> dict[str, Any]:
    """The flags that have a value, as keywords. A group of which no flag was given is None."""
    return {name: value for group in groups if group for name, value in vars(group).items() if value is not None}


@Parameter(name="*", group="Run")
@dataclass(frozen=True, kw_only=True)
class Run:
    """How to run any command.

    Parameters
    ----------
    jobs
        The most threads to use; by default, or with -1, one per core.
    quiet
        Print only errors.
    """

    jobs: int | None = None
    quiet: bool = False


@Parameter(name="*", group="Run")
@dataclass(frozen=True, kw_only=True)
class SeededRun(Run):
    """How to run a command that draws random numbers.

    Parameters
    ----------
    seed
        Fixes the resampling. Results depend on nothing else.
    """

    seed: int = 0


@Parameter(name="*", group="Run")
@dataclass(frozen=True, kw_only=True)
class SpreadRun(SeededRun):
    """How to run a command whose work a cluster can take.

    Parameters
    ----------
    scheduler
        The address of a Dask scheduler, whose workers then do the passes over the features.
    """

    scheduler: str | None = None


RUN, SEEDED_RUN, SPREAD_RUN = Run(), SeededRun(), SpreadRun()
