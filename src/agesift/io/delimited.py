"""CSV and TSV files, gzipped or not."""

import csv
import gzip
import hashlib
import io
import re
import zlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from agesift.errors import InputError, counted
from agesift.io.table import Table, find_column, folded

SEPARATORS = (",", "\t", ";", "|")
MOST_TITLE_ROWS = 50
# The decimal mark is judged from this many cells.
SAMPLED_CELLS = 100_000
# Reading takes several times the text's size in memory.
MOST_BYTES = 2 * 2**30
OTHER_FORMATS = {".xlsx", ".xls", ".ods", ".parquet", ".h5ad", ".rda", ".rds", ".rdata", ".adat", ".zip"}


def read_delimited(
    path: Path, anchors: Sequence[str], missing: Collection[str], is_label: Callable[[int, str], bool]
) -> Table:
    """Columns for which `is_label(position, name)` holds stay text, so that 007 is not 7."""
    try:
        return _parse(path, anchors, missing, is_label)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"The file is not valid CSV or TSV ({error}). Look for an unclosed quote.") from error


def _parse(path: Path, anchors: Sequence[str], missing: Collection[str], is_label: Callable[[int, str], bool]) -> Table:
    text, sha256 = _text(path)
    lines = (text.replace("\r\n", "\n").replace("\r", "\n") if "\r" in text else text).split("\n")
    del text
    separator, header_row, names = _header(lines[:MOST_TITLE_ROWS], anchors)
    body = lines[header_row:]
    sample = list(csv.reader(body[: max(SAMPLED_CELLS // len(names), 3)], delimiter=separator, skipinitialspace=True))
    names = _with_row_names(names, sample)
    decimal = _decimal_mark(sample, separator)
    _check_widths(body, separator, len(names), header_row)
    cells = pd.read_csv(
        io.BytesIO("\n".join(body).encode()),
        sep=separator,
        header=None,
        names=range(len(names)),
        usecols=range(len(names)),
        converters={k: str for k, name in enumerate(names) if is_label(k, name)},
        decimal=decimal,
        na_values=list(missing),
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        low_memory=False,
    )
    cells.index = pd.RangeIndex(header_row + 1, header_row + 1 + len(cells))
    cells = cells.copy()  # One block per type, not one per column.
    present = cells.notna()
    for column, texts in cells.select_dtypes(exclude="number").items():
        present[column] &= texts.astype("str").str.strip() != ""
    filled = np.flatnonzero(present.to_numpy().any(axis=1))
    return Table(names, cells if len(filled) == len(cells) else cells.iloc[filled], decimal, missing, sha256)


def _text(path: Path) -> tuple[str, str]:
    if path.suffix.lower() in OTHER_FORMATS:
        raise InputError(f"Only CSV and TSV files can be read, not {path.suffix}. Save the table as CSV.")
    try:
        _check_size(path.stat().st_size)
        raw = path.read_bytes()
        sha256 = hashlib.sha256(raw).hexdigest()
        if path.suffix.lower() == ".gz":
            raw = gzip.GzipFile(fileobj=io.BytesIO(raw)).read(MOST_BYTES + 1)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"The file cannot be read: {getattr(error, 'strerror', None) or error}.") from error
    _check_size(len(raw))
    decoded = charset_normalizer.from_bytes(
        raw, cp_isolation=["ascii", "utf_8", "utf_16", "cp1252"], threshold=1.0
    ).best()
    if decoded is None:
        raise InputError("The file is not text in UTF-8, UTF-16 or Windows-1252. Save the table as UTF-8 CSV.")
    return str(decoded), sha256


def _check_size(n_bytes: int) -> None:
    if n_bytes > MOST_BYTES:
        raise InputError(
            f"The file has more than the limit of {MOST_BYTES / 2**30:g} GiB of text. Load the values in Python "
            "and pass them to agesift.Cohort."
        )


def _header(lines: list[str], anchors: Sequence[str]) -> tuple[str, int, list[str]]:
    """The separator, the header's row and the columns' names. The header is the widest row with an anchor."""
    wanted = set(map(folded, anchors))
    splits = []
    for separator in SEPARATORS:
        reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
        try:
            for cells in reader:
                names = [" ".join(cell.split()) for cell in cells]
                splits.append((separator, reader.line_num, names))
                # No title is this wide, and splitting more rows of a wide file is slow.
                if len(names) > 100 and not wanted.isdisjoint(map(folded, names)):
                    break
        except csv.Error:
            continue

    def width(split: tuple[str, int, list[str]]) -> int:
        return sum(map(bool, split[2]))

    if not any(map(width, splits)):
        raise InputError("The file is empty.")
    anchored = [split for split in splits if not wanted.isdisjoint(map(folded, split[2]))]
    header = max(anchored or splits, key=width)
    if not anchored:
        header = next(split for split in splits if width(split) >= 0.8 * width(header) - 0.4)
    if len(anchors) == 1:
        find_column(header[2], anchors[0], "--age")
    return header


def _with_row_names(names: list[str], rows: list[list[str]]) -> list[str]:
    """R writes no header for its row names, which leaves every row one cell longer than the header."""
    filled = [row for row in rows if any(row)]
    longer = bool(filled) and all(len(row) == len(names) + 1 for row in filled)
    return ["", *names] if longer and any(row[-1].strip() for row in filled) else names


def _decimal_mark(rows: list[list[str]], separator: str) -> str:
    cells = "\n".join("\n".join(row) for row in rows)
    commas = re.findall(r"^[-+]?\d+,\d+(?:[eE][-+]?\d+)? *$", cells, re.MULTILINE)
    if not commas:
        return "."
    points = re.findall(r"^[-+]?\d*\.\d+(?:[eE][-+]?\d+)? *$", cells, re.MULTILINE)
    if len(points) >= len(commas):
        return "."
    if separator != ";" and all(re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3} *", cell) for cell in commas):
        raise InputError(
            f"The comma in '{commas[0]}' could be a decimal mark or separate thousands. Save the numbers with "
            "a decimal point and no thousands separators."
        )
    return ","


def _check_widths(lines: list[str], separator: str, width: int, header_row: int) -> None:
    """A row with too many or too few cells would shift values into the wrong columns."""
    if not any(line.strip(f"{separator} ") for line in lines):
        raise InputError("The file has a header but no rows of data.")
    if np.all([line.count(separator) == width - 1 or not line for line in lines]):
        return
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(map(str.strip, row)) and (len(row) < width or any(map(str.strip, row[width:]))):
            raise InputError(
                f"Row {header_row + reader.line_num} has {counted(len(row), 'cell')} but the header has {width:,}; it "
                f"starts with '{row[0][:40]}'. Delete it if it is a note, or complete it with empty cells."
            )
