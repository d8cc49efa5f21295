"""The columns that say when follow-up began and ended, and how."""

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import label_key
from agesift.io._table import Table
from agesift.stats._arrays import Floats

# Codings that can be read only one way: no event, then the event.
PLAIN_CODINGS = (
    ({"0"}, {"1"}),
    ({"false"}, {"true"}),
    ({"no", "n"}, {"yes", "y"}),
    ({"alive", "living", "censored"}, {"dead", "died", "death", "deceased"}),
)
DATE_FORMATS = ("ISO8601", "%d-%m-%Y", "%m-%d-%Y", "%d-%b-%Y", "%d%b%Y")


def days_between(table: Table, entry: int, exit: int) -> Floats:
    """Both columns must have their day and month in the same order, and some date must show which."""
    cells = pd.concat([table.text(entry), table.text(exit)]).str.replace(
        r"^(\d+)[/. ](\w+)[/. ]", r"\1-\2-", regex=True
    )
    readings = [pd.to_datetime(cells, format=form, errors="coerce", utc=True) for form in DATE_FORMATS]
    # A year alone would pass for its first day.
    readings = [dates.mask(cells.str.len() < len("1-1-2000")) for dates in readings]
    whole = [dates for dates in readings if dates.count() == cells.count()]
    named = f"'{table.names[entry]}' and '{table.names[exit]}'"
    if not whole:
        unread = cells[max(readings, key=pd.Series.count).isna() & cells.notna()]
        raise InputError(
            f"{named} must hold dates such as 2020-01-31, and row {unread.index[0]} has '{unread.iloc[0]}'. For a "
            f"length of follow-up, use {option('time')}."
        )
    if not whole[0].equals(whole[-1]):
        raise InputError(f"The dates in {named} could have the day or the month first. Write them as 2020-01-31.")
    began, ended = np.split(whole[0].dt.tz_localize(None).to_numpy(), 2)
    return np.asarray((ended - began) / np.timedelta64(1, "D"))


def events(table: Table, column: int, event_value: str | None) -> "pd.Series[float]":
    """1 for the event, 0 for any other end, and NaN if it is unknown."""
    text = table.text(column)
    codes = text.map({entry: label_key(entry) for entry in text.dropna().unique()})
    found = set(codes.dropna())
    shown = f"'{table.names[column]}' holds {listing(sorted(found), 6) or 'nothing'}"
    if event_value is not None:
        meant = {label_key(value) for value in event_value.split(",")}
        if not meant <= found:
            raise InputError(f"There is no event '{event_value}': {shown}. Correct {option('event_value')}.")
    else:
        plain = [event for other, event in PLAIN_CODINGS if found <= other | event]
        if not plain:
            cause = "It is not two-valued" if len(found) > 2 else "Either could mean death"
            raise InputError(
                f"The event column {shown}. {cause}, so name the value that does with {option('event_value')}. All "
                "others "
                "then count as censored."
            )
        meant = plain[0]
    return codes.isin(meant).astype(float).mask(codes.isna())
