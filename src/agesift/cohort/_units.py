"""The unit and the scale of age."""

import numpy as np

from agesift._errors import InputError, option
from agesift._options import check_choice
from agesift.cohort._choices import AGE_SCALES, YEARS
from agesift.stats._arrays import Floats

OLDEST_HUMAN = 125


def plainly_adult_years(ages: Floats) -> bool:
    """Mice in months and children do not reach these ages, and nothing in days stays within them."""
    known = ages[~np.isnan(ages)]
    return bool(len(known) and known.min() >= 16 and 45 < known.max() <= OLDEST_HUMAN and np.median(known) >= 30)


def age_unit_of(ages: Floats, declared: str | None) -> str | None:
    if declared is None:
        return "years" if plainly_adult_years(ages) else None
    check_choice("age_unit", declared, YEARS)
    return declared


def check_age_scale(scale: str, ages: Floats) -> None:
    check_choice("age_scale", scale, AGE_SCALES)
    if scale == "log" and (ages <= 0).any():
        raise InputError(
            f"{option('age_scale', 'log')} needs ages above 0, and the lowest is {np.nanmin(ages):g}. Count them from "
            "conception, by adding the length of gestation to every age."
        )
