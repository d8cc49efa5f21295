"""Stata, SAS and SPSS files. Their declared missing values are gaps."""

from pathlib import Path

import pyreadstat

from agesift.io._table import Request, Table
from agesift.io.formats._value_labels import with_value_labels

READERS = {
    ".dta": pyreadstat.read_dta,
    ".sas7bdat": pyreadstat.read_sas7bdat,
    ".xpt": pyreadstat.read_xport,
    ".sav": pyreadstat.read_sav,
    ".zsav": pyreadstat.read_sav,
    ".por": pyreadstat.read_por,
}


def read_statistical(path: Path, request: Request) -> Table:
    frame, about = READERS[path.suffix.lower()](str(path))  # type: ignore[operator]
    for name, labels in about.variable_value_labels.items():
        frame[name] = with_value_labels(frame[name], labels)
    return Table.of(frame, request)
