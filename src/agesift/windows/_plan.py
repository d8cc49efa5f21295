"""Where the windows lie and how they are tested, from the options and the ages."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from agesift import _grids as grids
from agesift._errors import InputError, option
from agesift.smoothing._smoother import Smoothing
from agesift.stats._arrays import Floats
from agesift.windows._least_squares import Windows

TESTS = ("lm", "wilcoxon")
CONVENTIONS = ("standard", "deswan")
NULLS = ("linear", "shuffle")
DECILES = 9
MOST_CENTERS = 500
MOST_HALF_WIDTHS = 20
# Ages from 20 to 80 then get the papers' half-width of 10, centres a year apart, and a grid in half years.
HALF_WIDTHS_IN_RANGE = 6
CENTERS_IN_HALF_WIDTH = 10
GRID_STEPS_IN_HALF_WIDTH = 20
# Without given half-widths, these multiples of the default show how much the choice matters.
SENSITIVITY = (1.0, 0.5, 1.5)


@dataclass(frozen=True)
class Plan:
    """The first half-width and the first threshold make the curve that is tested."""

    centers: Floats
    half_widths: tuple[float, ...]
    thresholds: tuple[float, ...]
    test: str
    convention: str
    smoothing: Smoothing | None
    grid: Floats | None
    null: str
    n_resamples: int

    def windows(self, ages: Floats, half_width: float) -> Windows:
        return Windows(ages, self.centers, half_width, center_is_upper=self.convention == "standard")


def half_widths(given: Any, age: Floats, convention: str) -> tuple[float, ...]:
    if given is None:
        extent = float(np.ptp(age))
        # Between a few designed ages, a narrower window would hold one age or none on a side.
        usual = grids.round_number(max(extent / HALF_WIDTHS_IN_RANGE, 1.5 * float(np.median(np.diff(np.unique(age))))))
        first = extent / 2 if convention == "deswan" else min(usual, extent)
        return tuple(first * factor for factor in SENSITIVITY)
    widths = tuple(dict.fromkeys(grids.numbers("half_width", given).tolist()))
    if min(widths) <= 0 or len(widths) > MOST_HALF_WIDTHS:
        raise InputError(f"{option('half_width')} must be up to {MOST_HALF_WIDTHS} numbers above 0, not {given!r}.")
    return widths


def centers(given: Any, age: Floats, half_width: float, convention: str) -> Floats:
    if given is None and convention == "standard":
        extent = float(np.ptp(age))
        inset = min(half_width, extent / 3)
        step = grids.round_number(max(inset / CENTERS_IN_HALF_WIDTH, extent / 100))
        return grids.multiples("centers", age[0] + inset, age[-1] - inset, step)
    name, _, count = given.lower().partition(":") if isinstance(given, str) else ("", "", "")
    if given is None or name == "quantiles":
        if count and not (count.isdecimal() and 1 <= int(count) <= MOST_CENTERS):
            raise InputError(f"{option('centers')} must be quantiles:N with N from 1 to {MOST_CENTERS}, not {given!r}.")
        given = np.quantile(age, np.linspace(0, 1, int(count or DECILES) + 2)[1:-1])
    found = np.unique(grids.numbers("centers", given))
    if len(found) > MOST_CENTERS:
        raise InputError(f"There are {len(found):,} centers, and the limit is {MOST_CENTERS}. Use a larger step.")
    return found


def thresholds(given: Any) -> tuple[float, ...]:
    levels = tuple(dict.fromkeys(grids.numbers("thresholds", given).tolist()))
    if not all(0 < level < 1 for level in levels):
        raise InputError(f"{option('thresholds')} must lie between 0 and 1, not {given!r}.")
    return levels
