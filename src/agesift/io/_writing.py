"""Tables as CSV, and single files that appear whole and replace only agesift's own."""

import csv
import io
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow.csv import WriteOptions, write_csv

from agesift._errors import InputError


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


def check_writable(path: Path, own_starts: tuple[bytes, ...]) -> None:
    """The file must be new, or begin as agesift's output of this kind does."""
    try:
        with path.open("rb") as existing:
            start = existing.read(max(map(len, own_starts), default=1))
    except FileNotFoundError:
        return
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {os.strerror(error.errno) if error.errno else error}. Choose another --out."
        ) from error
    if start and not start.startswith(own_starts):
        raise InputError(f"{path} exists, and is not earlier output of this command. Choose another --out.")


def write_file(path: Path, content: bytes | Callable[[Path], object], own_starts: tuple[bytes, ...]) -> None:
    """Writes beside the file, then swaps the two. `content` may be a function that writes to a path."""
    check_writable(path, own_starts)
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".agesift-", dir=path.parent) as workspace:
            new = Path(workspace) / path.name
            new.write_bytes(content) if isinstance(content, bytes) else content(new)
            new.replace(path)
    except OSError as error:
        raise InputError(
            f"{path} cannot be written: {os.strerror(error.errno) if error.errno else error}. Choose another --out."
        ) from error
