"""Stata, SAS and SPSS files. Their declared missing values are gaps."""

from pathlib import Path

import pandas as pd
import pyreadstat

from agesift.io._table import Request, Table

READERS = {
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
}


def read_statistical(path: Path, request: Request) -> Table:
    """A variable with a label for each of its values is a category. One of 0 and 1 keeps them, as an event needs."""
    frame, about = READERS[path.suffix.lower()](str(path))  # type: ignore[operator]
    for name, labels in about.variable_value_labels.items():
        codes = set(frame[name].dropna())
        if codes <= set(labels) and not codes <= {0, 1}:
            distinct = len({labels[code] for code in codes}) == len(codes)
            frame[name] = pd.Categorical(frame[name].map(labels) if distinct else frame[name])
    return Table.of(frame, request)
