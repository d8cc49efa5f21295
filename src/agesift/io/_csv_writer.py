"""Tables as CSV that spreadsheets open safely."""

import csv
import io
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv


def csv_bytes(table: pd.DataFrame) -> bytes:
    """Text that a spreadsheet would run as a formula gets a leading apostrophe."""
    header, content = io.StringIO(), io.BytesIO()
    csv.writer(header, lineterminator="\n").writerow(
        _inert(pa.array([str(name) for name in table], pa.string())).to_pylist()
    )
    content.write(header.getvalue().encode())
    columns = [
        _inert(pa.array(column.astype(object) if column.dtype == "category" else column)) for _, column in table.items()
    ]
    write_csv(pa.table(columns, list(map(str, range(len(columns))))), content, WriteOptions(include_header=False))
    return content.getvalue()


def _inert(cells: Any) -> Any:
    if not (pa.types.is_string(cells.type) or pa.types.is_large_string(cells.type)):
        return cells
    runs = pc.and_not(pc.match_substring_regex(cells, r"^[-=+@\t\r]"), pc.match_substring_regex(cells, r"^-[\d.]+$"))
    return pc.if_else(runs, pc.utf8_replace_slice(cells, 0, 0, "'"), cells)
