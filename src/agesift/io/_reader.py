"""`read`: from a file and its options to a cohort."""

from pathlib import Path
from typing import Any

from agesift._declaration import takes
from agesift._errors import about_file
from agesift.cohort._cohort import Cohort
from agesift.cohort._record import Source
from agesift.io._assignment import Assignment
from agesift.io._loading import checksum, load, path_of
from agesift.io._options import Chosen, ReadOptions
from agesift.parallel._settings import checked_jobs


@takes(ReadOptions)
def read(path: Any, *, jobs: int | None = None, **options: Any) -> Cohort:
    """Read a cohort from a file, a DataFrame or an AnnData.

    Columns are named in any letter case, in a list or in one string with commas between them. A large Parquet or .h5ad
    file stays on disk, and must not change meanwhile.

    Parameters
    ----------
    path : path, DataFrame or AnnData
        The data, in any format of docs/files.md.
    jobs : int, optional
        Threads; by default, or with -1, one per core.
    **options

    Returns
    -------
    Cohort
        Its `left_out` lists every sample and column that is not used.

    Raises
    ------
    InputError
        If the file cannot be read in just one way.

    Examples
    --------
    >>> import agesift, pandas as pd
    >>> table = pd.DataFrame({"Age": [31, 45, 62], "sex": ["F", "M", "f"], "CRP": [0.4, -999, 2.5]})
    >>> agesift.read(table, covariates="sex", features="crp", missing=-999)
    <Cohort: 2 samples, 1 feature, Age from 31 to 62>
    """
    return read_cohort(path, ReadOptions(**options), checked_jobs(jobs))


def input_paths(*sources: object) -> tuple[Path, ...]:
    """An AnnData that is backed by a file has its `filename`."""
    paths = (path_of(getattr(source, "filename", None)) or path_of(source) for source in sources)
    return tuple(path.resolve() for path in paths if path)


def read_cohort(source: Any, options: ReadOptions, jobs: int, chosen: Chosen | None = None) -> Cohort:
    file, sheet = path_of(source), path_of(options.sample_sheet)
    with about_file(file):
        sha256, sheet_sha256 = checksum(file), checksum(sheet)
        assignment = Assignment(load(source, options, chosen, jobs), options, chosen)
        recorded = vars(assignment.options) | {"sample_sheet": sheet and sheet.name}
        if options.sample_sheet is not None:
            recorded["sample_sheet_sha256"] = sheet_sha256.result()
        name = file.name if file else None
        return assignment.cohort(Source(name, sha256.result(), recorded, paths=input_paths(source, sheet)))
