"""`convert`: any input to an .h5ad file that analyses can read a few features at a time."""

import inspect
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from agesift._errors import InputError, about_file
from agesift.cohort._record import Record, Source
from agesift.cohort._roles import role_of
from agesift.io._assignment import CARRIED
from agesift.io._loading import path_of
from agesift.io._reader import assign, read
from agesift.io._survey import FIX
from agesift.io._writing import write_file
from agesift.io.formats._annotated import is_converted, write_h5ad

# Past this many, the columns that are not features are molecules that were left out, and are not kept.
MOST_DESIGN_COLUMNS = 1000


def convert(path: Any, out: str | PathLike[str], **options: Any) -> Record:
    """Writes the features as X, untransformed, and the other columns as obs. Returns what the cohort holds.

    The options are those of `read`. The file remembers the age, ID and subject columns, the age range and the
    transform. A text file may be larger than memory: its numbers wait on disk beside `out`.
    """
    out, source = Path(out), path_of(path)
    if out.suffix.lower() != ".h5ad":
        raise InputError(f"{out} must end in .h5ad.")
    if out.exists() and (
        out.is_dir() or not is_converted(out) or (source and source.exists() and out.samefile(source))
    ):
        raise InputError(f"{out} exists, and is the input or not earlier output of convert. Choose another --out.")
    arguments = inspect.signature(read).bind(path, **options)
    arguments.apply_defaults()
    records = []

    def write(new: Path) -> None:
        with about_file(source):
            assignment = assign(dict(arguments.arguments), spool=new.parent)
            records.append(assignment.cohort(lambda left_out: Source(left_out=left_out)).record())
            table, columns = assignment.table, assignment.columns
            if not len(columns.candidates):
                raise InputError("No column is left as a feature. Name the features with --features.")
            others = np.setdiff1d(np.arange(len(table.names)), [*columns.candidates, *{assignment.id_column} - {None}])
            if len(others) > MOST_DESIGN_COLUMNS:
                others = np.array(
                    [k for k in others if k in assignment.used_columns or k in table.own or role_of(table.names[k])]
                )
            settings = {name: getattr(assignment.options, name) for name in CARRIED if name != "id"}
            write_h5ad(
                new,
                list(assignment.samples),
                [columns.names[k] for k in columns.candidates],
                table.values(columns.candidates, FIX),
                {columns.names[k]: table.stored(k) for k in others},
                settings | {"all_features": assignment.options.features is not None},
            )

    write_file(out, write, (b"",))
    return records[0]
