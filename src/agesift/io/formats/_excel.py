"""Excel and OpenDocument workbooks. A sheet is read as the CSV file that it would be saved as."""

import csv
import io
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from python_calamine import CalamineWorkbook

from agesift.cohort._labels import folded
from agesift.io._table import Request, Table, choose_part
from agesift.io.formats._delimited import parse_lines
from agesift.io.formats._header import MOST_TITLE_ROWS


def _cell(value: object) -> object:
    """Every number is stored as a float, and an ID of 7 must not become 7.0."""
    return int(value) if isinstance(value, float) and value.is_integer() else value


def _fill_merged(rows: list[list[Any]], ranges: Iterable[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A merged cell is stored in its first place only. One that starts its row is a title, and is not spread across."""
    for (top, left), (bottom, right) in ranges:
        if top < len(rows) and left < len(rows[top]):
            value, across = rows[top][left], any(cell != "" for cell in rows[top][:left])
            for row in rows[top : bottom + 1 if across or left == right else top]:
                count = len(row[left : right + 1])
                row[left : right + 1] = [value] * count


def read_excel(path: Path, request: Request) -> Table:
    with CalamineWorkbook.from_path(path) as book:
        merges = path.suffix.lower() != ".ods"
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=merges) for name in book.sheet_names}
    filled, anchors = [name for name, sheet in sheets.items() if sheet.height], set(map(folded, request.anchors))
    heads = {name: sheets[name].to_python(nrows=MOST_TITLE_ROWS) for name in filled}
    anchored = [
        name for name in filled if any(folded(str(_cell(value))) in anchors for row in heads[name] for value in row)
    ]
    sheet = sheets[choose_part("sheet", filled, anchored or filled, request.parts.get("sheet"))]
    content = io.StringIO()
    rows = sheet.to_python(skip_empty_area=False)
    _fill_merged(rows, sheet.merged_cell_ranges or ())
    csv.writer(content, lineterminator="\n").writerows(map(_cell, row) for row in rows)
    content.seek(0)
    return parse_lines(content, request)
