"""Lists of numbers, as a Python value or the command line's text gives them."""

from typing import Any

import numpy as np

from agesift._errors import InputError, option
from agesift.stats._arrays import Floats

MOST_STEPS = 2000


def numbers(name: str, given: Any) -> Floats:
    """A number, several, 'A,B,C', or 'FIRST:LAST:STEP' with both ends included."""
    stepped = isinstance(given, str) and ":" in given
    try:
        parts = given.split(":" if stepped else ",") if isinstance(given, str) else given
        values = np.array(parts, dtype=float).ravel()
    except TypeError, ValueError:
        values = np.empty(0)
    if not len(values) or not np.isfinite(values).all() or (stepped and len(values) != 3):
        raise InputError(f"{option(name)} must be numbers, as in 40,50,60 or 40:60:10, not {given!r}.")
    if not stepped:
        return values
    first, last, step = values
    if step <= 0 or last < first:
        raise InputError(f"{option(name)} must run upwards in positive steps, as in 40:60:10, not {given!r}.")
    return steps(name, first, last, step)


def steps(name: str, first: float, last: float, step: float) -> Floats:
    """Rounded as a person would write them, so that 0.1 + 0.2 meets an age of 0.3."""
    count = int((last - first) / step + 1e-9) + 1
    if count > MOST_STEPS:
        raise InputError(
            f"{option(name)} would have {count:,} points, and the limit is {MOST_STEPS:,}. Use a larger step."
        )
    return np.round(first + step * np.arange(count), 10 - int(np.floor(np.log10(step))))


def multiples(name: str, low: float, high: float, step: float) -> Floats:
    """The multiples of a step from `low` to `high`."""
    return steps(name, np.ceil(low / step - 1e-9) * step, high, step)


def round_number(size: float) -> float:
    """The nearest of 1, 2, 5, 10, 20 and so on, by ratio."""
    choices = np.array([1, 2, 5, 10]) * 10.0 ** np.floor(np.log10(size))
    return float(f"{choices[np.abs(np.log(choices / size)).argmin()]:.0e}")
