"""Units of age and follow-up."""

import numpy as np

from agesift._errors import InputError
from agesift._options import check_choice
from agesift.stats._arrays import Floats

YEARS = {"days": 1 / 365.25, "weeks": 7 / 365.25, "months": 1 / 12, "years": 1.0}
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


def follow_up_in_age_units(time: Floats, time_unit: str | None, ages: Floats, age_unit: str | None) -> Floats:
    if time_unit is None:
        raise InputError("Follow-up needs its unit. Add --time-unit days, weeks, months or years.")
    check_choice("time_unit", time_unit, YEARS)
    unit = age_unit_of(ages, age_unit)
    if unit is None:
        raise InputError(
            "The ages are not plainly those of adult humans in years, and follow-up must be added to them. Add "
            "--age-unit days, weeks, months or years."
        )
    converted = time / (YEARS[unit] / YEARS[time_unit])
    last = np.fmax.reduce(ages + converted, initial=0) * YEARS[unit]
    # A few years past the record allow for a follow-up that is repeated at later visits.
    if last > OLDEST_HUMAN + 15:
        raise InputError(
            f"With follow-up in {time_unit} and ages in {unit}, someone would reach {last:,.0f} years. Check "
            "--time-unit and --age-unit."
        )
    return converted
