"""Checks of single options. The command's help loads this module, so it must stay free of NumPy."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from agesift._errors import InputError, option

# With fewer, no p-value can reach 0.05.
FEWEST_RESAMPLES = 19
MOST_RESAMPLES = 100_000


def check_choice(keyword: str, given: object, choices: Collection[object]) -> None:
    if not (given is None or isinstance(given, str | Real)) or given not in choices:
        raise InputError(f"{option(keyword)} must be one of {', '.join(map(str, choices))}, not {given!r}.")


def whole_number(keyword: str, given: object, least: int, most: float = math.inf) -> int:
    if not isinstance(given, Integral) or not least <= int(given) <= most:
        bounds = f"of {least} or more" if math.isinf(most) else f"from {least} to {most:,}"
        raise InputError(f"{option(keyword)} must be a whole number {bounds}, not {given!r}.")
    return int(given)


def number_above(keyword: str, given: object, low: float, most: float = math.inf) -> float:
    if not isinstance(given, Real) or not low < float(given) <= most:
        bounds = [f" {words} {limit:g}" for words, limit in (("above", low), ("at most", most)) if math.isfinite(limit)]
        raise InputError(f"{option(keyword)} must be a number{' and'.join(bounds)}, not {given!r}.")
    return float(given)


def check_resamples(count: int) -> None:
    if 0 < whole_number("n_resamples", count, 0, MOST_RESAMPLES) < FEWEST_RESAMPLES:
        raise InputError(
            f"{option('n_resamples')} must be {FEWEST_RESAMPLES} or more, or 0 to skip the null, not {count}."
        )


def refuse_unused(reason: str, **given: object) -> None:
    """An option that would be accepted and ignored lets the user believe that it had an effect."""
    for keyword, value in given.items():
        if value is not None:
            raise InputError(f"{option(keyword)} has no effect {reason}. Leave it out.")
