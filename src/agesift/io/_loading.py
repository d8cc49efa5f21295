"""From any source to one table with a row per sample."""

import hashlib
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import pandas as pd

from agesift._errors import InputError, about_file, option
from agesift._options import refuse_unused
from agesift._wording import counted
from agesift.cohort._labels import MISSING, folded, label_key
from agesift.cohort._matrix import InMemory
from agesift.cohort._roles import PROBE, role_of
from agesift.io import _sample_sheet as sample_sheet
from agesift.io._options import Chosen, ReadOptions
from agesift.io._orientation import with_probes_in_columns, with_samples_in_rows
from agesift.io._single_cells import pseudobulk
from agesift.io._summary_rows import without_summaries
from agesift.io._table import Request, Table, places_of
from agesift.io.assays import _long_table as long_table
from agesift.io.formats._choice import read_table, visible_files

# Without other anchors, these find the header of a matrix that has its samples in rows.
USUAL_HEADINGS = ("sample", "id", "sampleid", "sample id", "sample_id")
INDEX_NAMES = ("index", "_index", "obs_names", "rownames")


def path_of(source: Any) -> Path | None:
    return Path(source).expanduser() if isinstance(source, str | PathLike) else None


def _digest(path: Path) -> str:
    """A folder's is that of its files' names and digests."""
    if path.is_dir():
        parts = (f"{file.relative_to(path).as_posix()} {_digest(file)}\n" for file in visible_files(path))
        return hashlib.sha256("".join(parts).encode(errors="surrogateescape")).hexdigest()
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def checksum(path: Path | None) -> "Future[str | None]":
    """Computed beside the reading, since a large file takes seconds."""
    pool = ThreadPoolExecutor(1)
    future = pool.submit(lambda: None if path is None else _digest(path))
    pool.shutdown(wait=False)
    return future


def _table(source: Any, request: Request) -> Table:
    if path := path_of(source):
        return read_table(path, request)
    if isinstance(source, pd.DataFrame):
        refuse_unused("on a DataFrame", **request.parts)
        return Table.of(source, request)
    if all(hasattr(source, name) for name in ("X", "obs", "var", "layers")):
        from agesift.io.formats._annotated import from_anndata

        return from_anndata(source, request)
    raise InputError(
        f"read takes a path, a DataFrame or an AnnData, not {type(source).__name__}. For arrays, use Cohort."
    )


def _request(options: ReadOptions, chosen: Chosen | None, jobs: int) -> Request:
    named = (
        options.id,
        options.subject,
        options.by,
        options.pseudobulk,
        options.strata,
        options.psu,
        *(options.categorical or ()),
        *(options.long or ())[:1],
    )
    labels = {folded(name) for name in named if name}

    def is_label(position: int, name: str) -> bool:
        return (
            (position == 0 and (options.sample_sheet is not None or not name))
            or role_of(name) in ("sample", "subject", "label")
            or (bool(labels) and folded(name) in labels)
        )

    anchors = [options.age or "age", *((*USUAL_HEADINGS, *chosen.likely) if chosen else ())]
    if options.sample_sheet is not None:
        anchors = [*USUAL_HEADINGS, *labels]
    missing = {*MISSING, *(code for code in options.missing or () if label_key(code) != "0")}
    parts = {name: value for name in ("sheet", "layer", "object") if (value := getattr(options, name))}
    return Request(anchors, is_label, missing, parts, options.feature_names, jobs=jobs)


def _with_named_index(table: Table, name: str | None) -> Table:
    """A first column without a name is an index, which `name` may mean."""
    known = (*INDEX_NAMES, folded(table.settings.get("index") or ""))
    if name and folded(name) in known and not table.names[0] and name not in table.finder:
        return replace(table, names=[name, *table.names[1:]])
    return table


def _narrowed(table: Table, chosen: Chosen) -> Table:
    """Without the probes of an array that are not chosen, and with the rest in memory, so that it is read once."""
    picked = set(chosen.pick(table.names))
    kept = [k for k, name in enumerate(table.names) if k in picked or not PROBE.fullmatch(name)]
    if not (spared := len(table.names) - len(kept)):
        return table
    table = table.only(kept).noting(f"Did not read {counted(spared, 'probe')} that no clock needs")
    held = table.places >= 0
    return replace(table, matrix=InMemory(table.matrix.read_once(table.places[held])), places=places_of(held))


def load(source: Any, options: ReadOptions, chosen: Chosen | None, jobs: int, spool: Path | None = None) -> Table:
    request, age = _request(options, chosen, jobs), options.age or "age"
    of_samples = replace(request, anchors=[age], parts={}, feature_names=None)
    sheet, wanted = None, None
    if options.sample_sheet is not None:
        with about_file(path_of(options.sample_sheet) and f"its sample sheet {options.sample_sheet}"):
            sheet = _with_named_index(
                _table(options.sample_sheet, replace(of_samples, is_sample_sheet=True)), options.id
            )
            sheet = sample_sheet.with_array_names(without_summaries(sheet, age), of_samples)
        wanted = {
            label_key(name) for k in sample_sheet.id_columns(sheet, options.id) for name in sheet.text(k).dropna()
        }
    table = _with_named_index(_table(source, replace(request, spool=spool)), options.id)
    if options.pseudobulk:
        table = pseudobulk(table, options, of_samples)
    elif columns := long_table.layout(table, options.long or (), options.id):
        table = long_table.widened(table, columns, wanted, replace(of_samples, feature_names=options.feature_names))
    elif sheet is None:
        table = with_probes_in_columns(table, age, request, chosen.likely) if chosen else table
        table = without_summaries(with_samples_in_rows(table, age, request), age)
    if sheet is not None:
        table = sample_sheet.joined(table, sheet, options, request)
    if options.feature_names and table.about is None:
        raise InputError(
            f"{option('feature_names')} has no effect, since the features have no annotation. Leave it out."
        )
    if chosen and not chosen.and_all_others:
        table = _narrowed(table, chosen)
    return replace(table, zero_is_gap=True) if "0" in map(label_key, options.missing or ()) else table
