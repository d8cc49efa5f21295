"""`convert`: any input to an .h5ad file that analyses can read a few features at a time."""

from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agesift._declaration import takes
from agesift._errors import InputError, about_file, option
from agesift.cohort._record import Record, Source
from agesift.cohort._roles import role_of
from agesift.io._assignment import CARRIED, Assignment
from agesift.io._loading import load, path_of
from agesift.io._options import ReadOptions
from agesift.io._output import Output
from agesift.io._reader import input_paths
from agesift.io._survey import FIX
from agesift.io.formats._annotated import write_h5ad
from agesift.parallel._settings import checked_jobs

# Past this many, the columns that are not features are molecules that were left out, and are not kept.
MOST_DESIGN_COLUMNS = 1000


@takes(ReadOptions)
def convert(path: Any, out: str | PathLike[str], *, jobs: int | None = None, **options: Any) -> Record:
    """Write any input as an .h5ad file that analyses read in chunks.

    The features go to X, untransformed, and the other columns to obs. The file remembers the columns' roles, the age
    range and the transform. A text file may be larger than memory: its numbers wait on disk beside `out`.

    Parameters
    ----------
    path : path, DataFrame or AnnData
        The data, in any format of docs/files.md.
    out : path
        The file to write, ending in .h5ad.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    **options

    Returns
    -------
    Record
        What the cohort holds, and what was left out.

    Examples
    --------
    >>> import agesift
    >>> table = agesift.simulate.Scenario(n_features=5, covariates=True).draw(seed=0).cohort.to_frame()
    >>> _ = agesift.convert(table, "cohort.h5ad", covariates="sex,weight")
    >>> list(agesift.read("cohort.h5ad").covariates)
    ['sex', 'weight']
    """
    chosen, threads = ReadOptions(**options), checked_jobs(jobs)
    output = Output.file(out, ".h5ad", input_paths(path, chosen.sample_sheet))
    output.check()
    records = []

    def write(new: Path, scratch: Path) -> None:
        with about_file(path_of(path)):
            assignment = Assignment(load(path, chosen, None, threads, spool=scratch), chosen, None)
            records.append(assignment.cohort(Source()).record())
            _write(assignment, new)

    output.write_file(write)
    return records[0]


def _write(assignment: Assignment, path: Path) -> None:
    table, columns, options = assignment.table, assignment.columns, assignment.options
    if not len(columns.candidates):
        raise InputError(f"No column is left as a feature. Name the features with {option('features')}.")
    others = np.setdiff1d(np.arange(len(table.names)), [*columns.candidates, *{assignment.id_column} - {None}])
    if len(others) > MOST_DESIGN_COLUMNS:
        others = np.array(
            [k for k in others if k in assignment.used_columns or k in table.own or role_of(table.names[k])]
        )
    settings = {name: getattr(options, name) for name in CARRIED}
    settings["id"] = None if assignment.id_column is None else table.names[assignment.id_column]
    # In obs, a marker that was left out would look like a column that describes the samples.
    unused = (columns.names[k] for k in others if k not in assignment.used_columns)
    settings["unchecked"] = [name for name in unused if name not in columns.annotations]
    settings["factors"] = [columns.names[k] for k in others if table.is_factor(int(k))]
    settings["cells"] = table.settings.get("cells")
    features = [columns.names[k] for k in columns.candidates]
    write_h5ad(
        path,
        list(assignment.samples),
        (pd.DataFrame() if table.about is None else table.about).reindex(features),
        table.values(columns.candidates, FIX),
        {columns.names[k]: table.stored(int(k)) for k in others},
        settings | {"all_features": options.features is not None or bool(table.settings.get("all_features"))},
    )
