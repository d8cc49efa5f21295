"""CSV and TSV, parsed a block of rows at a time."""

import csv
import io
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift._errors import InputError, option
from agesift._wording import counted
from agesift.cohort._labels import as_text
from agesift.cohort._matrix import InMemory, Matrix
from agesift.io._table import Request, Table
from agesift.io.assays import _olink_wide as olink_wide
from agesift.io.formats import _text as text
from agesift.io.formats._dialect import SAMPLED_CELLS, Dialect
from agesift.io.formats._header import MOST_TITLE_ROWS
from agesift.parallel._chunks import in_threads
from agesift.stats._arrays import Floats, Indices

# A block has this many rows if the cells allow, since the parser's cost per column is that of many cells.
BLOCK_ROWS = 250
FEWEST_BLOCK_CELLS, MOST_BLOCK_CELLS = 1_000_000, 12_500_000
# In a wide table, IDs and covariates are looked for among this many columns first.
WIDE, LEADING_COLUMNS = 1000, 100
MOST_TEXT_CELLS = 50_000_000
# A quoted cell may hold line breaks. Past this many, its quote was never closed.
MOST_LINES_IN_A_CELL = 1000


@dataclass(frozen=True)
class _Block:
    """`values` has every column, with NaN in those that are `texts` here."""

    rows: Indices
    values: Floats
    texts: dict[int, "pd.Series[Any]"]


def read_delimited(path: Path, request: Request) -> Table:
    with text.opened(path, limited=request.spool is None) as file:
        return parse_lines(file, request)


def parse_lines(lines: Iterable[str], request: Request, skipped: int = 0) -> Table:
    """`skipped` lines of the file came before these."""
    stream = iter(lines)
    head = list(islice(stream, MOST_TITLE_ROWS + 2))
    head += islice(stream, SAMPLED_CELLS // max(max(map(len, head), default=1) // 8, 1))
    try:
        if separator := olink_wide.separator(head):
            return parse_lines(olink_wide.lengthened(chain(head, stream), separator), request)
        dialect = Dialect.of(head, request.anchors)
        labels = [k for k, name in enumerate(dialect.names) if request.is_label(k, name)]
        pieces = _pieces(chain(head[dialect.header_row :], stream), len(dialect.names), skipped + dialect.header_row)
        parse = partial(_parse, dialect, labels, list(request.missing))
        return _joined(in_threads(parse, pieces, 1 if request.spool else request.jobs), dialect, request)
    except (csv.Error, pd.errors.ParserError) as error:
        raise InputError(f"The file is not valid CSV or TSV ({error}). Look for an unclosed quote.") from error


def _pieces(lines: Iterator[str], width: int, before: int) -> Iterator[tuple[int, list[str]]]:
    """Whole rows, and the number of lines before them."""
    count = max(int(np.clip(BLOCK_ROWS * width, FEWEST_BLOCK_CELLS, MOST_BLOCK_CELLS)) // width, 1)
    while piece := list(islice(lines, count)):
        quotes = sum(line.count('"') for line in piece if '"' in line)
        for line in islice(lines, MOST_LINES_IN_A_CELL * (quotes % 2)):
            piece.append(line)
            if (quotes := quotes + line.count('"')) % 2 == 0:
                break
        yield before, piece
        before += len(piece)


def _check_widths(lines: list[str], separator: str, width: int, before: int) -> None:
    """A row with too many or too few cells would shift values into the wrong columns."""
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True)
    for row in reader:
        if any(map(str.strip, row)) and (len(row) < width or any(map(str.strip, row[width:]))):
            raise InputError(
                f"Row {before + reader.line_num} has {counted(len(row), 'cell')} but the header has {width:,}; it "
                f"starts with '{row[0][:40]}'. Delete it if it is a note, or complete it with empty cells."
            )


def _cells(content: str, dialect: Dialect, missing: list[str], **options: Any) -> pd.DataFrame:
    cells: pd.DataFrame = pd.read_csv(
        io.BytesIO(content.encode()),
        sep=dialect.separator,
        header=None,
        decimal=dialect.decimal,
        na_values=missing,
        keep_default_na=False,
        skip_blank_lines=False,
        skipinitialspace=True,
        **options,
    )
    return cells


def _numeric_tail(lines: list[str], dialect: Dialect, missing: list[str]) -> tuple[list[str], Floats] | None:
    """The leading cells of full rows, and the rest as numbers; or None if the rest holds anything else.

    The rest is parsed as one long column, since a wide table's columns cost the parser more than its cells.
    """
    separator = dialect.separator
    parts = [line.removesuffix("\n").split(separator, LEADING_COLUMNS) for line in lines]
    column = "\n".join(["0", *(row.pop() for row in parts), ""]).replace(separator, "\n")
    if '"' in column:
        return None
    try:
        numbers = _cells(column, dialect, missing, dtype=float).to_numpy()[1:]
        numbers = numbers.reshape(len(lines), len(dialect.names) - LEADING_COLUMNS)
    except ValueError:
        return None
    return [separator.join(row) + "\n" for row in parts], numbers


def _parse(dialect: Dialect, labels: list[int], missing: list[str], piece: tuple[int, list[str]]) -> _Block:
    before, lines = piece
    separator, width, tail = dialect.separator, len(dialect.names), None
    counts = {line.count(separator) + 1 for line in lines if line != "\n"}
    if counts != {width}:
        _check_widths(lines, separator, width, before)
    elif width > WIDE and max(labels, default=0) < LEADING_COLUMNS:
        full = [separator * (width - 1) if line == "\n" else line for line in lines]
        if split := _numeric_tail(full, dialect, missing):
            (lines, tail), width, counts = split, LEADING_COLUMNS, set()
    cells = _cells(
        # A full row of gaps in front gives the parser the width, whatever the first real row holds.
        "".join([separator * (width - 1) + "\n" if width > 1 else '""\n', *lines]),
        dialect,
        missing,
        usecols=range(width) if max(counts, default=0) > width else None,
        # A dtype for one column would make pandas wrap each of the others, which doubles a wide table's time.
        converters=dict.fromkeys(labels, lambda cell: None if cell in missing else cell),
        low_memory=False,
    ).iloc[1:]
    rows = np.arange(before + 1, before + 1 + len(cells))
    texts = {k: cells[k].set_axis(rows) for k, dtype in enumerate(cells.dtypes) if dtype.kind not in "fiu"}
    for column in texts:
        cells[column] = np.nan
    values = cells.to_numpy(dtype=float) if tail is None else np.hstack([cells.to_numpy(dtype=float), tail])
    filled = ~np.isnan(values).all(axis=1)
    for labelled in texts.values():
        if not filled.all():
            filled |= as_text(labelled).fillna("").to_numpy() != ""
    kept = slice(None) if filled.all() else filled
    return _Block(rows[kept], values[kept], {k: column[kept] for k, column in texts.items()})


def _joined(blocks: Iterator[_Block], dialect: Dialect, request: Request) -> Table:
    rows: list[Indices] = []
    texts: dict[int, list[pd.Series[Any]]] = defaultdict(list)

    def numbers() -> Iterator[Floats]:
        n_texts = 0
        for block in blocks:
            rows.append(block.rows)
            for column, cells in block.texts.items():
                texts[column].append(cells)
            if (n_texts := n_texts + len(block.rows) * len(block.texts)) > MOST_TEXT_CELLS:
                column = max(block.texts)
                raise InputError(
                    f"Over {MOST_TEXT_CELLS:,} cells lie in columns with text, such as '{dialect.names[column]}'. If "
                    f"some text means a missing value, declare it with {option('missing')}."
                )
            yield block.values

    matrix = _stacked(numbers(), len(dialect.names), request.spool)
    if not matrix.shape[0]:
        raise InputError("The file has a header but no rows of data.")
    index, places, own = pd.Index(np.concatenate(rows)), np.arange(len(dialect.names)), {}
    for column, pieces in texts.items():
        cells = pd.concat([piece.astype(object) for piece in pieces])
        if len(cells) < len(index):
            # In the other blocks, the column held only numbers.
            parsed = as_text(pd.Series(matrix.read(places[[column]])[:, 0], index)).astype(object)
            cells = cells.reindex(index).combine_first(
                parsed.map(lambda cell: cell.replace(".", dialect.decimal), na_action="ignore")
            )
        own[column], places[column] = cells, -1
    return Table(
        names=dialect.names,
        rows=index,
        matrix=matrix,
        places=places,
        own=own,
        decimal=dialect.decimal,
        missing=request.missing,
    )


def _stacked(blocks: Iterator[Floats], width: int, spool: Path | None) -> Matrix:
    if spool:
        from agesift.io.formats._hdf5 import spooled

        return spooled(blocks, width, spool)
    held = list(blocks) or [np.empty((0, width))]
    return InMemory(held[0] if len(held) == 1 else np.concatenate(held))
