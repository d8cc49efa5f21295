"""Follow-up, checked and put on the axis of age."""

from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._options import check_choice
from agesift.cohort._choices import YEARS
from agesift.cohort._independence import leading_features
from agesift.cohort._inputs import Labelled, Rows, finite_numbers
from agesift.cohort._roles import role_of
from agesift.cohort._units import OLDEST_HUMAN
from agesift.stats._arrays import Floats

# A few years past the record allow for a follow-up that is counted from a later visit.
OLDEST_EXIT = OLDEST_HUMAN + 15
# If the unit of age is unknown, follow-up in a smaller one shows as exits this many times the oldest age.
MOST_GROWTH = 10


def in_age_units(time: Floats, time_unit: str | None, age_unit: str | None) -> Floats:
    if time_unit is None:
        return time
    check_choice("time_unit", time_unit, YEARS)
    if age_unit is None:
        raise InputError(
            "The ages are not plainly those of adult humans in years, and follow-up must be added to them. Set "
            f"{option('age_unit')} to days, weeks, months or years."
        )
    return time / (YEARS[age_unit] / YEARS[time_unit])


def check_outcome(time: Floats, event: Floats, samples: np.ndarray) -> None:
    for row in np.flatnonzero(time < 0)[:1]:
        raise InputError(f"Follow-up is negative in sample {samples[row]}. Correct it, or mark it as missing.")
    for row in np.flatnonzero(~np.isnan(event) & (event != 0) & (event != 1))[:1]:
        raise InputError(f"{option('event')} must be 1 or 0, but is {event[row]:g} in sample {samples[row]}.")


def remaining(age: Floats, time: Floats, event: Floats, subject: "pd.Series[Any] | None") -> tuple[Floats, Floats]:
    """Each sample's remaining follow-up and its end, from the subject's first sample, even if that is left out."""
    if subject is None:
        return time, event
    visits = pd.DataFrame({"age": age, "time": time, "event": event})
    by_subject = visits.sort_values(["age", "time", "event"]).groupby(subject, observed=True)
    first = by_subject.transform("first", skipna=False).sort_index()
    return (first["time"] - (visits["age"] - first["age"])).to_numpy(), first["event"].to_numpy()


def check_exits(age: Floats, time: Floats, age_unit: str | None) -> None:
    last = np.fmax.reduce(age + time, initial=0)
    fix = f"Check the unit of the follow-up, {option('time_unit')}, and that of the ages, {option('age_unit')}."
    if age_unit is None and last > MOST_GROWTH * np.fmax.reduce(np.abs(age), initial=0):
        raise InputError(f"Follow-up would take someone to {last:,.4g}, far beyond all the ages. {fix}")
    if age_unit is not None and last * YEARS[age_unit] > OLDEST_EXIT:
        raise InputError(f"With ages in {age_unit}, someone would reach {last * YEARS[age_unit]:,.0f} years. {fix}")


def given_outcome(values: Labelled, inputs: Rows, time: Any, event: Any) -> tuple[Floats, Floats] | None:
    """The lengths of follow-up and how they ended. Neither may be among the features."""
    if (time is None) != (event is None):
        raise InputError(
            f"An outcome needs both the follow-up ({option('time')}) and how it ended ({option('event')})."
        )
    if time is None:
        return None
    lengths = finite_numbers(inputs.column(time, "time"), "time")
    ends = finite_numbers(inputs.column(event, "event"), "event")
    named = [name for given in (time, event) if (name := str(getattr(given, "name", ""))) in values.features]
    designed = leading_features(values, lambda name: role_of(name) == "design")
    copies = [name for name, column in designed if any(column.equals(pd.Series(own)) for own in (lengths, ends))]
    for name in [*named, *copies][:1]:
        raise InputError(f"'{name}' cannot be both the outcome and a feature. Take it out of the values.")
    return lengths, ends
