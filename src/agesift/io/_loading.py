"""From any source to one table with a row per sample."""

import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from agesift._errors import InputError, about_file, option
from agesift.cohort._labels import MISSING, folded, label_key
from agesift.cohort._roles import role_of
from agesift.io import _sample_sheet as sample_sheet
from agesift.io._options import Chosen, ReadOptions
from agesift.io._table import Request, Table
from agesift.io.assays import _long_table as long_table
from agesift.io.formats._choice import read_table

# Without other anchors, these find the header of a matrix that has its samples in rows.
USUAL_HEADINGS = ("sample", "id", "sampleid", "sample id", "sample_id")


def path_of(source: Any) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | PathLike) else None


def checksum(path: Path | None) -> "Future[str | None]":
    """Computed beside the reading, since a large file takes seconds."""

    def compute() -> str | None:
        if path is None:
            return None
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    pool = ThreadPoolExecutor(1)
    future = pool.submit(compute)
    pool.shutdown(wait=False)
    return future


def _table(source: Any, request: Request, part_option: str | None = None) -> Table:
    if path := path_of(source):
        return read_table(path, request, part_option)
    if isinstance(source, pd.DataFrame):
        return Table.of(source, request)
    if all(hasattr(source, name) for name in ("X", "obs", "var", "layers")):
        from agesift.io.formats._annotated import from_anndata

        return from_anndata(source, request)
    raise InputError(
        f"read takes a path, a DataFrame or an AnnData, not {type(source).__name__}. For arrays, use Cohort."
    )


def load(source: Any, options: ReadOptions, chosen: Chosen | None, jobs: int, spool: Path | None = None) -> Table:
    sheet_source, long = options.sample_sheet, options.long or ()
    labels = {folded(name) for name in (options.id, options.subject, options.by, *(options.categorical or ())) if name}
    labels |= {folded(name) for name in long[:1]}

    def is_label(position: int, name: str) -> bool:
        return (
            (position == 0 and (sheet_source is not None or not name))
            or role_of(name) in ("sample", "subject", "label")
            or (bool(labels) and folded(name) in labels)
        )

    parts = {name: value for name in ("sheet", "layer", "object") if (value := getattr(options, name))}
    if len(parts) > 1:
        raise InputError(f"Only one of {' and '.join(map(option, parts))} can apply to a file.")
    part_option, part = next(iter(parts.items()), (None, None))
    anchors = [options.age or "age", *((*USUAL_HEADINGS, *chosen.likely) if chosen else ())]
    request = Request(anchors, is_label, {*MISSING, *(options.missing or ())}, jobs=jobs)

    sheet, wanted, in_data = None, None, request
    if sheet_source is not None:
        with about_file(path_of(sheet_source) and f"its sample sheet {sheet_source}"):
            sheet = _table(sheet_source, request)
        wanted = {
            label_key(name) for k in sample_sheet.id_columns(sheet, options.id) for name in sheet.text(k).dropna()
        }
        in_data = replace(request, anchors=(*USUAL_HEADINGS, *labels))
    table = _table(source, replace(in_data, part=part, spool=spool), part_option)
    if columns := long_table.layout(table, long, options.id):
        table = long_table.widened(table, columns, wanted, request)
    return table if sheet is None else sample_sheet.joined(table, sheet, options.id)
