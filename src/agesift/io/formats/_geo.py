"""GEO's series matrix files."""

import csv
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile
from pathlib import Path

import pandas as pd

from agesift._errors import InputError
from agesift.io._sample_sheet import turned
from agesift.io._table import Request, Table
from agesift.io.formats import _text as text
from agesift.io.formats._delimited import parse_lines

BEGIN, END = "!series_matrix_table_begin", "!series_matrix_table_end"


def _until_the_end(lines: Iterator[str]) -> Iterator[str]:
    for line in lines:
        if line.startswith(END):
            return
        yield line
    raise InputError(f"The file is cut short: it lacks the line {END}.")


def _samples(lines: list[str]) -> pd.DataFrame:
    """A row of characteristics can hold different ones for different samples, so each cell goes by its own tag."""
    columns: dict[str, dict[int, str]] = defaultdict(dict)
    for tag, *cells in csv.reader((line for line in lines if line.startswith("!Sample_")), delimiter="\t"):
        if tag in ("!Sample_geo_accession", "!Sample_title", "!Sample_source_name_ch1"):
            columns[tag.removeprefix("!Sample_")] = dict(enumerate(cells))
        for sample, cell in enumerate(cells if tag.startswith("!Sample_characteristics") else ()):
            name, colon, value = cell.partition(": " if ": " in cell else ":")
            name, value = (name.strip(), value) if colon else ("characteristics", cell)
            # A second channel, or a tag that is used twice, must not overwrite the first.
            while value and sample in columns[name]:
                name += " (again)"
            if value:
                columns[name][sample] = value
    return pd.DataFrame({name: cells for name, cells in columns.items() if cells}).set_index("geo_accession")


def read_series_matrix(path: Path, request: Request) -> Table:
    with text.opened(path, limited=request.spool is None) as file:
        head = list(takewhile(lambda line: not line.startswith(BEGIN), file))
        samples = _samples(head)
        values = parse_lines(
            _until_the_end(file), replace(request, anchors=["ID_REF"], is_label=lambda k, _: k == 0), len(head) + 1
        )
    if values.names[1:] != list(samples.index):
        raise InputError("The file is damaged: the table's columns are not the samples that its header describes.")
    table = turned(values, 0, list(range(1, len(values.names))))
    return replace(table, names=["sample", *table.names[1:]]).described_by(
        Table.of(samples.reset_index(drop=True), request)
    )
