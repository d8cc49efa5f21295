"""The unit of age."""

import numpy as np

from agesift._options import check_choice
from agesift.cohort._choices import YEARS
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
