"""GEO's series matrix files."""

import csv
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice, takewhile
from pathlib import Path

import pandas as pd

from agesift._errors import InputError, option
from agesift.io._orientation import turned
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
    columns: dict[tuple[str, str], dict[int, str]] = defaultdict(dict)
    for tag, *cells in csv.reader((line for line in lines if line.startswith("!Sample_")), delimiter="\t"):
        if tag in ("!Sample_geo_accession", "!Sample_title", "!Sample_source_name_ch1", "!Sample_source_name_ch2"):
            columns[tag.removeprefix("!Sample_"), ""] = dict(enumerate(cells))
        channel = tag.removeprefix("!Sample_characteristics_")
        for sample, cell in enumerate(cells if channel != tag else ()):
            name, colon, value = cell.partition(": " if ": " in cell else ":")
            name, value = (name.strip(), value) if colon else ("characteristics", cell)
            # A tag that is used twice must not overwrite the first.
            while value and sample in columns[name, channel]:
                name += " (again)"
            if value:
                columns[name, channel][sample] = value
    filled = {key: cells for key, cells in columns.items() if cells}
    uses = Counter(name for name, _ in filled)
    named = {
        f"{name} ({channel})" if uses[name] > 1 and channel else name: cells
        for (name, channel), cells in filled.items()
    }
    return pd.DataFrame(named).sort_index().set_index("geo_accession")


def read_series_matrix(path: Path, request: Request) -> Table:
    # Submitters' text can hold a carriage return, which ends no line.
    with text.opened(path, limited=request.spool is None, newline="\n") as file:
        lines = (line.rstrip("\r\n").replace("\r", " ") + "\n" for line in file)
        head = list(takewhile(lambda line: not line.startswith(BEGIN), lines))
        samples = _samples(head)
        if request.is_sample_sheet:
            return Table.of(samples.rename_axis("sample"), request)
        body = _until_the_end(lines)
        if len(start := list(islice(body, 2))) < 2:
            raise InputError(
                "The series has no table of values, as is usual for sequencing. Take the counts from its supplementary "
                f"files, and give this file as their {option('sample_sheet')}."
            )
        of_values = replace(request, anchors=["ID_REF"], is_label=lambda k, _: k == 0)
        values = parse_lines(chain(start, body), of_values, len(head) + 1)
    if values.names[1:] != list(samples.index):
        raise InputError("The file is damaged: the table's columns are not the samples that its header describes.")
    table = turned(values, range(1, len(values.names)), request)
    return replace(table, names=["sample", *table.names[1:]]).described_by(
        Table.of(samples.reset_index(drop=True), request)
    )
