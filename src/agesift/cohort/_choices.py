"""The values that a cohort's options take. The command's help loads this module, so it must stay free of NumPy."""

from typing import Any

from agesift._errors import InputError, option
from agesift._options import check_choice

# With up to this many distinct ages, a design has fixed ages.
MOST_FIXED_AGES = 12
SCALES = {
    "none": "as they were supplied",
    "log": "as base-2 logarithms",
    "log1p": "as base-2 logarithms of one plus the value",
    "logcpm": "as base-2 logarithms of counts per million",
    "clr": "as centred base-2 log-ratios",
    "logit": "as base-2 logits",
    "rank-normal": "as normal scores of their ranks",
}
# The faults that a user may declare to be none.
ACCEPTABLE = ("codes", "ages", "copies", "cells", "scales")
AGE_SCALES = ("linear", "log")
YEARS = {"days": 1 / 365.25, "weeks": 7 / 365.25, "months": 1 / 12, "years": 1.0}


def accepted(given: Any) -> list[str]:
    """From a list, or from a text with commas."""
    parts = given.split(",") if isinstance(given, str) else () if given is None else given
    names = [name for part in parts if (name := str(part).strip().lower())]
    for name in names:
        check_choice("accept", name, ACCEPTABLE)
    return names


def age_bounds(given: Any) -> tuple[float, float]:
    """From a pair or from 'LOW:HIGH'. An end that is empty or None is open."""
    try:
        low, high = given.split(":") if isinstance(given, str) else (None, None) if given is None else given
        bounds = float("-inf" if low in ("", None) else low), float("inf" if high in ("", None) else high)
        if bounds[0] <= bounds[1]:
            return bounds
    except TypeError, ValueError:
        pass
    raise InputError(f"{option('age_range')} must be LOW:HIGH, such as 20:79, not {given!r}.")
