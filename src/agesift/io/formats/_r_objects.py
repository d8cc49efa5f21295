"""R's data frames and matrices, in .rds and .rda files."""

import warnings
from pathlib import Path
from typing import Any

import pandas as pd
import rdata

from agesift._errors import InputError
from agesift.io._table import Request, Table, choose_part


def _frame(value: Any) -> pd.DataFrame | None:
    if isinstance(value, pd.DataFrame):
        return value
    if getattr(value, "ndim", 0) != 2:
        return None
    # A matrix with dimnames comes as an xarray, and one without as an array.
    labels = [value.indexes.get(name) for name in value.dims] if hasattr(value, "dims") else [None, None]
    cells = value.to_numpy() if hasattr(value, "dims") else value
    rows, columns = (None if side is None else side.rename(None) for side in labels)
    return pd.DataFrame(cells, rows, columns)


def read_r(path: Path, request: Request) -> Table:
    # rdata warns of each class that it has no constructor for, such as a tibble's, and goes on to the next.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        if path.suffix.lower() == ".rds":
            objects = {path.stem: rdata.read_rds(path, default_encoding="utf_8")}
        else:
            objects = rdata.read_rda(path, default_encoding="utf_8")
    frames = {str(name): frame for name, value in objects.items() if (frame := _frame(value)) is not None}
    if not frames:
        raise InputError(
            "The file holds no data frame or matrix. Save the assay and its sample table as such, with saveRDS."
        )
    return Table.of(frames[choose_part("object", frames, list(frames), request.part)], request)
