"""Checks of the options that analyses share. Each takes a Python value or the command line's text."""

from collections.abc import Collection
from typing import Any

import numpy as np

from agesift._errors import InputError
from agesift.parallel._chunks import available_cores
from agesift.stats._arrays import Floats

MOST_STEPS = 2000
# With fewer, no p-value can reach 0.05.
FEWEST_RESAMPLES = 19
MOST_RESAMPLES = 100_000


def checked_jobs(seed: int, jobs: int | None) -> int:
    """The number of threads, once the seed and the job count are known to make sense."""
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    if jobs is not None and jobs < 1:
        raise InputError(f"jobs must be 1 or more, not {jobs}.")
    return jobs or available_cores()


def check_choice(name: str, given: object, choices: Collection[object]) -> None:
    if given not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(str, choices))}, not {given!r}.")


def check_resamples(count: int) -> None:
    if count and not FEWEST_RESAMPLES <= count <= MOST_RESAMPLES:
        raise InputError(
            f"The number of resamples must be from {FEWEST_RESAMPLES} to {MOST_RESAMPLES:,}, or 0 to skip the "
            f"null, not {count:,}."
        )


def numbers(name: str, given: Any) -> Floats:
    """A number, several, 'A,B,C', or 'FIRST:LAST:STEP' with both ends included."""
    stepped = isinstance(given, str) and ":" in given
    try:
        parts = given.split(":" if stepped else ",") if isinstance(given, str) else given
        values = np.array(parts, dtype=float).ravel()
    except (TypeError, ValueError):
        values = np.empty(0)
    if not len(values) or not np.isfinite(values).all() or (stepped and len(values) != 3):
        raise InputError(f"{name} must be numbers, as in 40,50,60 or 40:60:10, not {given!r}.")
    if not stepped:
        return values
    first, last, step = values
    if step <= 0 or last < first:
        raise InputError(f"{name} must run upwards in positive steps, as in 40:60:10, not {given!r}.")
    return steps(name, first, last, step)


def steps(name: str, first: float, last: float, step: float) -> Floats:
    """Rounded as a person would write them, so that 0.1 + 0.2 meets an age of 0.3."""
    count = int((last - first) / step + 1e-9) + 1
    if count > MOST_STEPS:
        raise InputError(f"{name} would have {count:,} points, and the limit is {MOST_STEPS:,}. Use a larger step.")
    return np.round(first + step * np.arange(count), 10 - int(np.floor(np.log10(step))))


def multiples(name: str, low: float, high: float, step: float) -> Floats:
    """The multiples of a step from `low` to `high`."""
    return steps(name, np.ceil(low / step - 1e-9) * step, high, step)


def round_number(size: float) -> float:
    """The nearest of 1, 2, 5, 10, 20 and so on, by ratio."""
    choices = np.array([1, 2, 5, 10]) * 10.0 ** np.floor(np.log10(size))
    return float(f"{choices[np.abs(np.log(choices / size)).argmin()]:.0e}")
