"""The column that says how follow-up ended."""

import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import listing
from agesift.cohort._labels import label_key
from agesift.io._table import Table

# Codings that can be read only one way: no event, then the event.
PLAIN_CODINGS = (
    ({"0"}, {"1"}),
    ({"false"}, {"true"}),
    ({"no", "n"}, {"yes", "y"}),
    ({"alive", "living", "censored"}, {"dead", "died", "death", "deceased"}),
)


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
